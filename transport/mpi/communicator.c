#include "transport/mpi/communicator.h"

#include <stdlib.h>
#include <string.h>

#include "core/data/kernels.h"
#include "transport/collectives/builtin.h"
#include "transport/mpi/backend.h"
#include "transport/mpi/plugin_collectives.h"
#include "transport/perform.h"

typedef struct {
  shk_communicator_t base;
  shk_communicator_t *builtin; /* for memory, and for what MPI has no call for */
  shk_endpoint_t *endpoint;
  shk_mpi_ep_view_t ep;
  shk_mpi_group_t *group;
  size_t call_bytes;
  shk_mpi_call_t call; /* the one in progress */
  bool abandoned;      /* MPI may still use the group and the memory */
} mpi_communicator_t;

static mpi_communicator_t *mpi_of(shk_communicator_t *self) {
  return (mpi_communicator_t *)self;
}

static shk_status_t allocate(shk_communicator_t *self, size_t size, shk_region_t *out,
                             shk_error_t *error) {
  shk_communicator_t *builtin = mpi_of(self)->builtin;
  builtin->wait_policy = self->wait_policy;
  return builtin->ops->allocate(builtin, size, out, error);
}

static void release(shk_communicator_t *self, shk_region_t region) {
  shk_communicator_t *builtin = mpi_of(self)->builtin;
  if (!mpi_of(self)->abandoned) {
    builtin->ops->release(builtin, region);
  }
}

static shk_status_t run_builtin(mpi_communicator_t *mpi, const shk_call_t *call, shk_region_t input,
                                shk_region_t output, shk_error_t *error) {
  mpi->builtin->wait_policy = mpi->base.wait_policy;
  const shk_status_t status = mpi->builtin->ops->run(mpi->builtin, call, input, output, error);
  mpi->base.awaited = mpi->builtin->awaited;
  return status;
}

static shk_status_t start_call(void *context, shk_fragment_t *fragment, shk_error_t *error) {
  const mpi_communicator_t *mpi = context;
  return mpi->ep.collectives->start(mpi->group, &mpi->call, mpi->ep.pending, fragment, error);
}

/* Only the root of a rooted collective has two buffers that could be one. */
static shk_status_t perform(mpi_communicator_t *mpi, shk_mpi_call_t call, shk_error_t *error) {
  const bool is_root = (uint32_t)call.root == mpi->base.rank;
  if (shk_collective_is_rooted(call.collective) && !is_root) {
    call.in_place = false;
    call.output = shk_collective_info(call.collective)->output.root_only ? NULL : call.output;
  }
  mpi->call = call;
  return shk_endpoint_perform(mpi->endpoint, start_call, mpi, &mpi->base.wait_policy, error);
}

/* MPI cannot scatter slices of blocks as it reduces, so each block is reduced to its owner. */
static shk_status_t reduce_to_owners(mpi_communicator_t *mpi, shk_mpi_call_t call,
                                     shk_error_t *error) {
  const uint8_t *input = call.input;
  call.collective = SHK_REDUCE;
  for (uint32_t owner = 0; owner < mpi->base.ranks; owner++) {
    call.root = (int)owner;
    call.input = input + (owner * call.stride);
    SHK_TRY(perform(mpi, call, error));
  }
  return SHK_OK;
}

static shk_status_t run_slice(mpi_communicator_t *mpi, shk_mpi_call_t call, uint8_t *input,
                              shk_error_t *error) {
  const size_t size = (size_t)call.count * shk_type_size(call.type);
  call.input = input;
  if (call.collective == SHK_BROADCAST && (uint32_t)call.root == mpi->base.rank && !call.in_place) {
    memcpy(call.output, input, size);
  }
  if (call.collective == SHK_REDUCE_SCATTER && size < call.stride) {
    return reduce_to_owners(mpi, call, error);
  }
  if (call.collective == SHK_REDUCE_SCATTER && call.in_place) {
    /* MPI leaves the result in the first block, whatever the rank. */
    void *own_block = call.output;
    call.output = input;
    SHK_TRY(perform(mpi, call, error));
    memmove(own_block, input, size);
    return SHK_OK;
  }
  return perform(mpi, call, error);
}

