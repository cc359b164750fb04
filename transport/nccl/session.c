#include "transport/nccl/session.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/base/clock.h"

/* Only a remote error is evidence against the link or the peer. */
static shk_status_t status_of(shk_nccl_result_t result) {
  switch (result) {
    case SHK_NCCL_REMOTE_ERROR:
      return SHK_ERR_PEER;
    case SHK_NCCL_CUDA_ERROR:
    case SHK_NCCL_INVALID_ARGUMENT:
    case SHK_NCCL_INVALID_USAGE:
      return SHK_ERR_UNAVAILABLE;
    default:
      return SHK_ERR_SYSTEM;
  }
}

shk_status_t shk_nccl_check(const shk_nccl_t *nccl, shk_nccl_result_t result, shk_error_t *error) {
  if (result == SHK_NCCL_SUCCESS || result == SHK_NCCL_IN_PROGRESS) {
    return SHK_OK;
  }
  const char *detail = nccl->ncclGetLastError(NULL);
  const bool has_detail = detail != NULL && detail[0] != '\0';
  return SHK_FAIL(error, status_of(result), "NCCL: %s%s%s", nccl->ncclGetErrorString(result),
                  has_detail ? ": " : "", has_detail ? detail : "");
}

shk_status_t shk_nccl_session_join(shk_nccl_session_t *session, const shk_nccl_id_t *id,
                                   uint32_t rank, uint32_t ranks, shk_error_t *error) {
  if (session->comm != NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "an NCCL endpoint serves one pair or group");
  }
  /* Static, so that its padding, which later versions read as a field, is zero. */
  static shk_nccl_config_t config = {.size = sizeof config,
                                     .magic = SHK_NCCL_CONFIG_MAGIC,
                                     .version = SHK_NCCL_OLDEST_VERSION,
                                     .blocking = 0};
  (void)shk_device_native_stream(session->gpu); /* NCCL takes the GPU whose context is current */
  const shk_nccl_result_t result =
      session->nccl->ncclCommInitRankConfig(&session->comm, (int)ranks, *id, (int)rank, &config);
  return shk_nccl_check(session->nccl, result, error);
}

shk_status_t shk_nccl_session_poll(const shk_nccl_session_t *session, bool *settled,
                                   shk_error_t *error) {
  const shk_nccl_t *nccl = session->nccl;
  shk_nccl_result_t state = SHK_NCCL_IN_PROGRESS;
  SHK_TRY(shk_nccl_check(nccl, nccl->ncclCommGetAsyncError(session->comm, &state), error));
  *settled = state == SHK_NCCL_SUCCESS;
  return shk_nccl_check(nccl, state, error);
}

typedef struct {
  shk_ncclCommAbort_fn *call;
  shk_nccl_comm_t *comm;
  shk_device_t *gpu;
  atomic_bool done;
} abort_job_t;

static void *run_abort(void *context) {
  abort_job_t *job = context;
  /* NCCL goes back to the thread's GPU afterwards, and would make a context on the first one. */
  (void)shk_device_native_stream(job->gpu);
  (void)job->call(job->comm);
  atomic_store(&job->done, true);
  return NULL;
}

static bool can_abort(const shk_nccl_session_t *session) {
  int version = 0;
  shk_nccl_result_t state = SHK_NCCL_IN_PROGRESS;
  (void)session->nccl->ncclGetVersion(&version);
  (void)session->nccl->ncclCommGetAsyncError(session->comm, &state);
  return version >= SHK_NCCL_ABORTS_ACROSS_THREADS || state != SHK_NCCL_IN_PROGRESS;
}

/* ncclCommAbort() joins NCCL's threads, which may be stuck on a peer that is gone. On the main
 * thread, that would get this rank blamed for its peer's fault. */
bool shk_nccl_session_abort(shk_nccl_session_t *session, int64_t timeout_ns) {
  if (session->comm == NULL) {
    return true;
  }
  abort_job_t *job = can_abort(session) ? malloc(sizeof *job) : NULL;
  if (job == NULL) {
    return false;
  }
  job->call = session->nccl->ncclCommAbort;
  job->comm = session->comm;
  job->gpu = session->gpu;
  atomic_init(&job->done, false);
  session->comm = NULL;
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_abort, job) != 0) {
    free(job);
    return false;
  }
  const int64_t deadline_ns = shk_clock_ns() + timeout_ns;
  while (!atomic_load(&job->done)) {
    if (shk_clock_ns() > deadline_ns) {
      (void)pthread_detach(thread); /* the thread still uses `job`, so that is not freed */
      return false;
    }
    shk_sleep_ns(SHK_MILLISECOND);
  }
  (void)pthread_join(thread, NULL);
  free(job);
  return true;
}
