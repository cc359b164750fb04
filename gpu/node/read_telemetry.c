#include <stdlib.h>

#include "core/base/text.h"
#include "gpu/node/probe.h"
#include "gpu/node/readers.h"
#include "gpu/telemetry/telemetry.h"
#include "gpu/telemetry/throttle.h"

static void set_identity(shk_part_t *gpu, const shk_telemetry_identity_t *identity) {
  shk_part_set_text(gpu, SHK_FACT_MODEL, identity->name);
  shk_part_set_text(gpu, SHK_FACT_SERIAL, identity->serial);
  shk_part_set_text(gpu, SHK_FACT_UNIQUE_ID, identity->uuid);
  shk_part_set_text(gpu, SHK_FACT_FIRMWARE, identity->vbios);
  shk_part_set_text(gpu, SHK_FACT_DRIVER_VERSION, identity->driver);
}

/* The kernel's figures for the link come first: it also sees the bridges above. */
static void set_link(shk_part_t *gpu, const shk_telemetry_health_t *health) {
  const uint64_t width = shk_part_number(gpu, SHK_FACT_PCIE_WIDTH);
  if (health->pcie_width != 0 && health->pcie_width < width) {
    shk_part_set_number(gpu, SHK_FACT_PCIE_WIDTH, health->pcie_width);
  }
  if (width == SHK_UNKNOWN) {
    shk_part_set_number(gpu, SHK_FACT_PCIE_MAX_WIDTH, health->pcie_max_width);
    shk_part_set_number(gpu, SHK_FACT_PCIE_GENERATION, health->pcie_generation);
    shk_part_set_number(gpu, SHK_FACT_PCIE_MAX_GENERATION, health->pcie_max_generation);
  }
  shk_part_set_number(gpu, SHK_FACT_PCIE_REPLAYS, health->pcie_replays);
}

static void set_health(shk_part_t *gpu, const shk_telemetry_health_t *health) {
  shk_part_set_number(gpu, SHK_FACT_MEMORY_BYTES, health->memory_bytes);
  shk_part_set_number(gpu, SHK_FACT_TEMPERATURE_C, health->temperature_c);
  shk_part_set_number(gpu, SHK_FACT_PROCESSES, health->processes);
  shk_part_set_number(gpu, SHK_FACT_ECC_ENABLED, health->ecc_enabled);
  shk_part_set_number(gpu, SHK_FACT_ECC_CORRECTED, health->ecc_corrected);
  shk_part_set_number(gpu, SHK_FACT_ECC_UNCORRECTED, health->ecc_uncorrected);
  shk_part_set_number(gpu, SHK_FACT_REMAPPED_ROWS, health->remapped_rows);
  shk_part_set_number(gpu, SHK_FACT_REMAP_PENDING, health->remap_pending);
  shk_part_set_number(gpu, SHK_FACT_REMAP_FAILED, health->remap_failed);
  shk_part_set_number(gpu, SHK_FACT_NVLINKS, health->nvlinks);
  shk_part_set_number(gpu, SHK_FACT_NVLINK_ERRORS, health->nvlink_errors);
  shk_part_set_number(gpu, SHK_FACT_MIG_ENABLED, health->mig_enabled);
  if (health->mig_enabled != 1) {
    shk_part_set_number(gpu, SHK_FACT_NVLINKS_UP, health->nvlinks_up);
  }
  if (health->power_limit_mw != SHK_TELEMETRY_UNKNOWN) {
    shk_part_set_number(gpu, SHK_FACT_POWER_LIMIT_W, health->power_limit_mw / 1000);
  }
  if (health->throttle_reasons != SHK_TELEMETRY_UNKNOWN) {
    shk_part_set_number(gpu, SHK_FACT_HARDWARE_SLOWDOWN,
                        shk_throttle_is_hardware(health->throttle_reasons));
  }
  set_link(gpu, health);
}

