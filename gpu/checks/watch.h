/* Follows one GPU's health through NVML while checks run. Without NVML it sees nothing. */
#ifndef GPU_CHECKS_WATCH_H
#define GPU_CHECKS_WATCH_H

#include "gpu/checks/result.h"
#include "gpu/nvml/nvml.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_nvml_t *nvml;
  const char *bus_id;
  shk_nvml_identity_t identity;
  shk_nvml_health_t before;
  int64_t start_ns;
  int64_t next_reading_ns;
  uint64_t readings_per_sample;
} shk_watch_t;

/* Call it before opening the GPU, so that every process on it is someone else's. SHK_ERR_PEER if
 * the GPU is broken. `info` must outlive the watch. Close it after a failure too. */
shk_status_t shk_watch_open(const shk_device_info_t *info, shk_watch_t *watch, uint64_t *processes,
                            shk_error_t *error);
void shk_watch_close(shk_watch_t *watch);

void shk_watch_begin(shk_watch_t *watch);

/* Call it often, while the GPU has work queued. */
void shk_watch_tick(shk_watch_t *watch, double rate, shk_device_health_t *health);

/* Completes `health`, and says what in it is a fault; "" if nothing is. */
void shk_watch_end(shk_watch_t *watch, shk_device_health_t *health, char *fault, size_t size);

SHK_END_DECLS

#endif
