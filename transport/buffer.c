/* Buffers, in the host's memory or a GPU's. */
#include <stdlib.h>
#include <sys/mman.h>

#include "transport/endpoint.h"

enum { PIECE_BYTES = 16 << 20 };

void shk_buffer_release(shk_buffer_t *buffer) {
  if (buffer->gpu != NULL) {
    shk_device_release(buffer->gpu, shk_buffer_is_direct(buffer) ? NULL : buffer->data);
    shk_device_release(buffer->gpu, buffer->gpu_memory);
  }
  if (buffer->host != NULL) {
    (void)munmap(buffer->host, buffer->size);
  }
  free(buffer);
}

static shk_status_t map(const shk_buffer_t *buffer, void *address, size_t size, void **out,
                        shk_error_t *error) {
  const int populated = address == NULL ? 0 : MAP_FIXED | MAP_POPULATE;
  void *mapped =
      mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | populated, -1, 0);
  if (mapped == MAP_FAILED) {
    return SHK_FAIL(error, SHK_ERR_NO_MEMORY, "no memory for a buffer of %zu bytes", buffer->size);
  }
  *out = mapped;
  return SHK_OK;
}

/* Populated, so that no page fault falls inside a measurement; and in pieces, so that a rank on a
 * busy machine is not taken for hung. No piece ends within a huge page. */
static shk_status_t allocate_on_host(shk_buffer_t *buffer, const shk_wait_policy_t *wait_policy,
                                     shk_error_t *error) {
  SHK_TRY(map(buffer, NULL, buffer->size, &buffer->host, error));
  for (size_t done = 0; done < buffer->size;) {
    void *piece = (char *)buffer->host + done;
    const size_t size =
        SHK_MIN(buffer->size - done, PIECE_BYTES - ((uintptr_t)piece % PIECE_BYTES));
    SHK_TRY(map(buffer, piece, size, &piece, error));
    done += size;
    if (wait_policy != NULL && wait_policy->keep_going != NULL &&
        !wait_policy->keep_going(wait_policy->context, true)) {
      return SHK_FAIL(error, SHK_ERR_CANCELLED, "told to stop");
    }
  }
  /* After a fork, copy-on-write would move the pages from under the NIC. */
  (void)madvise(buffer->host, buffer->size, MADV_DONTFORK);
  return SHK_OK;
}

/* The staging copy is separate from `host`, so that data which never reached the GPU fails
 * verification. */
static shk_status_t allocate_on_gpu(const shk_endpoint_t *endpoint, shk_buffer_t *buffer,
                                    shk_error_t *error) {
  buffer->gpu = endpoint->gpu;
  buffer->gpu_index = endpoint->gpu_info.index;
  SHK_TRY(shk_device_allocate(buffer->gpu, SHK_MEMORY_DEVICE, buffer->size, &buffer->gpu_memory,
                              error));
  buffer->data = buffer->gpu_memory;
  return endpoint->staged ? shk_device_allocate(buffer->gpu, SHK_MEMORY_PINNED, buffer->size,
                                                &buffer->data, error)
                          : SHK_OK;
}

static shk_status_t allocate_and_register(const shk_endpoint_t *endpoint, bool on_gpu,
                                          const shk_wait_policy_t *wait_policy,
                                          shk_buffer_t *buffer, shk_error_t *error) {
  SHK_TRY(on_gpu ? allocate_on_gpu(endpoint, buffer, error) : SHK_OK);
  SHK_TRY(allocate_on_host(buffer, wait_policy, error));
  buffer->data = on_gpu ? buffer->data : buffer->host;
  return endpoint->backend->register_buffer == NULL
             ? SHK_OK
             : endpoint->backend->register_buffer(endpoint->ep.state, buffer, error);
}

static shk_status_t create(shk_endpoint_t *endpoint, size_t size, bool on_gpu,
                           const shk_wait_policy_t *wait_policy, shk_buffer_t **out,
                           shk_error_t *error) {
  *out = NULL;
  if (on_gpu && endpoint->gpu == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the transport was opened for host memory");
  }
  shk_buffer_t *buffer = calloc(1, sizeof *buffer);
  if (buffer == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  buffer->size = SHK_MAX(size, 1);
  const shk_status_t status = allocate_and_register(endpoint, on_gpu, wait_policy, buffer, error);
  if (status != SHK_OK) {
    shk_buffer_release(buffer);
    return status;
  }
  buffer->next = endpoint->buffers;
  endpoint->buffers = buffer;
  *out = buffer;
  return SHK_OK;
}

shk_status_t shk_buffer_create(shk_endpoint_t *endpoint, size_t size,
                               const shk_wait_policy_t *wait_policy, shk_buffer_t **out,
                               shk_error_t *error) {
  return create(endpoint, size, false, wait_policy, out, error);
}

shk_status_t shk_buffer_create_on_gpu(shk_endpoint_t *endpoint, size_t size,
                                      const shk_wait_policy_t *wait_policy, shk_buffer_t **out,
                                      shk_error_t *error) {
  return create(endpoint, size, true, wait_policy, out, error);
}

void *shk_buffer_data(const shk_buffer_t *buffer) {
  return buffer->host;
}

/* `host` is where the buffer starts on the host's side. */
static shk_status_t copy(const shk_buffer_t *buffer, char *host, bool to_gpu, size_t offset,
                         size_t length, shk_error_t *error) {
  if (buffer->gpu == NULL) {
    return SHK_OK;
  }
  char *gpu = buffer->gpu_memory;
  shk_device_copy(buffer->gpu, SHK_MAIN_STREAM, (to_gpu ? gpu : host) + offset,
                  (to_gpu ? host : gpu) + offset, length);
  const shk_status_t status = shk_device_wait(buffer->gpu, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "copying %s GPU %u", to_gpu ? "to" : "from", buffer->gpu_index);
  }
  return status;
}

shk_status_t shk_buffer_upload(const shk_buffer_t *buffer, size_t offset, size_t length,
                               shk_error_t *error) {
  return copy(buffer, buffer->host, true, offset, length, error);
}

shk_status_t shk_buffer_download(const shk_buffer_t *buffer, size_t offset, size_t length,
                                 shk_error_t *error) {
  return copy(buffer, buffer->host, false, offset, length, error);
}

shk_status_t shk_fragment_stage(const shk_fragment_t *fragment, shk_error_t *error) {
  char *stage = fragment->staged->data;
  return copy(fragment->staged, stage, fragment->receiving,
              (size_t)((char *)fragment->data - stage), fragment->length, error);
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
    endpoint->backend->deregister_buffer(endpoint->ep.state, buffer);
  }
  shk_buffer_release(buffer);
}
