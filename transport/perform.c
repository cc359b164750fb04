#include "transport/perform.h"

#include "transport/endpoint.h"

void *shk_endpoint_backend_state(const shk_endpoint_t *endpoint, const shk_backend_t *backend) {
  return endpoint->backend == backend ? endpoint->ep.state : NULL;
}

shk_status_t shk_endpoint_perform(shk_endpoint_t *endpoint, shk_start_fn *start, void *context,
                                  const shk_wait_policy_t *wait_policy, shk_error_t *error) {
  shk_request_t *request = endpoint->free_requests;
  shk_fragment_t *fragment = endpoint->free_fragments;
  if (request == NULL || fragment == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "too many transfers in flight");
  }
  shk_fragment_t *next_free = fragment->next_free;
  *fragment = (shk_fragment_t){.request = request, .next_free = next_free};
  SHK_TRY(start(context, fragment, error));
  endpoint->free_fragments = next_free;
  endpoint->free_requests = request->next_free;
  endpoint->in_flight++;
  request->fragments_left = 1;
  return shk_endpoint_wait(endpoint, &request, wait_policy, error);
}
