/* Each call becomes messages. A collective sends each block directly to the rank that needs it. */
#include <stdlib.h>

#include "core/base/random.h"
#include "transport/mock/nccl/double.h"

typedef enum { POINT_TO_POINT, BROADCAST, REDUCE, ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER } kind_t;

enum { EVERYONE = -1 };

typedef struct {
  kind_t kind;
  const void *input;
  void *output;
  size_t count;
  int type;
  int op;
  int root; /* or the peer */
  shk_nccl_comm_t *comm;
  void *stream;
} call_t;

static struct {
  int depth;
  shk_nccl_result_t failure;
  shk_double_job_t *job;
} group;

static shk_nccl_result_t check_call(const call_t *call) {
  shk_nccl_comm_t *comm = call->comm;
  if (comm == NULL || atomic_load(&comm->aborted)) {
    return shk_double_refuse(SHK_NCCL_INVALID_ARGUMENT, "the communicator is gone");
  }
  if (atomic_load(&comm->state) == SHK_NCCL_IN_PROGRESS) {
    return shk_double_refuse(SHK_NCCL_INVALID_ARGUMENT, "the call before is still in progress");
  }
  if (call->type < 0 || call->type >= SHK_TYPE_COUNT || call->op < 0 || call->op >= SHK_OP_COUNT ||
      call->root < 0 || call->root >= comm->ranks) {
    return shk_double_refuse(SHK_NCCL_INVALID_ARGUMENT, "invalid type, operation, root or peer");
  }
  CUcontext context = NULL;
  if (shk_double_driver()->hooks->context(&context) != CUDA_SUCCESS || context != comm->context) {
    return shk_double_refuse(SHK_NCCL_CUDA_ERROR, "the communicator's GPU is not current and well");
  }
  if (group.job != NULL && (call->kind != POINT_TO_POINT || group.job->comm != comm ||
                            group.job->stream != call->stream)) {
    return shk_double_refuse(SHK_NCCL_INVALID_USAGE,
                             "only groups of sends and receives are played");
  }
  return atomic_load(&comm->state);
}

static shk_nccl_result_t reach(const void *pointer, size_t size, char **out) {
  int ordinal = 0;
  *out = shk_double_driver()->dma(pointer, size, &ordinal);
  return *out != NULL || size == 0
             ? SHK_NCCL_SUCCESS
             : shk_double_refuse(SHK_NCCL_INVALID_ARGUMENT, "a buffer is not in device memory");
}

static size_t block_size(const call_t *call) {
  return call->count * shk_type_size((shk_type_t)call->type);
}

static shk_nccl_result_t add_message(const call_t *call, bool sending, int peer, char *bytes) {
  shk_double_job_t *job = group.job;
  if (job->message_count == SHK_DOUBLE_MAX_MESSAGES) {
    return shk_double_refuse(SHK_NCCL_INTERNAL_ERROR, "the group is larger than the double plays");
  }
  /* All ranks must capture a call, or none. */
  const int details[] = {(int)call->kind, call->type, call->op, job->is_captured ? 1 : 0,
                         call->kind == POINT_TO_POINT ? 0 : call->root};
  uint64_t signature = call->count;
  for (size_t i = 0; i < SHK_COUNT_OF(details); i++) {
    signature = shk_hash_add(signature, (uint64_t)details[i]);
  }
  job->messages[job->message_count++] = (shk_double_message_t){.peer = peer,
                                                               .sending = sending,
                                                               .bytes = bytes,
                                                               .size = block_size(call),
                                                               .signature = signature,
                                                               .header = {signature, signature}};
  return SHK_NCCL_SUCCESS;
}

/* With each rank or with one. The blocks are `stride` apart. */
static shk_nccl_result_t add_messages(const call_t *call, bool sending, int peer, char *bytes,
                                      size_t stride) {
  for (int rank = 0; rank < call->comm->ranks; rank++) {
    if (peer == EVERYONE || peer == rank) {
      SHK_NCCL_TRY(add_message(call, sending, rank, bytes + ((size_t)rank * stride)));
    }
  }
  return SHK_NCCL_SUCCESS;
}

static shk_nccl_result_t plan_sending(const call_t *call) {
  if (call->kind == BROADCAST && call->comm->rank != call->root) {
    return SHK_NCCL_SUCCESS;
  }
  const size_t size = block_size(call);
  const bool per_rank = call->kind == REDUCE_SCATTER;
  char *input = NULL;
  SHK_NCCL_TRY(reach(call->input, per_rank ? size * (size_t)call->comm->ranks : size, &input));
  const bool to_one = call->kind == REDUCE || call->kind == POINT_TO_POINT;
  return add_messages(call, true, to_one ? call->root : EVERYONE, input, per_rank ? size : 0);
}

static shk_nccl_result_t plan_receiving(const call_t *call) {
  if (call->kind == REDUCE && call->comm->rank != call->root) {
    return SHK_NCCL_SUCCESS;
  }
  const size_t size = block_size(call);
  const size_t all = size * (size_t)call->comm->ranks;
  char *output = NULL;
  SHK_NCCL_TRY(reach(call->output, call->kind == ALL_GATHER ? all : size, &output));
  if (call->kind == BROADCAST || call->kind == POINT_TO_POINT) {
    return add_messages(call, false, call->root, output, 0);
  }
  if (call->kind == ALL_GATHER) {
    return add_messages(call, false, EVERYONE, output, size);
  }
  shk_double_job_t *job = group.job;
  job->terms = malloc(SHK_MAX(all, 1));
  job->output = output;
  job->count = call->count;
  job->type = (shk_type_t)call->type;
  job->op = (shk_op_t)call->op;
  return job->terms == NULL ? SHK_NCCL_SYSTEM_ERROR
                            : add_messages(call, false, EVERYONE, job->terms, size);
}

