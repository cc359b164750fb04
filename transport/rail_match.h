/* Which NIC of each node belongs to which of the cluster's rails.
 *
 * A node's NICs are matched by subnet where that tells them apart, the rest by PCI position or by
 * name, and never by their order. Nodes that have one NIC each always match. GPUs that share a NIC
 * are matched by their order on it. Spare ports make no rail. */
#ifndef TRANSPORT_RAIL_MATCH_H
#define TRANSPORT_RAIL_MATCH_H

#include "transport/transport.h"

SHK_BEGIN_DECLS

enum { SHK_NO_RAIL = 255 };

/* A NIC as its own node has it. The cluster's rail has the name and subnet of another node's. */
typedef struct {
  char name[SHK_RAIL_NAME_SIZE]; /* without a GPU */
  char subnet[SHK_RAIL_NAME_SIZE];
  char address[SHK_RAIL_ADDRESS_SIZE];
} shk_own_nic_t;

typedef struct shk_rail_match shk_rail_match_t;

shk_status_t shk_rail_match_create(uint32_t nodes, shk_rail_match_t **out, shk_error_t *error);
void shk_rail_match_destroy(shk_rail_match_t *match);

/* Once for each node, or never for one that is missing. `info` is not kept. Adding a node may
 * renumber the rails. SHK_ERR_INVALID if the cluster would have more than SHK_MAX_RAILS; the
 * node's other NICs are matched all the same. */
shk_status_t shk_rail_match_add(shk_rail_match_t *match, uint32_t node,
                                const shk_transport_info_t *info, shk_error_t *error);

/* Rails are numbered in the order of their names. */
uint32_t shk_rail_match_count(const shk_rail_match_t *match);

/* The rail under the name that most nodes give it. */
const shk_rail_t *shk_rail_match_rail(const shk_rail_match_t *match, uint32_t rail);

/* The index in that node's own list, for shk_endpoint_open(), or SHK_NO_RAIL. */
uint32_t shk_rail_match_local(const shk_rail_match_t *match, uint32_t node, uint32_t rail);

/* NULL if the node lacks the rail. */
const shk_own_nic_t *shk_rail_match_nic(const shk_rail_match_t *match, uint32_t node,
                                        uint32_t rail);
uint64_t shk_rail_match_namespace(const shk_rail_match_t *match, uint32_t node);

/* With device memory: the node's GPU on that rail. */
uint32_t shk_rail_match_gpu(const shk_rail_match_t *match, uint32_t node, uint32_t rail);

/* Whether another job is using that GPU. */
bool shk_rail_match_is_busy(const shk_rail_match_t *match, uint32_t node, uint32_t rail);

/* Whether none of the node's GPUs chose that NIC; and how many GPUs the node has. */
bool shk_rail_match_borrows_gpu(const shk_rail_match_t *match, uint32_t node, uint32_t rail);
uint32_t shk_rail_match_gpu_count(const shk_rail_match_t *match, uint32_t node);

/* The node's port on that rail if it is not healthy, or NULL. It may be one that the node calls
 * spare. The second gives only a port that is down. */
const shk_rail_t *shk_rail_match_unhealthy(const shk_rail_match_t *match, uint32_t node,
                                           uint32_t rail);
const shk_rail_t *shk_rail_match_down(const shk_rail_match_t *match, uint32_t node, uint32_t rail);

/* Whether a node of this node's model has the rail. False if the model is unknown. */
bool shk_rail_match_model_has(const shk_rail_match_t *match, uint32_t node, uint32_t rail);

/* As the node's transport counted them. */
uint32_t shk_rail_match_working_nics(const shk_rail_match_t *match, uint32_t node);

SHK_END_DECLS

#endif
