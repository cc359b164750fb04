#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "gpu/node/pci.h"
#include "gpu/node/readers.h"

enum { WIDEST_LINK = 32 };

/* Virtual devices and ones that have left the bus read 0, 63 or 255. */
static uint64_t read_width(const char *path, const char *name) {
  uint64_t width = 0;
  (void)shk_sysfs_read_number(path, name, &width);
  return width == 0 || width > WIDEST_LINK ? SHK_UNKNOWN : width;
}

static uint64_t read_generation(const char *path, const char *name) {
  char text[32] = "";
  uint64_t generation = SHK_UNKNOWN;
  (void)shk_sysfs_read(path, name, text, sizeof text);
  (void)shk_sysfs_parse_generation(text, &generation);
  return generation;
}

/* Behind a PCIe switch, which some GPUs have built in, the device's own link always has its full
 * width, so the bridges above it are read too. */
static uint64_t narrowest_width(const char *path) {
  uint64_t width = read_width(path, "current_link_width");
  char bridge[PATH_MAX] = "";
  if (width == SHK_UNKNOWN || realpath(path, bridge) == NULL) {
    return width;
  }
  for (char *last = strrchr(bridge, '/'); last != NULL; last = strrchr(bridge, '/')) {
    *last = '\0';
    const uint64_t above = read_width(bridge, "current_link_width");
    if (above < width && above < read_width(bridge, "max_link_width")) {
      width = above;
    }
  }
  return width;
}

static void read_link(const char *path, shk_part_t *part) {
  shk_part_set_number(part, SHK_FACT_PCIE_WIDTH, narrowest_width(path));
  shk_part_set_number(part, SHK_FACT_PCIE_MAX_WIDTH, read_width(path, "max_link_width"));
  shk_part_set_number(part, SHK_FACT_PCIE_GENERATION, read_generation(path, "current_link_speed"));
  shk_part_set_number(part, SHK_FACT_PCIE_MAX_GENERATION, read_generation(path, "max_link_speed"));

  char table[SHK_SYSFS_PAGE] = "";
  uint64_t corrected = SHK_UNKNOWN;
  (void)shk_sysfs_read(path, "aer_dev_correctable", table, sizeof table);
  (void)shk_sysfs_parse_field(table, "TOTAL_ERR_COR", &corrected);
  shk_part_set_number(part, SHK_FACT_PCIE_CORRECTED, corrected);
}

static void read_driver(const char *path, const char *driver, shk_part_t *part) {
  shk_part_set_number(part, SHK_FACT_HAS_DRIVER, driver[0] != '\0');
  shk_part_set_text(part, SHK_FACT_DRIVER, driver);
  shk_part_read(part, SHK_FACT_DRIVER_VERSION, path, "driver/module/version");
  if (strcmp(driver, "amdgpu") == 0) {
    shk_part_read(part, SHK_FACT_MODEL, path, "product_name");
    shk_part_read(part, SHK_FACT_SERIAL, path, "serial_number");
    shk_part_read(part, SHK_FACT_UNIQUE_ID, path, "unique_id");
    shk_part_read(part, SHK_FACT_FIRMWARE, path, "vbios_version");
    shk_part_read(part, SHK_FACT_MEMORY_BYTES, path, "mem_info_vram_total");
  }
}

static void add_device(void *inventory, const shk_pci_device_t *device) {
  static const shk_part_kind_t kinds[] = {
      [SHK_PCI_ACCELERATOR] = SHK_PART_ACCELERATOR,
      [SHK_PCI_NVSWITCH] = SHK_PART_NVSWITCH,
      [SHK_PCI_RDMA_NIC] = SHK_PART_RDMA_NIC,
      [SHK_PCI_OTHER_NIC] = SHK_PART_OTHER_NIC,
  };
  if (device->kind == SHK_PCI_INTEL_GPU || device->kind == SHK_PCI_GRAPHICS_CARD) {
    return;
  }
  shk_part_t *part = shk_inventory_add(inventory, kinds[device->kind], device->address);
  if (part == NULL) {
    return;
  }
  char id[SHK_FACT_TEXT_SIZE];
  shk_format(id, sizeof id, "%04" PRIx64 ":%04" PRIx64, device->vendor_id, device->device_id);
  shk_part_set_text(part, SHK_FACT_PCI_ID, id);
  shk_part_read(part, SHK_FACT_NUMA_NODE, device->path, "numa_node");
  read_link(device->path, part);
  read_driver(device->path, device->driver, part);
}

/* Every real machine has something on its bus; a sandbox shows none of it. */
void shk_probe_pci(const char *root, shk_inventory_t *inventory) {
  if (shk_sysfs_count(root, SHK_PCI_DEVICES) == 0) {
    shk_inventory_set_confined(inventory);
  }
  shk_pci_each(root, add_device, inventory);
}
