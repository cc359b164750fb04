/* What the built-in algorithms use: transfers between the ranks of a group. */
#ifndef TRANSPORT_COLLECTIVES_TASK_H
#define TRANSPORT_COLLECTIVES_TASK_H

#include "core/data/kernels.h"
#include "transport/collectives/communicator.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_communicator_t base;
  shk_endpoint_t *endpoint;
  shk_peer_t *peers;
  uint32_t first_step;
  shk_region_t scratch; /* SHK_COMMUNICATOR_BYTES */
  bool failed;
} shk_builtin_comm_t;

/* One call in progress. */
typedef struct {
  shk_builtin_comm_t *comm;
  const shk_call_t *call;
  shk_region_t input;
  shk_region_t output;
  uint32_t rank;
  uint32_t ranks;
  size_t block; /* bytes */
  shk_error_t *error;
} shk_task_t;

/* Bytes on their way to or from a rank. With a size of 0 it is no message at all, on both sides.
 * Messages between two ranks match in the order in which they were started. */
typedef struct {
  uint32_t rank;
  shk_region_t region;
  size_t size;
  shk_request_t *request;
} shk_task_message_t;

/* A failure names the other rank, in the error and in the communicator. */
shk_status_t shk_task_start_send(const shk_task_t *task, shk_task_message_t *message);
shk_status_t shk_task_start_receive(const shk_task_t *task, shk_task_message_t *message);
shk_status_t shk_task_finish_send(const shk_task_t *task, shk_task_message_t *message);
shk_status_t shk_task_finish_receive(const shk_task_t *task, shk_task_message_t *message);

/* These start and finish. */
shk_status_t shk_task_exchange(const shk_task_t *task, shk_task_message_t out,
                               shk_task_message_t in);
shk_status_t shk_task_send(const shk_task_t *task, uint32_t to, shk_region_t region, size_t size);
shk_status_t shk_task_receive(const shk_task_t *task, uint32_t from, shk_region_t region,
                              size_t size);

void shk_task_combine(const shk_task_t *task, void *out, const void *left, const void *right,
                      size_t size);

/* Turns the combination of all ranks' data into the result. */
void shk_task_finalize(const shk_task_t *task, void *data, size_t size);

/* Does nothing if the two are the same place. */
void shk_region_copy(shk_region_t to, shk_region_t from, size_t size);

/* Copies a block for each rank, starting with block `first` of `from` and wrapping round. */
void shk_task_rotate(const shk_task_t *task, shk_region_t to, shk_region_t from, uint32_t first);

static inline shk_task_message_t shk_task_message(uint32_t rank, shk_region_t region, size_t size) {
  const shk_task_message_t message = {rank, region, size, NULL};
  return message;
}

/* The rank `places` further round the ring, or `places` back. */
static inline uint32_t shk_task_after(const shk_task_t *task, uint64_t places) {
  return (uint32_t)((task->rank + places) % task->ranks);
}

static inline uint32_t shk_task_before(const shk_task_t *task, uint64_t places) {
  return shk_task_after(task, task->ranks - (places % task->ranks));
}

SHK_END_DECLS

#endif