static void read_gpu(const char *root, shk_telemetry_t *telemetry, shk_part_t *gpu) {
  shk_error_t error = {0};
  shk_telemetry_identity_t identity = {0};
  shk_telemetry_health_t health = {0};
  shk_status_t status = shk_telemetry_identify(telemetry, gpu->name, &identity, &error);
  if (status == SHK_OK) {
    set_identity(gpu, &identity);
    status = shk_telemetry_sample(telemetry, gpu->name, &health, &error);
    set_health(gpu, &health);
  }
  /* If we may open a GPU that the library does not offer, the driver could not start it. */
  if (status == SHK_ERR_SYSTEM ||
      (status != SHK_OK && shk_telemetry_is_granted(telemetry, root, gpu->name))) {
    shk_part_set_text(gpu, SHK_FACT_PROBLEM, error.text);
  }
}

static bool is_made_by(const shk_part_t *part, shk_vendor_t vendor) {
  return part->kind == SHK_PART_ACCELERATOR &&
         shk_vendor_find(strtoul(shk_part_text(part, SHK_FACT_PCI_ID), NULL, 16)) == vendor;
}

/* For sandboxes and virtual machines that show no PCI devices. The library lists only the GPUs that
 * this process was given. */
static void add_listed(const char *root, shk_telemetry_t *telemetry, shk_inventory_t *inventory) {
  shk_telemetry_list_t list = {0};
  shk_error_t error = {0};
  if (shk_telemetry_list(telemetry, &list, &error) != SHK_OK) {
    shk_inventory_set_telemetry_failure(inventory, error.text);
  }
  if (list.count > 0) {
    shk_inventory_set_confined(inventory);
  }
  for (uint32_t i = 0; i < list.count; i++) {
    const bool lost = list.bus_ids[i][0] == '\0';
    char name[SHK_PART_NAME_SIZE];
    shk_format(name, sizeof name, "number %u", i);
    shk_part_t *gpu =
        shk_inventory_add(inventory, SHK_PART_ACCELERATOR, lost ? name : list.bus_ids[i]);
    if (gpu != NULL && lost) {
      shk_part_set_text(gpu, SHK_FACT_PROBLEM, list.reason.text);
    } else if (gpu != NULL) {
      read_gpu(root, telemetry, gpu);
    }
  }
}

static void set_outcome(shk_inventory_t *inventory, uint64_t works, const char *reason) {
  shk_part_t *node = shk_inventory_find(inventory, SHK_PART_NODE, "");
  if (node != NULL) {
    shk_part_set_number(node, SHK_FACT_NVML_WORKS, works);
    shk_part_set_text(node, SHK_FACT_PROBLEM, reason);
  }
}

void shk_inventory_set_telemetry_failure(shk_inventory_t *inventory, const char *reason) {
  set_outcome(inventory, 0, reason);
}

static void probe_vendor(const char *root, shk_vendor_t vendor, shk_inventory_t *inventory) {
  bool on_pci = false;
  for (uint32_t i = 0; i < inventory->count; i++) {
    on_pci = on_pci || is_made_by(&inventory->parts[i], vendor);
  }
  shk_telemetry_t *telemetry = NULL;
  shk_error_t error = {0};
  const shk_status_t status = shk_telemetry_open(vendor, &telemetry, &error);
  if (status != SHK_OK) {
    if (on_pci) { /* else it is only a library that an image shared with GPU nodes left here */
      set_outcome(inventory, status == SHK_ERR_SYSTEM ? 0 : SHK_UNKNOWN, error.text);
    }
    return;
  }
  set_outcome(inventory, 1, "");
  for (uint32_t i = 0; i < inventory->count; i++) {
    if (is_made_by(&inventory->parts[i], vendor)) {
      read_gpu(root, telemetry, &inventory->parts[i]);
    }
  }
  if (!on_pci) {
    add_listed(root, telemetry, inventory);
  }
  shk_telemetry_close(telemetry);
}

void shk_inventory_probe_telemetry(const char *root, shk_inventory_t *inventory) {
  for (int vendor = 0; vendor < SHK_VENDOR_COUNT; vendor++) {
    if (shk_telemetry_supports((shk_vendor_t)vendor)) {
      probe_vendor(root, (shk_vendor_t)vendor, inventory);
    }
  }
}
