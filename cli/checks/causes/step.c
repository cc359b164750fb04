#include "cli/rank/worker.h"

static shk_status_t run_datagrams(shk_worker_t *worker, const shk_body_t *body,
                                  shk_datagrams_result_t *result, shk_error_t *error) {
  shk_datagrams_request_t request = {0};
  SHK_TRY(shk_worker_read(body, shk_datagrams_request_codec, &request, error));
  if (worker->transport == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "no transport is open");
  }
  return shk_datagrams_run(&worker->datagrams, shk_transport_info(worker->transport), &request,
                           result, error);
}

void shk_step_datagrams(shk_worker_t *worker, const shk_body_t *body) {
  shk_datagrams_result_t result = {0};
  shk_reply_t reply = {.body = {.codec = shk_datagrams_result_codec, .message = &result}};
  reply.status = run_datagrams(worker, body, &result, &reply.error);
  shk_client_reply(worker->client, &reply);
}
