#include "transport/collectives/builtin.h"

#include <stdlib.h>

#include "core/base/limits.h"
#include "transport/collectives/algorithms.h"

/* A ring takes a step for each rank, so the more ranks, the more bytes it needs to be worth it. */
enum { ALWAYS_SMALL_BYTES = 32 << 10, SMALL_BYTES_PER_RANK = 2 << 10 };

#define ALGORITHMS(id, name, nccl_name, sender, small, large, ...) {(small), (large)},
static const struct {
  shk_algorithm_fn *small;
  shk_algorithm_fn *large;
} algorithms[SHK_COLLECTIVE_COUNT] = {SHK_COLLECTIVES(ALGORITHMS)};

static shk_builtin_comm_t *comm_of(shk_communicator_t *self) {
  return (shk_builtin_comm_t *)self;
}

static shk_status_t allocate(shk_communicator_t *self, size_t size, shk_region_t *out,
                             shk_error_t *error) {
  SHK_TRY(
      shk_buffer_create(comm_of(self)->endpoint, size, &self->wait_policy, &out->buffer, error));
  out->data = shk_buffer_data(out->buffer);
  return SHK_OK;
}

static void release(shk_communicator_t *self, shk_region_t region) {
  if (!comm_of(self)->failed) {
    shk_buffer_destroy(comm_of(self)->endpoint, region.buffer);
  }
}

static bool is_small(size_t bytes, uint32_t ranks) {
  return bytes <= ALWAYS_SMALL_BYTES ||
         (bytes <= SHK_SMALL_BYTES && bytes <= (size_t)ranks * SMALL_BYTES_PER_RANK);
}

static shk_status_t run(shk_communicator_t *self, const shk_call_t *call, shk_region_t input,
                        shk_region_t output, shk_error_t *error) {
  const size_t bytes = shk_call_bytes(call, self->ranks);
  if (self->ranks == 1 && call->collective != SHK_SEND_RECV) {
    shk_region_copy(output, input, bytes);
    return SHK_OK;
  }
  const shk_task_t task = {.comm = comm_of(self),
                           .call = call,
                           .input = input,
                           .output = output,
                           .rank = self->rank,
                           .ranks = self->ranks,
                           .block = shk_call_block_bytes(call),
                           .error = error};
  return is_small(bytes, self->ranks) ? algorithms[call->collective].small(&task)
                                      : algorithms[call->collective].large(&task);
}

static void destroy(shk_communicator_t *self) {
  release(self, comm_of(self)->scratch);
  free(comm_of(self)->peers);
  free(self);
}

static const shk_communicator_ops_t ops = {
    .allocate = allocate, .release = release, .run = run, .destroy = destroy};

static shk_status_t add_peers_and_scratch(shk_builtin_comm_t *comm, const shk_group_t *group,
                                          shk_error_t *error) {
  comm->peers = calloc(group->ranks, sizeof *comm->peers);
  if (comm->peers == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (uint32_t i = 0; i < group->ranks; i++) {
    if (i != group->rank) {
      SHK_TRY(shk_endpoint_add_peer(comm->endpoint, &group->addresses[i], &comm->peers[i], error));
    }
  }
  return allocate(&comm->base, SHK_COMMUNICATOR_BYTES, &comm->scratch, error);
}

shk_status_t shk_builtin_communicator_create(shk_endpoint_t *endpoint, const shk_group_t *group,
                                             const shk_wait_policy_t *wait_policy,
                                             shk_communicator_t **out, shk_error_t *error) {
  *out = NULL;
  if (group->rank >= group->ranks || group->ranks > SHK_MAX_RANKS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "there is no rank %u in a group of %u", group->rank,
                    group->ranks);
  }
  shk_builtin_comm_t *comm = malloc(sizeof *comm);
  if (comm == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  *comm = (shk_builtin_comm_t){.base = shk_communicator_base(&ops, group, wait_policy),
                               .endpoint = endpoint,
                               .first_step = group->first_step};
  const shk_status_t status = add_peers_and_scratch(comm, group, error);
  if (status != SHK_OK) {
    destroy(&comm->base);
    return status;
  }
  *out = &comm->base;
  return SHK_OK;
}
