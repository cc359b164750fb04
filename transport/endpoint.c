#include "transport/endpoint.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/array.h"

/* Closed endpoints whose memory a library may still touch. They last as long as the process. */
static shk_endpoint_t *_Atomic retired;

shk_status_t shk_endpoint_open(shk_transport_t *transport, uint32_t rail, shk_endpoint_t **out,
                               shk_error_t *error) {
  *out = NULL;
  if (rail >= transport->info.rail_count) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "there is no rail %u", rail);
  }
  shk_endpoint_t *endpoint = calloc(1, sizeof *endpoint);
  if (endpoint == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  endpoint->backend = transport->backend;
  const shk_status_t status =
      endpoint->backend->open_port(transport->state, rail, &endpoint->port, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "cannot open %s", transport->info.rails[rail].name);
    free(endpoint);
    return status;
  }
  for (size_t i = 0; i < SHK_MAX_REQUESTS; i++) {
    endpoint->requests[i].next_free = endpoint->free_requests;
    endpoint->free_requests = &endpoint->requests[i];
  }
  for (size_t i = 0; i < SHK_MAX_PIECES; i++) {
    endpoint->pieces[i].next_free = endpoint->free_pieces;
    endpoint->free_pieces = &endpoint->pieces[i];
  }
  *out = endpoint;
  return SHK_OK;
}

const shk_address_t *shk_endpoint_address(const shk_endpoint_t *endpoint) {
  return &endpoint->port.address;
}

shk_status_t shk_endpoint_add_peer(shk_endpoint_t *endpoint, const shk_address_t *address,
                                   shk_peer_t *out, shk_error_t *error) {
  if (address->length == 0 || address->length > SHK_ADDRESS_SIZE) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the peer's address has %u bytes", address->length);
  }
  for (size_t i = 0; i < endpoint->peer_count; i++) {
    const shk_known_peer_t *known = &endpoint->peers[i];
    if (known->address.length == address->length &&
        memcmp(known->address.bytes, address->bytes, address->length) == 0) {
      *out = known->peer;
      return SHK_OK;
    }
  }
  shk_known_peer_t *peers = shk_array_reserve(endpoint->peers, &endpoint->peer_capacity,
                                              endpoint->peer_count + 1, sizeof *peers);
  if (peers == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  endpoint->peers = peers;
  SHK_TRY(endpoint->backend->add_peer(endpoint->port.state, address, out, error));
  peers[endpoint->peer_count++] = (shk_known_peer_t){.address = *address, .peer = *out};
  return SHK_OK;
}

bool shk_endpoint_is_crowded(const shk_endpoint_t *endpoint) {
  return endpoint->peer_count >= endpoint->port.crowd;
}

static void release_buffer(shk_buffer_t *buffer) {
  (void)munmap(buffer->data, buffer->size);
  free(buffer);
}

/* The addresses stay valid, so a late write is harmless, but the pages go back to the system. */
static void retire(shk_endpoint_t *endpoint) {
  for (const shk_buffer_t *buffer = endpoint->buffers; buffer != NULL; buffer = buffer->next) {
    (void)madvise(buffer->data, buffer->size, MADV_DONTNEED);
  }
  endpoint->next_retired = atomic_exchange(&retired, endpoint);
}

void shk_endpoint_close(shk_endpoint_t *endpoint) {
  if (endpoint == NULL) {
    return;
  }
  free(endpoint->peers);
  endpoint->peers = NULL;
  const bool abandoned = endpoint->in_flight > 0 || endpoint->failure != SHK_OK;
  if (!endpoint->backend->close_port(endpoint->port.state, endpoint->buffers, abandoned)) {
    retire(endpoint);
    return;
  }
  while (endpoint->buffers != NULL) {
    shk_buffer_t *buffer = endpoint->buffers;
    endpoint->buffers = buffer->next;
    release_buffer(buffer);
  }
  free(endpoint);
}

shk_status_t shk_buffer_create(shk_endpoint_t *endpoint, size_t size, shk_buffer_t **out,
                               shk_error_t *error) {
  *out = NULL;
  shk_buffer_t *buffer = calloc(1, sizeof *buffer);
  if (buffer == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  buffer->size = SHK_MAX(size, 1);
  /* Populated, so that no page fault falls inside a measurement. */
  buffer->data = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (buffer->data == MAP_FAILED) {
    free(buffer);
    return SHK_FAIL(error, SHK_ERR_NO_MEMORY, "no memory for a buffer of %zu bytes", size);
  }
  /* After a fork, copy-on-write would move the pages from under the NIC. */
  (void)madvise(buffer->data, buffer->size, MADV_DONTFORK);
  if (endpoint->backend->register_buffer != NULL) {
    const shk_status_t status =
        endpoint->backend->register_buffer(endpoint->port.state, buffer, error);
    if (status != SHK_OK) {
      release_buffer(buffer);
      return status;
    }
  }
  buffer->next = endpoint->buffers;
  endpoint->buffers = buffer;
  *out = buffer;
  return SHK_OK;
}

void *shk_buffer_data(const shk_buffer_t *buffer) {
  return buffer->data;
}

void shk_buffer_destroy(shk_endpoint_t *endpoint, shk_buffer_t *buffer) {
  if (buffer == NULL) {
    return;
  }
  shk_buffer_t **link = &endpoint->buffers;
  while (*link != buffer) {
    link = &(*link)->next;
  }
  *link = buffer->next;
  if (endpoint->backend->deregister_buffer != NULL) {
    endpoint->backend->deregister_buffer(buffer);
  }
  release_buffer(buffer);
}
