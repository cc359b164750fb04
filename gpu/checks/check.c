#include "gpu/checks/check.h"

#include "core/base/text.h"

#define MIB (UINT64_C(1) << 20U)
#define LONGEST_WAIT_NS (30 * 24 * 3600e9)

static uint64_t whole_vectors(uint64_t bytes) {
  return SHK_MAX(bytes / SHK_VECTOR_BYTES, 1) * SHK_VECTOR_BYTES;
}

shk_status_t shk_station_skip(shk_station_t *station, const char *reason) {
  station->result->outcome = SHK_DEVICE_SKIPPED;
  shk_format(station->result->reason, sizeof(station->result->reason), "%s", reason);
  return SHK_OK;
}

void shk_station_await(shk_station_t *station, shk_station_t *awaited, bool is_setting_up) {
  station->awaited = awaited;
  const double timeouts = SHK_MAX(station->stretch, 1) * (is_setting_up ? SHK_SETUP_TIMEOUTS : 1);
  const double wanted_ns = timeouts * (double)station->request->timeout_ns;
  const int64_t allowed_ns = (int64_t)SHK_MIN(wanted_ns, LONGEST_WAIT_NS);
  if (awaited->device != NULL) {
    shk_device_set_timeout(awaited->device, allowed_ns);
  }
  station->supervisor->progress(station->supervisor->context, awaited->info.index, allowed_ns);
}

shk_status_t shk_station_allocate(shk_station_t *station, shk_device_memory_t kind, uint64_t bytes,
                                  void **out, shk_error_t *error) {
  shk_station_await(station, station, true);
  return shk_device_allocate(station->device, kind, bytes, out, error);
}

shk_status_t shk_station_spare_bytes(shk_station_t *station, uint64_t *bytes, shk_error_t *error) {
  if (station->request->memory_bytes != 0) {
    *bytes = whole_vectors(station->request->memory_bytes);
    return SHK_OK;
  }
  uint64_t free_bytes = 0;
  SHK_TRY(shk_device_free_bytes(station->device, &free_bytes, error));
  if (station->request->memory_percent != 0) {
    *bytes = whole_vectors(free_bytes / 100 * station->request->memory_percent);
    return SHK_OK;
  }
  /* A host's memory is shared with everything else that runs there, and is slower to go through. */
  const uint64_t of_host = SHK_MIN(free_bytes / 2, 256 * MIB * station->info.processors);
  *bytes = whole_vectors(station->info.kind == SHK_DEVICE_CPU ? of_host : free_bytes / 10 * 9);
  return SHK_OK;
}

uint64_t shk_station_transfer_bytes(const shk_station_t *station) {
  const uint64_t asked = station->request->transfer_bytes;
  return whole_vectors(asked != 0 ? asked : SHK_MIN(128 * MIB, station->info.memory_bytes / 32));
}

uint32_t shk_station_numa_nodes(const shk_station_t *station, int32_t ids[SHK_MAX_VISITED_NODES]) {
  shk_numa_node_t nodes[SHK_MAX_NUMA_NODES];
  const uint32_t count = shk_affinity_numa_nodes(station->affinity, nodes);
  const uint32_t visited = SHK_MIN(count, (uint32_t)SHK_MAX_VISITED_NODES);
  for (uint32_t i = 0; i < visited; i++) {
    ids[i] = nodes[i * count / visited].id;
  }
  return visited;
}

shk_status_t shk_station_move(shk_station_t *station, int32_t numa_node, shk_error_t *error) {
  const shk_pin_t pin = {.pci = station->info.bus_id, .numa = numa_node};
  return shk_affinity_pin(station->affinity, &pin, error);
}
