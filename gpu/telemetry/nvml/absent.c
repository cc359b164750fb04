/* Stands in for the back end under --config=nocuda. */
#include "gpu/telemetry/backend.h"

static shk_status_t open_none(shk_telemetry_t **out, shk_error_t *error) {
  (void)out;
  return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "this program was built without CUDA, and so NVML");
}

const shk_telemetry_ops_t shk_nvml_ops = {.open = open_none};
