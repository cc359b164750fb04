/* Implements nvml.h for a build without CUDA headers: every call fails. */
#include <string.h>

#include "gpu/telemetry/nvml.h"

static shk_status_t unavailable(shk_error_t *error) {
  return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "this program was built without CUDA, and so NVML");
}

shk_status_t shk_nvml_open(shk_nvml_t **out, shk_error_t *error) {
  *out = NULL;
  return unavailable(error);
}

void shk_nvml_close(shk_nvml_t *nvml) {
  (void)nvml;
}

shk_status_t shk_nvml_list(shk_nvml_t *nvml, shk_nvml_list_t *list, shk_error_t *error) {
  (void)nvml;
  *list = (shk_nvml_list_t){0};
  return unavailable(error);
}

shk_status_t shk_nvml_identify(shk_nvml_t *nvml, const char *bus_id, shk_nvml_identity_t *identity,
                               shk_error_t *error) {
  *identity = (shk_nvml_identity_t){0};
  return shk_nvml_watch(nvml, bus_id, error);
}

shk_status_t shk_nvml_sample(shk_nvml_t *nvml, const char *bus_id, shk_nvml_health_t *health,
                             shk_error_t *error) {
  memset(health, 0xFF, sizeof *health);
  return shk_nvml_watch(nvml, bus_id, error);
}

shk_status_t shk_nvml_sample_load(shk_nvml_t *nvml, const char *bus_id, shk_nvml_health_t *health,
                                  shk_error_t *error) {
  return shk_nvml_sample(nvml, bus_id, health, error);
}

shk_status_t shk_nvml_watch(shk_nvml_t *nvml, const char *bus_id, shk_error_t *error) {
  (void)nvml;
  (void)bus_id;
  return unavailable(error);
}

bool shk_nvml_next_xid(shk_nvml_t *nvml, uint32_t *code, char bus_id[SHK_NVML_BUS_ID_SIZE]) {
  (void)nvml;
  *code = 0;
  bus_id[0] = '\0';
  return false;
}
