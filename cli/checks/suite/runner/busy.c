#include "cli/checks/suite/runner/busy.h"

#include <string.h>

#include "core/base/clock.h"

/* A suite's --timeout is for its tests. The driver gets SHK_DRIVER_START_TIMEOUTS times this. */
#define TIMEOUT_NS (2500 * SHK_MILLISECOND)

static uint64_t processes_on(const shk_part_t *part) {
  return part != NULL && shk_part_knows(part, SHK_FACT_PROCESSES)
             ? shk_part_number(part, SHK_FACT_PROCESSES)
             : 0;
}

static bool has_processes(const shk_inventory_t *inventory) {
  bool found = false;
  for (uint32_t i = 0; i < inventory->count && !found; i++) {
    found = processes_on(&inventory->parts[i]) > 0;
  }
  return found;
}

/* The MPS server always holds a context, so it does not count. Under MIG, NVML counts the processes
 * of all the GPU's instances, so the count says nothing of ours. */
static bool is_busy(const shk_inventory_t *inventory, const shk_device_info_t *gpu) {
  const shk_part_t *part = shk_inventory_find(inventory, SHK_PART_ACCELERATOR, gpu->bus_id);
  return !gpu->is_mig_instance && processes_on(part) > (gpu->is_behind_mps ? 1U : 0U);
}

/* Only the driver knows which GPU an entry of the mask means, as its order need not be the bus's.
 */
static shk_status_t set_aside(const shk_runner_t *runner, shk_device_kind_t kind,
                              const shk_inventory_t *inventory, shk_accelerators_t *accelerators,
                              shk_error_t *error) {
  shk_device_list_t list = {0};
  SHK_TRY(shk_runner_list(runner, kind, TIMEOUT_NS, &list, error));
  for (uint32_t i = SHK_MIN(list.count, accelerators->count); i > 0; i--) {
    if (is_busy(inventory, &list.devices[i - 1])) {
      shk_accelerators_set_busy(accelerators, i - 1);
    }
  }
  return SHK_OK;
}

/* NULL if no back end drives that vendor's accelerators. */
static const shk_device_traits_t *find_backend(const char *vendor) {
  for (int kind = 0; kind < SHK_DEVICE_KIND_COUNT; kind++) {
    const shk_device_traits_t *traits = shk_device_traits((shk_device_kind_t)kind);
    if (traits->is_gpu && strcmp(shk_vendor_info(traits->vendor)->name, vendor) == 0) {
      return traits;
    }
  }
  return NULL;
}

shk_status_t shk_accelerators_find_busy(const shk_runner_t *runner, const char *root,
                                        shk_accelerators_t *accelerators, shk_error_t *error) {
  const shk_device_traits_t *backend = find_backend(accelerators->vendor);
  if (accelerators->count == 0 || backend == NULL) {
    return SHK_OK;
  }
  shk_inventory_t inventory = {0};
  shk_status_t status = shk_runner_inspect(runner, root, TIMEOUT_NS, &inventory, error);
  if (status == SHK_OK && has_processes(&inventory)) {
    status = set_aside(runner, backend->kind, &inventory, accelerators, error);
  }
  shk_inventory_free(&inventory);
  return status;
}
