/* Stands in for the back end under --config=nocuda. */
#include "gpu/backend.h"

static shk_status_t list_none(shk_device_list_t *list, shk_error_t *error) {
  list->count = 0;
  return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "this shakedown was built without CUDA");
}

const shk_device_ops_t shk_cuda_ops = {.list = list_none};
