/* Managed memory, which the host and the GPU each check and rewrite in turn. Nothing is prefetched,
 * so every page moves by a fault, there and back. */
#include "gpu/checks/buffer.h"
#include "gpu/checks/measure.h"

static shk_words_buffer_t from_host(const void *context) {
  shk_words_buffer_t buffer = *(const shk_words_buffer_t *)context;
  buffer.is_hosts = true;
  return buffer;
}

static void write_on_host(shk_station_t *station, void *context, uint64_t round) {
  /* On some systems the host may not touch managed memory while the GPU has any work. */
  if (shk_device_wait(station->device, NULL) == SHK_OK) {
    shk_words_fill(station, from_host(context), shk_words_random(station, round));
  }
}

static void invert_on_device(shk_station_t *station, void *context, uint64_t round) {
  const shk_words_buffer_t *buffer = context;
  shk_words_invert(station, *buffer, shk_words_random(station, round), false);
}

static void check_on_host(shk_station_t *station, void *context, uint64_t round) {
  shk_words_expect(station, from_host(context),
                   shk_words_inverse(shk_words_random(station, round)));
}

shk_status_t shk_check_uvm(shk_station_t *station, shk_error_t *error) {
  if (!station->info.has_managed_memory) {
    return shk_station_skip(station, "the device has no managed memory");
  }
  shk_words_buffer_t buffer;
  SHK_TRY(shk_words_allocate(station, SHK_MEMORY_MANAGED, shk_station_transfer_bytes(station),
                             &buffer, error));
  const shk_workload_t workload = {
      .prepare = write_on_host,
      .work = invert_on_device,
      .check = check_on_host,
      .context = &buffer,
      .output = buffer.memory,
      .metric = "migration",
      .bytes = buffer.bytes,
      .amount = (double)buffer.bytes,
      .numa_node = -1,
      .is_erratic = true,
      .duration_ns = station->request->duration_ns,
  };
  return shk_measure(station, &workload, error);
}
