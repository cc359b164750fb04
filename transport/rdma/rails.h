/* Which of a node's RDMA ports are rails. It reads only files, under the
 * configuration's root, and loads no library. */
#ifndef TRANSPORT_RDMA_RAILS_H
#define TRANSPORT_RDMA_RAILS_H

#include "gpu/node/rdma_ports.h"
#include "transport/transport.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_rail_t rail;
  char device[SHK_RAIL_NAME_SIZE]; /* as libibverbs names it */
  uint32_t port;                   /* from 1 */
  uint32_t gid_index; /* on RoCE the one asked for, or else the best; on InfiniBand 0 */
} shk_rdma_rail_t;

typedef struct {
  uint32_t count;
  shk_rdma_rail_t rails[SHK_MAX_RAILS]; /* working, then down, then spare; each by name */
  shk_rdma_kind_t kind;                 /* of the rails; named ones may be of several */
  bool is_fabric;     /* false if they are only the best there is, such as the management NIC */
  bool is_optional;   /* as in shk_transport_info_t */
  bool has_verbs;     /* the kernel offers its RDMA devices to programs */
  char left_out[256]; /* the other ports, each with the reason */
  /* Lists of names, which are filled in even if there is no rail. */
  char hidden[128];   /* the ports of a fabric of which none has its file in /dev/infiniband */
  char devices[4096]; /* every RDMA device */
} shk_rdma_rails_t;

/* Sets of shk_rdma_kind_t. */
#define SHK_RDMA_VERBS_KINDS ((1U << SHK_RDMA_INFINIBAND) | (1U << SHK_RDMA_ROCE))
#define SHK_RDMA_ALL_KINDS UINT32_MAX

/* Whether InfiniBand or RoCE is what this node should be tested on, given its hardware, the rails
 * that were named, and whether the run leaves the host. */
bool shk_rdma_is_preferred(const shk_transport_config_t *config);

/* At least one InfiniBand or RoCE port, or SHK_ERR_UNAVAILABLE, saying what the node has instead.
 * Any rail may be down, even all. SHK_ERR_INVALID if one lacks the GID that was asked for. */
shk_status_t shk_rdma_choose_rails(const shk_transport_config_t *config, shk_rdma_rails_t *out,
                                   shk_error_t *error);

/* Appends the rails to those of `info`, from `first` on, and says which ports were left out. */
void shk_rdma_describe(const shk_rdma_rails_t *rails, uint32_t first, shk_transport_info_t *info);

/* As shk_rdma_choose_rails(), among the ports of these kinds. */
shk_status_t shk_rdma_choose_among(const shk_transport_config_t *config, uint32_t kinds,
                                   shk_rdma_rails_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
