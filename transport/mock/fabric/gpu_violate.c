/* usage: gpu_violate VIOLATION
 * As violate.c, for the rules of FI_HMEM: it sends from the memory of the CUDA double. */
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "gpu/device.h"
#include "transport/fabric/endpoint.h"

enum { LENGTH = 8 };

static bool is(const char *violation, const char *name) {
  return strcmp(violation, name) == 0;
}

static bool violate(const shk_backend_ep_t *ep, shk_buffer_t *buffer, const char *violation) {
  static shk_fragment_t fragment;
  buffer->data = buffer->gpu_memory;
  buffer->gpu_index = is(violation, "other-gpu") ? 1 : 0;
  buffer->gpu = is(violation, "as-host-memory") ? NULL : buffer->gpu;
  bool ok = shk_fabric_ep_register(ep->state, buffer, NULL) == SHK_OK;
  fragment = (shk_fragment_t){
      .data = buffer->data,
      .length = LENGTH,
      .on_gpu = !is(violation, "inject"),
      .registration = is(violation, "no-descriptor") ? NULL : buffer->registration};
  shk_post_t posted = SHK_POST_NO_ROOM;
  ok = ok && shk_fabric_ep_post(ep->state, &fragment, &posted, NULL) == SHK_OK;
  return shk_fabric_ep_close(ep->state, buffer, true) && ok;
}

static bool open_gpu(shk_buffer_t *buffer) {
  static shk_device_list_t gpus;
  return shk_device_list(SHK_DEVICE_CUDA, &gpus, NULL) == SHK_OK &&
         shk_device_open(&gpus.devices[0], SHK_SECOND, &buffer->gpu, NULL) == SHK_OK &&
         shk_device_allocate(buffer->gpu, SHK_MEMORY_DEVICE, LENGTH, &buffer->gpu_memory, NULL) ==
             SHK_OK;
}

int main(int argc, char **argv) {
  static shk_libfabric_t library;
  static shk_buffer_t buffer = {.size = LENGTH};
  if (argc != 2 || !open_gpu(&buffer) || shk_libfabric_load(&library, NULL) != SHK_OK) {
    return EXIT_FAILURE;
  }
  struct fi_info *entries = NULL;
  const shk_status_t status = is(argv[1], "unasked")
                                  ? shk_libfabric_query(&library, NULL, &entries, NULL)
                                  : shk_libfabric_query_hmem(&library, &entries, NULL);
  shk_backend_ep_t ep = {0};
  const bool ok = status == SHK_OK && entries != NULL &&
                  shk_fabric_ep_open(&library, entries, true, &ep, NULL) == SHK_OK &&
                  violate(&ep, &buffer, argv[1]);
  library.fi_freeinfo(entries);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
