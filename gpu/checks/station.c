#include "gpu/checks/station.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "gpu/checks/check.h"

#define FUNCTION(constant, name, function) function,
static shk_check_fn *const checks[SHK_DEVICE_CHECK_COUNT] = {SHK_DEVICE_CHECKS(FUNCTION)};

static void start_result(uint32_t device, shk_device_check_t check, shk_device_result_t *result) {
  memset(result, 0, sizeof(*result));
  result->device = device;
  result->check = check;
  result->outcome = SHK_DEVICE_MEASURED;
}

static void add_reason(shk_device_result_t *result, const char *reason) {
  shk_format_append(result->reason, sizeof(result->reason), "%s%s",
                    result->reason[0] != '\0' ? "; " : "", reason);
}

static void add_serial(const shk_station_t *station, shk_device_result_t *result) {
  shk_format(result->serial, sizeof(result->serial), "%s", station->watch.identity.serial);
}

static void record_failure(shk_status_t status, const shk_error_t *error,
                           shk_device_result_t *result) {
  if (status == SHK_ERR_TIMEOUT) {
    result->outcome = SHK_DEVICE_HUNG;
  } else if (status == SHK_ERR_PEER) {
    result->outcome = SHK_DEVICE_LOST;
  } else if (result->outcome != SHK_DEVICE_WRONG) { /* nothing clears wrong data */
    result->outcome = SHK_DEVICE_UNUSABLE;
  }
  add_reason(result, error->text);
}

/* SHK_ERR_UNAVAILABLE if it is busy. */
static shk_status_t open_device(shk_station_t *station, shk_error_t *error) {
  uint64_t processes = 0;
  SHK_TRY(shk_watch_open(&station->info, &station->watch, &processes, error));
  if (processes != 0 && (station->request->known_idle >> station->info.index & 1U) == 0) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "in use by %" PRIu64 " other process%s", processes,
                    processes == 1 ? "" : "es");
  }
  return shk_device_open(&station->info, station->request->timeout_ns, &station->device, error);
}

static shk_status_t equip(shk_station_t *station, shk_error_t *error) {
  void *tally = NULL;
  void *mirror = NULL;
  SHK_TRY(shk_station_allocate(station, SHK_MEMORY_DEVICE, sizeof(shk_tally_t), &tally, error));
  SHK_TRY(shk_station_allocate(station, SHK_MEMORY_PINNED, sizeof(shk_tally_t), &mirror, error));
  station->tally = tally;
  station->mirror = mirror;
  return station->info.kind == SHK_DEVICE_CUDA ? shk_affinity_open(&station->affinity, error)
                                               : SHK_OK;
}

shk_station_t *shk_station_open(const shk_device_info_t *info, const shk_device_request_t *request,
                                const shk_supervisor_t *supervisor, shk_device_result_t *result) {
  start_result(info->index, SHK_DEVICE_GEMM, result);
  shk_error_t error = {""};
  shk_station_t *station = calloc(1, sizeof(*station));
  if (station == NULL) {
    record_failure(SHK_FAIL_NO_MEMORY(&error), &error, result);
    return NULL;
  }
  *station = (shk_station_t){.info = *info, .request = request, .supervisor = supervisor};
  station->stretch = (double)SHK_DRIVER_START_TIMEOUTS / SHK_SETUP_TIMEOUTS;
  shk_station_await(station, station, true);
  const shk_status_t opened = open_device(station, &error);
  station->stretch = 1;
  const shk_status_t status = opened == SHK_OK ? equip(station, &error) : opened;
  if (status == SHK_OK) {
    return station;
  }
  record_failure(status, &error, result);
  add_serial(station, result);
  if (opened == SHK_ERR_UNAVAILABLE) {
    result->outcome = SHK_DEVICE_BUSY;
  }
  shk_station_close(station);
  return NULL;
}

static void run(shk_station_t *station, shk_device_check_t check, shk_check_fn *function,
                shk_device_result_t *result) {
  start_result(station->info.index, check, result);
  station->result = result;
  station->stretch = 1;
  shk_station_await(station, station, true);
  shk_watch_begin(&station->watch);
  const size_t held = shk_device_allocations(station->device);
  shk_error_t error = {""};
  shk_status_t status = SHK_OK;
  /* Stations that share a process would each be confined to the cores that the last one chose. */
  if (station->affinity != NULL && check != SHK_DEVICE_P2P) {
    status = shk_station_move(station, -1, &error);
  }
  if (status == SHK_OK) {
    status = function(station, &error);
  }
  if (status != SHK_OK) {
    record_failure(status, &error, result);
  }
  if (shk_device_outcome_is_fatal(result->outcome)) {
    result->device = station->awaited->info.index;
    result->figure_count = station->awaited == station ? result->figure_count : 0;
    return;
  }
  shk_station_await(station, station, true);
  (void)shk_device_wait(station->device, NULL);
  shk_device_release_since(station->device, held);
}

static void add_health(shk_station_t *station, shk_device_result_t *result) {
  char fault[SHK_ERROR_SIZE];
  shk_watch_end(&station->watch, &result->health, fault, sizeof(fault));
  if (fault[0] == '\0') {
    return;
  }
  if (result->outcome != SHK_DEVICE_WRONG && !shk_device_outcome_is_fatal(result->outcome)) {
    result->outcome = SHK_DEVICE_UNHEALTHY;
  }
  add_reason(result, fault);
}

void shk_station_run(shk_station_t *station, shk_device_check_t check,
                     shk_station_t *const peers[SHK_MAX_DEVICES], shk_device_result_t *result) {
  station->peers = peers;
  run(station, check, checks[check], result);
  add_health(station->awaited, result);
  add_serial(station->awaited, result);
}

void shk_station_probe(shk_station_t *station, shk_device_result_t *result) {
  run(station, SHK_DEVICE_P2P, shk_probe_p2p, result);
  add_serial(station, result);
}

void shk_station_close(shk_station_t *station) {
  if (station != NULL) {
    shk_device_close(station->device);
    shk_watch_close(&station->watch);
    shk_affinity_close(station->affinity);
    free(station);
  }
}
