#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "gpu/node/readers.h"
#include "gpu/node/sysfs.h"

enum { ANY = 0, WIDEST_LINK = 32 };

/* The first row that fits. A class is its top four hexadecimal digits. */
static const struct {
  uint64_t vendor;
  uint64_t class_code;
  shk_part_kind_t kind;
} families[] = {
    {0x10de, 0x0300, SHK_PART_ACCELERATOR}, /* NVIDIA, with a display */
    {0x10de, 0x0302, SHK_PART_ACCELERATOR}, {0x10de, 0x0680, SHK_PART_NVSWITCH},
    {0x1002, 0x0380, SHK_PART_ACCELERATOR}, /* AMD Instinct, up to MI250 */
    {0x1002, 0x1200, SHK_PART_ACCELERATOR}, {0x1da3, ANY, SHK_PART_ACCELERATOR}, /* Intel Gaudi */
    {0x1d0f, 0x0880, SHK_PART_ACCELERATOR},                                      /* AWS Neuron */
    {ANY, 0x0207, SHK_PART_RDMA_NIC},                                            /* InfiniBand */
    {ANY, 0x0208, SHK_PART_RDMA_NIC},                                            /* Omni-Path */
    {ANY, 0x0200, SHK_PART_OTHER_NIC}, /* unless its driver offers RDMA */
};

static bool offers_rdma(const char *path) {
  return shk_sysfs_exists(path, "infiniband") || shk_sysfs_exists(path, "cxi");
}

static bool classify(const char *path, uint64_t vendor, shk_part_kind_t *kind) {
  uint64_t class_code = 0;
  (void)shk_sysfs_read_number(path, "class", &class_code);
  for (size_t i = 0; i < SHK_COUNT_OF(families); i++) {
    if ((families[i].vendor == ANY || families[i].vendor == vendor) &&
        (families[i].class_code == ANY || families[i].class_code == class_code >> 8U)) {
      const bool rdma = families[i].kind == SHK_PART_OTHER_NIC && offers_rdma(path);
      *kind = rdma ? SHK_PART_RDMA_NIC : families[i].kind;
      return true;
    }
  }
  /* A ConnectX-3, for one, has the class of "other network controllers". */
  *kind = SHK_PART_RDMA_NIC;
  return offers_rdma(path);
}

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

static void read_driver(const char *path, shk_part_t *part) {
  char driver[SHK_FACT_TEXT_SIZE] = "";
  shk_part_set_number(part, SHK_FACT_HAS_DRIVER,
                      shk_sysfs_read_link(path, "driver", driver, sizeof driver));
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

/* Virtual functions are left out: a host makes as many as its guests ask for. */
static void add_device(void *context, const char *path, const char *address) {
  uint64_t vendor = 0;
  uint64_t device = 0;
  shk_part_kind_t kind = SHK_PART_OTHER_NIC;
  if (!shk_sysfs_read_number(path, "vendor", &vendor) || !classify(path, vendor, &kind) ||
      shk_sysfs_exists(path, "physfn")) {
    return;
  }
  shk_part_t *part = shk_inventory_add(context, kind, address);
  if (part == NULL) {
    return;
  }
  char id[SHK_FACT_TEXT_SIZE];
  (void)shk_sysfs_read_number(path, "device", &device);
  shk_format(id, sizeof id, "%04" PRIx64 ":%04" PRIx64, vendor, device);
  shk_part_set_text(part, SHK_FACT_PCI_ID, id);
  shk_part_read(part, SHK_FACT_NUMA_NODE, path, "numa_node");
  read_link(path, part);
  read_driver(path, part);
}

/* Every real machine has something on its bus; a sandbox shows none of it. */
void shk_probe_pci(const char *root, shk_inventory_t *inventory) {
  static const char *const devices = "sys/bus/pci/devices";
  if (shk_sysfs_count(root, devices) == 0) {
    shk_inventory_set_confined(inventory);
  }
  shk_sysfs_each(root, devices, add_device, inventory);
}
