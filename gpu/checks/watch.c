#include "gpu/checks/watch.h"

#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "gpu/nvml/throttle.h"
#include "gpu/nvml/xid.h"

enum {
  /* One reading of a slowdown may be only a change of power state. */
  SLOWDOWN_READINGS = 3,
  MAX_XIDS = 1024, /* in one look, since a dying GPU can send them for ever */
};

/* The server of MPS keeps a context, whether or not anyone is using it. */
static uint64_t count_users(const shk_device_info_t *info, const shk_nvml_health_t *health) {
  const uint64_t processes = health->processes == SHK_NVML_UNKNOWN ? 0 : health->processes;
  if (!info->is_behind_mps || health->mps_clients == SHK_NVML_UNKNOWN) {
    return processes;
  }
  return SHK_MAX(health->mps_clients, SHK_MAX(processes, 1) - 1);
}

shk_status_t shk_watch_open(const shk_device_info_t *info, shk_watch_t *watch, uint64_t *processes,
                            shk_error_t *error) {
  *watch = (shk_watch_t){.bus_id = info->bus_id};
  *processes = 0;
  if (info->kind != SHK_DEVICE_CUDA || shk_nvml_open(&watch->nvml, NULL) != SHK_OK) {
    return SHK_OK;
  }
  const shk_status_t status = shk_nvml_sample(watch->nvml, watch->bus_id, &watch->before, error);
  if (status != SHK_OK) {
    shk_watch_close(watch);
    return status == SHK_ERR_SYSTEM ? SHK_ERR_PEER : SHK_OK;
  }
  *processes = count_users(info, &watch->before);
  (void)shk_nvml_identify(watch->nvml, watch->bus_id, &watch->identity, NULL);
  (void)shk_nvml_watch(watch->nvml, watch->bus_id, NULL);
  return SHK_OK;
}

void shk_watch_close(shk_watch_t *watch) {
  shk_nvml_close(watch->nvml);
  watch->nvml = NULL;
}

void shk_watch_begin(shk_watch_t *watch) {
  watch->start_ns = shk_clock_ns();
  watch->next_reading_ns = watch->start_ns;
  watch->readings_per_sample = 1;
}

static uint32_t known(uint64_t reading, uint64_t divisor) {
  return reading == SHK_NVML_UNKNOWN ? 0 : (uint32_t)(reading / divisor);
}

/* When the series is full, every other sample goes, and from then on half as many are kept. */
static void keep(shk_watch_t *watch, const shk_health_sample_t *sample,
                 shk_device_health_t *health) {
  if (health->sample_count == SHK_MAX_HEALTH_SAMPLES) {
    health->sample_count /= 2;
    for (size_t i = 0; i < health->sample_count; i++) {
      health->samples[i] = health->samples[2 * i];
    }
    watch->readings_per_sample *= 2;
  }
  health->samples[health->sample_count++] = *sample;
}

void shk_watch_tick(shk_watch_t *watch, double rate, shk_device_health_t *health) {
  const int64_t now_ns = shk_clock_ns();
  const bool is_due = now_ns >= watch->next_reading_ns;
  if (watch->nvml == NULL || (health->readings >= SLOWDOWN_READINGS && !is_due)) {
    return;
  }
  watch->next_reading_ns = is_due ? now_ns + SHK_SECOND : watch->next_reading_ns;
  shk_nvml_health_t now;
  if (shk_nvml_sample_load(watch->nvml, watch->bus_id, &now, NULL) != SHK_OK) {
    return;
  }
  const shk_health_sample_t sample = {
      .seconds = shk_seconds(now_ns - watch->start_ns),
      .rate = rate,
      .clock_mhz = known(now.sm_clock_mhz, 1),
      .power_w = known(now.power_mw, 1000),
      .temperature_c = known(now.temperature_c, 1),
      .throttle_reasons = known(now.throttle_reasons, 1),
  };
  if (health->readings % watch->readings_per_sample == 0) {
    keep(watch, &sample, health);
  }
  health->readings++;
  /* The first readings come in a burst, just as the GPU changes its power state. That shows as a
   * slowdown with no cause, which so counts only once a second. */
  const uint64_t doubtful = is_due ? 0 : SHK_THROTTLE_SLOWDOWN;
  health->slowed_readings += shk_throttle_is_hardware(sample.throttle_reasons & ~doubtful) ? 1 : 0;
  health->throttle_reasons |= sample.throttle_reasons;
}

static uint64_t rise(uint64_t before, uint64_t after) {
  return after != SHK_NVML_UNKNOWN && after > before ? after - before : 0;
}

static uint32_t gravest_xid(shk_nvml_t *nvml) {
  uint32_t gravest = 0;
  uint32_t code = 0;
  char bus_id[SHK_NVML_BUS_ID_SIZE];
  for (int i = 0; i < MAX_XIDS && shk_nvml_next_xid(nvml, &code, bus_id); i++) {
    if (gravest == 0 || shk_xid_class(code) > shk_xid_class(gravest)) {
      gravest = code;
    }
  }
  return gravest;
}

static void describe_fault(const shk_device_health_t *health, char *fault, size_t size) {
  if (health->xid != 0 && shk_xid_is_fault(health->xid)) {
    shk_format(fault, size, "Xid %u: %s", health->xid, shk_xid_text(health->xid));
  } else if (health->ecc_uncorrected != 0) {
    shk_format(fault, size, "%" PRIu64 " new uncorrected ECC error%s", health->ecc_uncorrected,
               shk_plural(health->ecc_uncorrected));
  } else if (health->slowed_readings >= SLOWDOWN_READINGS) {
    char reasons[256];
    shk_throttle_describe(health->throttle_reasons, reasons, sizeof(reasons));
    shk_format(fault, size, "slowed by its hardware in %" PRIu64 " of %" PRIu64 " readings (%s)",
               health->slowed_readings, health->readings, reasons);
  }
}

void shk_watch_end(shk_watch_t *watch, shk_device_health_t *health, char *fault, size_t size) {
  fault[0] = '\0';
  if (watch->nvml == NULL) {
    return;
  }
  health->xid = gravest_xid(watch->nvml);
  shk_nvml_health_t after;
  if (shk_nvml_sample(watch->nvml, watch->bus_id, &after, NULL) == SHK_OK) {
    health->ecc_corrected = rise(watch->before.ecc_corrected, after.ecc_corrected);
    health->ecc_uncorrected = rise(watch->before.ecc_uncorrected, after.ecc_uncorrected);
    watch->before = after;
  }
  describe_fault(health, fault, size);
}
