/* One NCCL communicator on one GPU, used so that no call blocks.
 *
 * A call only starts an operation. The next call may follow once NCCL no longer reports
 * ncclInProgress ("settled"). The operation has ended once the GPU is idle too. */
#ifndef TRANSPORT_NCCL_SESSION_H
#define TRANSPORT_NCCL_SESSION_H

#include "gpu/device.h"
#include "transport/nccl/api.h"

SHK_BEGIN_DECLS

typedef struct {
  const shk_nccl_t *nccl;
  shk_device_t *gpu;
  shk_nccl_comm_t *comm; /* NULL until it joins */
} shk_nccl_session_t;

/* A call that is still in progress is no failure. SHK_ERR_UNAVAILABLE if the cause is this rank's
 * own set-up or GPU, such as a driver that is too old. */
shk_status_t shk_nccl_check(const shk_nccl_t *nccl, shk_nccl_result_t result, shk_error_t *error);

/* An id serves one communicator only. */
shk_status_t shk_nccl_session_join(shk_nccl_session_t *session, const shk_nccl_id_t *id,
                                   uint32_t rank, uint32_t ranks, shk_error_t *error);

shk_status_t shk_nccl_session_poll(const shk_nccl_session_t *session, bool *settled,
                                   shk_error_t *error);

/* Aborts the communicator, without telling the other ranks. False if NCCL has not returned after
 * `timeout_ns`, and so may still use the GPU. */
bool shk_nccl_session_abort(shk_nccl_session_t *session, int64_t timeout_ns);

SHK_END_DECLS

#endif