static shk_status_t run_slices(mpi_communicator_t *mpi, const shk_call_t *call, uint8_t *input,
                               uint8_t *output, shk_error_t *error) {
  const shk_collective_info_t *info = shk_collective_info(call->collective);
  shk_mpi_call_t slice = {.collective = call->collective,
                          .type = call->type,
                          .op = call->op,
                          .root = (int)call->root,
                          .stride = shk_call_block_bytes(call),
                          .in_place = call->in_place};
  if (call->collective == SHK_BARRIER) {
    return perform(mpi, slice, error);
  }
  const size_t element = shk_type_size(call->type);
  const bool per_rank =
      info->input.blocks == SHK_BLOCKS_PER_RANK || info->output.blocks == SHK_BLOCKS_PER_RANK;
  const size_t fitting = mpi->call_bytes / element / (per_rank ? mpi->base.ranks : 1);
  const bool has_input = !info->input.root_only || call->root == mpi->base.rank;
  const bool has_output = !info->output.root_only || call->root == mpi->base.rank;
  for (uint64_t done = 0; done < call->count; done += (uint64_t)slice.count) {
    slice.count = (int)SHK_MIN(call->count - done, SHK_MAX(fitting, 1));
    slice.output = output + (has_output ? done * element : 0);
    SHK_TRY(run_slice(mpi, slice, input + (has_input ? done * element : 0), error));
  }
  if (info->reduces && call->op == SHK_OP_AVG && has_output) {
    shk_kernels()->types[call->type].divide(output, call->count, mpi->base.ranks);
  }
  return SHK_OK;
}

static shk_status_t run(shk_communicator_t *self, const shk_call_t *call, shk_region_t input,
                        shk_region_t output, shk_error_t *error) {
  mpi_communicator_t *mpi = mpi_of(self);
  if (!shk_collective_info(call->collective)->in_mpi) {
    return run_builtin(mpi, call, input, output, error);
  }
  const shk_status_t status = run_slices(mpi, call, input.data, output.data, error);
  if (status != SHK_OK) {
    mpi->abandoned = true;
    shk_error_prefix(error, "MPI's %s", shk_collective_info(call->collective)->name);
  }
  return status;
}

static void destroy(shk_communicator_t *self) {
  mpi_communicator_t *mpi = mpi_of(self);
  if (mpi->group != NULL) {
    mpi->ep.collectives->destroy_group(mpi->group, mpi->abandoned);
  }
  if (mpi->builtin != NULL) {
    mpi->builtin->ops->destroy(mpi->builtin);
  }
  free(mpi);
}

static const shk_communicator_ops_t ops = {
    .allocate = allocate, .release = release, .run = run, .destroy = destroy};

static shk_status_t join(mpi_communicator_t *mpi, const shk_group_t *group, shk_error_t *error) {
  SHK_TRY(shk_builtin_communicator_create(mpi->endpoint, group, &mpi->base.wait_policy,
                                          &mpi->builtin, error));
  static const shk_call_t barrier = {.collective = SHK_BARRIER};
  SHK_TRY(run_builtin(mpi, &barrier, (shk_region_t){0}, (shk_region_t){0}, error));
  int *members = calloc(group->ranks, sizeof *members);
  if (members == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (uint32_t i = 0; i < group->ranks; i++) {
    members[i] = shk_mpi_address_rank(&group->addresses[i]);
  }
  const shk_status_t status =
      mpi->ep.collectives->create_group(members, (int)group->ranks, &mpi->group, error);
  free(members);
  return status;
}

shk_status_t shk_mpi_communicator_create(shk_endpoint_t *endpoint, const shk_group_t *group,
                                         const shk_wait_policy_t *wait_policy,
                                         shk_communicator_t **out, shk_error_t *error) {
  *out = NULL;
  const void *ep = shk_endpoint_backend_state(endpoint, &shk_mpi_backend);
  if (ep == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "MPI's collectives need the MPI transport");
  }
  mpi_communicator_t *mpi = malloc(sizeof *mpi);
  if (mpi == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  *mpi = (mpi_communicator_t){.base = shk_communicator_base(&ops, group, wait_policy),
                              .endpoint = endpoint,
                              .ep = shk_mpi_ep_view(ep),
                              .call_bytes = SHK_MAX_FRAGMENT_BYTES};
  const shk_status_t status = join(mpi, group, error);
  if (status != SHK_OK) {
    destroy(&mpi->base);
    return status;
  }
  *out = &mpi->base;
  return SHK_OK;
}

void shk_mpi_communicator_limit(shk_communicator_t *communicator, size_t call_bytes) {
  mpi_of(communicator)->call_bytes = SHK_MIN(call_bytes, SHK_MAX_FRAGMENT_BYTES);
}
