/* The inside of an endpoint, shared by the files that make it, its buffers and its transfers. */
#ifndef TRANSPORT_ENDPOINT_H
#define TRANSPORT_ENDPOINT_H

#include "transport/backend.h"

struct shk_request {
  size_t fragments_left;
  shk_request_t *next_free;
};

typedef struct {
  shk_address_t address;
  shk_peer_t peer;
} shk_known_peer_t;

struct shk_endpoint {
  const shk_backend_t *backend;
  shk_backend_ep_t ep;
  shk_device_t *gpu; /* NULL with host memory */
  shk_device_info_t gpu_info;
  bool staged;
  shk_buffer_t *buffers;
  shk_known_peer_t *peers;
  size_t peer_count;
  size_t peer_capacity;

  shk_status_t failure; /* the first; the endpoint is then good only for closing */
  shk_error_t failure_text;
  size_t in_flight;           /* fragments */
  uint64_t completed;         /* fragments, ever */
  uint64_t completed_at_call; /* as of the last call of keep_going() */
  int64_t next_call_ns;
  int64_t quickest_poll_ns; /* or 0 before the first */

  shk_request_t *free_requests;
  shk_fragment_t *free_fragments;
  shk_request_t requests[SHK_MAX_REQUESTS];
  shk_fragment_t fragments[SHK_MAX_FRAGMENTS];
  shk_endpoint_t *next_retired;
};

/* Gives back its memory. It must be neither registered nor in the endpoint's list. */
void shk_buffer_release(shk_buffer_t *buffer);

/* Copies a staged fragment from the GPU before it is sent, or to the GPU once it has arrived. */
shk_status_t shk_fragment_stage(const shk_fragment_t *fragment, shk_error_t *error);

#endif
