/* Which of a node's InfiniBand and RoCE ports are rails. It reads only files, under the
 * configuration's root, and loads no library. */
#ifndef TRANSPORT_RDMA_RAILS_H
#define TRANSPORT_RDMA_RAILS_H

#include "transport/transport.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_rail_t rail;
  char device[SHK_RAIL_NAME_SIZE]; /* as libibverbs names it */
  uint32_t port;                   /* from 1 */
  uint32_t gid_index;              /* the one asked for, or else the best that the port has */
} shk_rdma_rail_t;

typedef struct {
  uint32_t count;
  shk_rdma_rail_t rails[SHK_MAX_RAILS]; /* sorted by name */
} shk_rdma_rails_t;

/* Whether InfiniBand or RoCE is what this node should be tested on, given its hardware, the rails
 * that were named, and whether the run leaves the host. */
bool shk_rdma_is_preferred(const shk_transport_config_t *config);

/* At least one, or SHK_ERR_UNAVAILABLE, saying what the node has instead. A rail may be down. */
shk_status_t shk_rdma_choose_rails(const shk_transport_config_t *config, shk_rdma_rails_t *out,
                                   shk_error_t *error);

SHK_END_DECLS

#endif
