#include <string.h>

#include "cli/rank/worker.h"
#include "core/config/units.h"
#include "transport/checks/pingpong/pingpong.h"

static shk_status_t provide_buffer(shk_worker_t *worker, size_t size, shk_error_t *error) {
  if (size <= worker->buffer_size) {
    return SHK_OK;
  }
  shk_buffer_destroy(worker->endpoint, worker->buffer);
  worker->buffer = NULL;
  worker->buffer_size = 0;
  const uint64_t available = shk_memory_available();
  if (size > available) {
    return SHK_FAIL(error, SHK_ERR_NO_MEMORY, "these sizes need %s of memory, and %s is free",
                    shk_size_phrase(size).text, shk_size_phrase(available).text);
  }
  const bool on_host = shk_transport_info(worker->transport)->memory == SHK_PATH_HOST;
  SHK_TRY((on_host ? shk_buffer_create : shk_buffer_create_on_gpu)(worker->endpoint, size,
                                                                   &worker->buffer, error));
  worker->buffer_size = size;
  /* Page faults would otherwise count against the first partner. */
  memset(shk_buffer_data(worker->buffer), 0, size);
  return SHK_OK;
}

static shk_status_t run_pair_test(shk_worker_t *worker, const shk_body_t *body,
                                  shk_pingpong_result_t *result, shk_error_t *error) {
  shk_pingpong_request_t request = {0};
  SHK_TRY(shk_worker_read(body, shk_pingpong_request_codec, &request, error));
  if (worker->endpoint == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "no endpoint is open");
  }
  SHK_TRY(
      provide_buffer(worker, shk_pingpong_buffer_size(shk_pingpong_largest_size(&request)), error));
  const shk_wait_policy_t wait_policy = shk_worker_wait_policy(worker, request.timeout_ns);
  return shk_pingpong_run(worker->endpoint, worker->buffer, &request, &wait_policy, result, error);
}

void shk_step_pingpong(shk_worker_t *worker, const shk_body_t *body) {
  shk_pingpong_result_t result = {0};
  shk_reply_t reply = {.body = {.codec = shk_pingpong_result_codec, .message = &result}};
  reply.status = run_pair_test(worker, body, &result, &reply.error);
  if (reply.status != SHK_OK) {
    shk_worker_detach(worker);
  }
  shk_client_reply(worker->client, &reply);
}
