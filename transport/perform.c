#include "transport/perform.h"

#include "transport/endpoint.h"

void *shk_endpoint_port(const shk_endpoint_t *endpoint, const shk_backend_t *backend) {
  return endpoint->backend == backend ? endpoint->port.state : NULL;
}

shk_status_t shk_endpoint_perform(shk_endpoint_t *endpoint, shk_start_fn *start, void *context,
                                  const shk_patience_t *patience, shk_error_t *error) {
  shk_request_t *request = endpoint->free_requests;
  shk_piece_t *piece = endpoint->free_pieces;
  if (request == NULL || piece == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "too many transfers in flight");
  }
  shk_piece_t *next_free = piece->next_free;
  *piece = (shk_piece_t){.request = request, .next_free = next_free};
  SHK_TRY(start(context, piece, error));
  endpoint->free_pieces = next_free;
  endpoint->free_requests = request->next_free;
  endpoint->in_flight++;
  request->pieces_left = 1;
  return shk_endpoint_wait(endpoint, &request, patience, error);
}
