#include "transport/collectives/task.h"

#include <string.h>

/* A longer copy would leave the cache before anything read it. */
enum { LONGEST_CACHED_COPY = 4 << 20 };

static shk_transfer_t transfer_of(const shk_builtin_comm_t *comm, const shk_task_message_t *message,
                                  uint32_t sender) {
  const uint64_t tag = ((uint64_t)comm->first_step * SHK_TAGS_PER_STEP) + sender;
  return (shk_transfer_t){.peer = comm->peers[message->rank],
                          .tag = tag & ((UINT64_C(1) << SHK_TAG_BITS) - 1),
                          .buffer = message->region.buffer,
                          .offset = shk_region_offset(message->region),
                          .length = message->size};
}

static shk_status_t name_peer_on_failure(const shk_task_t *task, shk_status_t status,
                                         const char *doing, uint32_t rank) {
  if (status != SHK_OK) {
    task->comm->failed = true;
    task->comm->base.awaited = rank;
    shk_error_prefix(task->error, "%s, %s rank %u of the group",
                     shk_collective_info(task->call->collective)->name, doing, rank);
  }
  return status;
}

shk_status_t shk_task_start_send(const shk_task_t *task, shk_task_message_t *message) {
  if (message->size == 0) {
    return SHK_OK;
  }
  const shk_builtin_comm_t *comm = task->comm;
  const shk_transfer_t transfer = transfer_of(comm, message, task->rank);
  const shk_status_t status = shk_endpoint_send(comm->endpoint, &transfer, &comm->base.wait_policy,
                                                &message->request, task->error);
  return name_peer_on_failure(task, status, "sending to", message->rank);
}

shk_status_t shk_task_start_receive(const shk_task_t *task, shk_task_message_t *message) {
  if (message->size == 0) {
    return SHK_OK;
  }
  const shk_builtin_comm_t *comm = task->comm;
  const shk_transfer_t transfer = transfer_of(comm, message, message->rank);
  const shk_status_t status = shk_endpoint_receive(
      comm->endpoint, &transfer, &comm->base.wait_policy, &message->request, task->error);
  return name_peer_on_failure(task, status, "receiving from", message->rank);
}

static shk_status_t finish(const shk_task_t *task, shk_task_message_t *message, const char *doing) {
  const shk_builtin_comm_t *comm = task->comm;
  const shk_status_t status =
      shk_endpoint_wait(comm->endpoint, &message->request, &comm->base.wait_policy, task->error);
  return name_peer_on_failure(task, status, doing, message->rank);
}

shk_status_t shk_task_finish_send(const shk_task_t *task, shk_task_message_t *message) {
  return finish(task, message, "sending to");
}

shk_status_t shk_task_finish_receive(const shk_task_t *task, shk_task_message_t *message) {
  return finish(task, message, "receiving from");
}

/* The receive is posted while the message is on its way. */
shk_status_t shk_task_exchange(const shk_task_t *task, shk_task_message_t out,
                               shk_task_message_t in) {
  SHK_TRY(shk_task_start_send(task, &out));
  SHK_TRY(shk_task_start_receive(task, &in));
  SHK_TRY(shk_task_finish_receive(task, &in));
  return shk_task_finish_send(task, &out);
}

shk_status_t shk_task_send(const shk_task_t *task, uint32_t to, shk_region_t region, size_t size) {
  return shk_task_exchange(task, shk_task_message(to, region, size), (shk_task_message_t){0});
}

shk_status_t shk_task_receive(const shk_task_t *task, uint32_t from, shk_region_t region,
                              size_t size) {
  return shk_task_exchange(task, (shk_task_message_t){0}, shk_task_message(from, region, size));
}

void shk_task_combine(const shk_task_t *task, void *out, const void *left, const void *right,
                      size_t size) {
  const shk_type_t type = task->call->type;
  shk_kernels()->types[type].combine[task->call->op](out, left, right, size / shk_type_size(type));
}

void shk_task_finalize(const shk_task_t *task, void *data, size_t size) {
  const shk_type_t type = task->call->type;
  if (task->call->op == SHK_OP_AVG) {
    shk_kernels()->types[type].divide(data, size / shk_type_size(type), task->ranks);
  }
}

void shk_region_copy(shk_region_t to, shk_region_t from, size_t size) {
  if (to.data == from.data || size == 0) {
    return;
  }
  if (size > LONGEST_CACHED_COPY) {
    shk_kernels()->stream(to.data, from.data, size);
  } else {
    memcpy(to.data, from.data, size);
  }
}

void shk_task_rotate(const shk_task_t *task, shk_region_t to, shk_region_t from, uint32_t first) {
  const size_t head = first * task->block;
  const size_t tail = (task->ranks - first) * task->block;
  shk_region_copy(to, shk_region_at(from, head), tail);
  shk_region_copy(shk_region_at(to, tail), from, head);
}