static shk_nccl_result_t plan(const call_t *call, bool sends, bool receives) {
  SHK_NCCL_TRY(check_call(call));
  if (group.job == NULL) {
    group.job = calloc(1, sizeof *group.job);
    if (group.job == NULL) {
      return SHK_NCCL_SYSTEM_ERROR;
    }
    group.job->comm = call->comm;
    group.job->stream = call->stream;
    group.job->is_captured = shk_double_driver()->hooks->is_capturing(call->stream);
  }
  SHK_NCCL_TRY(sends ? plan_sending(call) : SHK_NCCL_SUCCESS);
  return receives ? plan_receiving(call) : SHK_NCCL_SUCCESS;
}

/* Receiving into what is being sent is a race, unless a rank sends bytes to their own place. */
static shk_nccl_result_t check_overlaps(const shk_double_job_t *job) {
  const size_t count = job->message_count;
  for (size_t i = 0; i < count * count; i++) {
    const shk_double_message_t *sent = &job->messages[i / count];
    const shk_double_message_t *received = &job->messages[i % count];
    const uintptr_t from = (uintptr_t)sent->bytes;
    const uintptr_t to = (uintptr_t)received->bytes;
    if (sent->sending && !received->sending && from < to + received->size &&
        to < from + sent->size && (received->peer != job->comm->rank || from != to)) {
      return shk_double_refuse(SHK_NCCL_INVALID_USAGE, "a send and a receive overlap");
    }
  }
  return SHK_NCCL_SUCCESS;
}

shk_nccl_result_t ncclGroupStart(void) {
  group.depth++;
  return SHK_NCCL_SUCCESS;
}

shk_nccl_result_t ncclGroupEnd(void) {
  if (group.depth == 0) {
    return shk_double_refuse(SHK_NCCL_INVALID_USAGE, "not in a group");
  }
  if (--group.depth > 0) {
    return SHK_NCCL_SUCCESS;
  }
  shk_double_job_t *job = group.job;
  const shk_nccl_result_t result =
      group.failure != SHK_NCCL_SUCCESS || job == NULL ? group.failure : check_overlaps(job);
  group.job = NULL;
  group.failure = SHK_NCCL_SUCCESS;
  if (result != SHK_NCCL_SUCCESS || job == NULL) {
    shk_double_free_job(job);
    return result;
  }
  job->comm->launching = job;
  atomic_store(&job->comm->state, SHK_NCCL_IN_PROGRESS);
  return SHK_NCCL_IN_PROGRESS;
}

static shk_nccl_result_t submit(const call_t *call, bool sends, bool receives) {
  group.depth++;
  const shk_nccl_result_t result = plan(call, sends, receives);
  group.failure = group.failure == SHK_NCCL_SUCCESS ? result : group.failure;
  const shk_nccl_result_t ended = ncclGroupEnd();
  return result != SHK_NCCL_SUCCESS ? result : ended;
}

shk_nccl_result_t ncclSend(const void *input, size_t count, int type, int peer,
                           shk_nccl_comm_t *comm, void *stream) {
  return submit(&(call_t){POINT_TO_POINT, input, NULL, count, type, 0, peer, comm, stream}, true,
                false);
}

shk_nccl_result_t ncclRecv(void *output, size_t count, int type, int peer, shk_nccl_comm_t *comm,
                           void *stream) {
  return submit(&(call_t){POINT_TO_POINT, NULL, output, count, type, 0, peer, comm, stream}, false,
                true);
}

shk_nccl_result_t ncclBroadcast(const void *input, void *output, size_t count, int type, int root,
                                shk_nccl_comm_t *comm, void *stream) {
  return submit(&(call_t){BROADCAST, input, output, count, type, 0, root, comm, stream}, true,
                true);
}

shk_nccl_result_t ncclReduce(const void *input, void *output, size_t count, int type, int op,
                             int root, shk_nccl_comm_t *comm, void *stream) {
  return submit(&(call_t){REDUCE, input, output, count, type, op, root, comm, stream}, true, true);
}

shk_nccl_result_t ncclAllReduce(const void *input, void *output, size_t count, int type, int op,
                                shk_nccl_comm_t *comm, void *stream) {
  return submit(&(call_t){ALL_REDUCE, input, output, count, type, op, 0, comm, stream}, true, true);
}

shk_nccl_result_t ncclReduceScatter(const void *input, void *output, size_t count, int type, int op,
                                    shk_nccl_comm_t *comm, void *stream) {
  return submit(&(call_t){REDUCE_SCATTER, input, output, count, type, op, 0, comm, stream}, true,
                true);
}

shk_nccl_result_t ncclAllGather(const void *input, void *output, size_t count, int type,
                                shk_nccl_comm_t *comm, void *stream) {
  return submit(&(call_t){ALL_GATHER, input, output, count, type, 0, 0, comm, stream}, true, true);
}
