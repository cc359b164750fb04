#include "cli/rank/worker.h"

shk_status_t shk_worker_read(const shk_body_t *body, shk_codec_fn *codec, void *message,
                             shk_error_t *error) {
  return shk_body_decode(body, codec, message)
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID, "the coordinator sent a malformed step");
}

bool shk_worker_keep_going(void *client, bool advanced) {
  (void)advanced; /* whatever waits has its own deadline */
  return shk_client_keep_going(client);
}

shk_patience_t shk_worker_patience(shk_worker_t *worker, int64_t timeout_ns) {
  return (shk_patience_t){timeout_ns, worker->pin.exclusive, shk_worker_keep_going, worker->client};
}

void shk_worker_detach(shk_worker_t *worker) {
  if (worker->communicator != NULL) {
    worker->communicator->ops->destroy(worker->communicator);
    worker->communicator = NULL;
  }
  shk_endpoint_close(worker->endpoint);
  worker->endpoint = NULL;
  worker->buffer = NULL;
  worker->buffer_size = 0;
}
