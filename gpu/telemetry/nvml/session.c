#include "gpu/telemetry/nvml/session.h"

bool shk_nvml_is_broken(nvmlReturn_t result) {
  return result == NVML_ERROR_GPU_IS_LOST || result == NVML_ERROR_RESET_REQUIRED ||
         result == NVML_ERROR_INSUFFICIENT_POWER || result == NVML_ERROR_IRQ_ISSUE;
}

shk_status_t shk_nvml_check(const shk_nvml_t *nvml, nvmlReturn_t result, const char *bus_id,
                            shk_error_t *error) {
  if (result == NVML_SUCCESS) {
    return SHK_OK;
  }
  /* A GPU that has left the bus often gives "unknown error" when asked for its handle. */
  const bool broken = shk_nvml_is_broken(result) || result == NVML_ERROR_UNKNOWN;
  return SHK_FAIL(error, broken ? SHK_ERR_SYSTEM : SHK_ERR_UNAVAILABLE, "NVML on %s: %s", bus_id,
                  nvml->api.nvmlErrorString(result));
}

shk_status_t shk_nvml_find(const shk_nvml_t *nvml, const char *bus_id, nvmlDevice_t *device,
                           shk_error_t *error) {
  return shk_nvml_check(nvml, nvml->api.nvmlDeviceGetHandleByPciBusId_v2(bus_id, device), bus_id,
                        error);
}
