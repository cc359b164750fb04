/* A group of ranks that run collectives together, through whichever back end made it.
 *
 * Every member makes the same calls in the same order. After a failure a communicator can only be
 * destroyed; its memory stays with the endpoint, which must then be closed. */
#ifndef TRANSPORT_COLLECTIVES_COMMUNICATOR_H
#define TRANSPORT_COLLECTIVES_COMMUNICATOR_H

#include "gpu/graph.h"
#include "transport/collectives/collective.h"
#include "transport/transport.h"

SHK_BEGIN_DECLS

enum { SHK_COMMUNICATOR_BYTES = 8 << 20 }; /* that each takes for its own use */

enum { SHK_TAGS_PER_STEP = 256 };

/* The ranks that take part, numbered within the group. */
typedef struct {
  const shk_address_t *addresses; /* one a rank; needed only while the communicator is made */
  uint32_t ranks;
  uint32_t rank;
  /* The first of shk_group_steps() step numbers that nothing else on these endpoints uses. They
   * last the communicator's whole life. */
  uint32_t first_step;
} shk_group_t;

/* Each sender has a tag of its own. */
static inline uint32_t shk_group_steps(uint32_t ranks) {
  return (ranks + SHK_TAGS_PER_STEP - 1) / SHK_TAGS_PER_STEP;
}

/* A place in memory that a communicator allocated. `data` is the host's; see shk_buffer_upload().
 */
typedef struct {
  shk_buffer_t *buffer;
  uint8_t *data;
} shk_region_t;

typedef struct shk_communicator shk_communicator_t;

typedef struct {
  shk_status_t (*allocate)(shk_communicator_t *self, size_t size, shk_region_t *out,
                           shk_error_t *error);
  void (*release)(shk_communicator_t *self, shk_region_t region);
  /* Runs a call after those before it, and allocates nothing. A region that the rank has no use
   * for is ignored. */
  shk_status_t (*run)(shk_communicator_t *self, const shk_call_t *call, shk_region_t input,
                      shk_region_t output, shk_error_t *error);
  /* Waits for all calls so far. NULL if `run` does that itself. */
  shk_status_t (*drain)(shk_communicator_t *self, shk_error_t *error);
  /* NULL if the back end has no graphs. While a graph is captured, `run` only adds to it, and
   * nothing else may be called. Drop it in the end, even after a failure. */
  shk_status_t (*graph)(shk_communicator_t *self, shk_graph_action_t action, shk_error_t *error);
  void (*destroy)(shk_communicator_t *self);
} shk_communicator_ops_t;

struct shk_communicator {
  const shk_communicator_ops_t *ops;
  uint32_t rank;
  uint32_t ranks;
  shk_wait_policy_t wait_policy; /* of every wait */
  uint32_t awaited;              /* after a failure: the rank that was waited for, or SHK_NO_RANK */
};

static inline shk_communicator_t shk_communicator_base(const shk_communicator_ops_t *ops,
                                                       const shk_group_t *group,
                                                       const shk_wait_policy_t *wait_policy) {
  const shk_communicator_t base = {ops, group->rank, group->ranks, *wait_policy, SHK_NO_RANK};
  return base;
}

/* How a back end over an endpoint makes one. The endpoint must outlive it. */
typedef shk_status_t shk_communicator_create_fn(shk_endpoint_t *endpoint, const shk_group_t *group,
                                                const shk_wait_policy_t *wait_policy,
                                                shk_communicator_t **out, shk_error_t *error);

static inline shk_region_t shk_region_at(shk_region_t region, size_t offset) {
  region.data += offset;
  return region;
}

static inline size_t shk_region_offset(shk_region_t region) {
  return (size_t)(region.data - (const uint8_t *)shk_buffer_data(region.buffer));
}

SHK_END_DECLS

#endif
