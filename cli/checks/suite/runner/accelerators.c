#include "cli/checks/suite/runner/accelerators.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "cli/checks/suite/runner/visible_devices.h"
#include "gpu/node/pci.h"

#define INTEGRATED_GRAPHICS "0000:00:02.0" /* on every Intel processor that has them */

enum { MAX_DEFAULT_COUNT = 8 };

typedef struct {
  uint32_t present;
  uint32_t usable;
  uint32_t model;
  uint64_t numbers[SHK_MAX_ACCELERATORS]; /* of the usable ones */
} device_count_t;

typedef struct {
  const char *root;
  device_count_t compute[SHK_VENDOR_COUNT];
  device_count_t graphics[SHK_VENDOR_COUNT]; /* used only if there is no other accelerator */
  bool is_hidden;                            /* the current device has no device file */
  uint32_t nvidia_files;
} scan_t;

/* A container sees the whole bus, but has device files only for its share. */
static void look_for_render_node(void *context, const char *path, const char *entry) {
  (void)path;
  scan_t *scan = context;
  char name[SHK_PATH_SIZE];
  shk_format(name, sizeof name, "dev/dri/%s", entry);
  if (fnmatch("renderD*", entry, 0) == 0 && shk_sysfs_exists(scan->root, "dev/dri")) {
    scan->is_hidden = !shk_sysfs_exists(scan->root, name);
  }
}

static void count_nvidia_file(void *context, const char *path, const char *entry) {
  (void)path;
  scan_t *scan = context;
  scan->nvidia_files += fnmatch("nvidia[0-9]*", entry, 0) == 0 ? 1 : 0;
}

/* Devices that are passed through belong to guests. */
static bool is_candidate(const shk_pci_device_t *device) {
  return (device->kind == SHK_PCI_ACCELERATOR || device->kind == SHK_PCI_INTEL_GPU ||
          device->kind == SHK_PCI_GRAPHICS_CARD) &&
         strcmp(device->driver, "vfio-pci") != 0 &&
         (device->vendor != SHK_VENDOR_INTEL || strcmp(device->address, INTEGRATED_GRAPHICS) != 0);
}

static void count_device(void *context, const shk_pci_device_t *device) {
  if (!is_candidate(device)) {
    return;
  }
  scan_t *scan = context;
  const shk_vendor_info_t *vendor = shk_vendor_info(device->vendor);
  device_count_t *tally =
      &(device->kind == SHK_PCI_GRAPHICS_CARD ? scan->graphics : scan->compute)[device->vendor];
  if (tally->present++ == 0) {
    tally->model = (vendor->pci_id << 16U) | (uint16_t)device->device_id;
  }
  scan->is_hidden = false;
  if (vendor->has_render_nodes) {
    shk_sysfs_each(device->path, "drm", look_for_render_node, scan);
  }
  if (!scan->is_hidden && tally->usable < SHK_MAX_ACCELERATORS) {
    uint64_t module = 0;
    const bool has_module =
        vendor->variables.keeps_names && shk_sysfs_read_number(device->path, "module_id", &module);
    tally->numbers[tally->usable] = has_module ? module : tally->usable;
    tally->usable++;
  }
}

static void renumber(device_count_t *tally, uint64_t usable) {
  tally->usable = (uint32_t)SHK_MIN(usable, (uint64_t)SHK_MAX_ACCELERATORS);
  for (uint32_t i = 0; i < tally->usable; i++) {
    tally->numbers[i] = i;
  }
}

static void scan_devices(scan_t *scan) {
  shk_pci_each(scan->root, count_device, scan);
  shk_sysfs_each(scan->root, "dev", count_nvidia_file, scan);
  /* A sandbox may show the files and no bus. */
  device_count_t *nvidia = &scan->compute[SHK_VENDOR_NVIDIA];
  if (scan->nvidia_files > 0 && nvidia->present == 0) {
    nvidia->present = scan->nvidia_files;
  }
  if (scan->nvidia_files > 0) {
    renumber(nvidia, SHK_MIN(scan->nvidia_files, nvidia->present));
  }
  uint64_t cores = 0;
  if (shk_sysfs_read_number(scan->root, "sys/devices/virtual/neuron_device/neuron0/core_count",
                            &cores) &&
      cores <= SHK_MAX_ACCELERATORS) {
    renumber(&scan->compute[SHK_VENDOR_NEURON], scan->compute[SHK_VENDOR_NEURON].usable * cores);
  }
}

static uint32_t commonest(const device_count_t *tallies) {
  uint32_t best = 0;
  for (uint32_t vendor = 1; vendor < SHK_VENDOR_COUNT; vendor++) {
    best = tallies[vendor].present > tallies[best].present ? vendor : best;
  }
  return best;
}

void shk_accelerators_find(const char *root, shk_env_t env, shk_accelerators_t *out) {
  *out = (shk_accelerators_t){0};
  scan_t scan = {.root = root};
  scan_devices(&scan);
  const bool computes = scan.compute[commonest(scan.compute)].present > 0;
  const device_count_t *tallies = computes ? scan.compute : scan.graphics;
  const uint32_t vendor = commonest(tallies);
  const device_count_t *tally = &tallies[vendor];
  if (tally->present == 0) {
    return;
  }
  const shk_vendor_info_t *info = shk_vendor_info((shk_vendor_t)vendor);
  (void)shk_copy_text(out->vendor, sizeof out->vendor, info->name);
  (void)shk_copy_text(out->variable, sizeof out->variable, info->variables.variable);
  out->model = tally->model;
  out->present = tally->present;
  out->count = tally->usable;
  for (uint32_t i = 0; i < tally->usable; i++) {
    shk_format(out->names[i], sizeof out->names[i], "%" PRIu64, tally->numbers[i]);
  }
  shk_mask_apply(&info->variables, env, out);
}

void shk_accelerators_set_busy(shk_accelerators_t *accelerators, uint32_t index) {
  char name[SHK_ACCELERATOR_NAME_SIZE];
  memcpy(name, accelerators->names[index], sizeof name);
  accelerators->count--;
  accelerators->busy++;
  for (uint32_t i = index; i < accelerators->count; i++) {
    memcpy(accelerators->names[i], accelerators->names[i + 1], sizeof name);
  }
  memcpy(accelerators->names[accelerators->count], name, sizeof name);
}

uint32_t shk_accelerators_default_count(const shk_accelerators_t *accelerators) {
  uint32_t count = MAX_DEFAULT_COUNT;
  while (count > accelerators->count + accelerators->busy) {
    count /= 2;
  }
  return count;
}

void shk_accelerators_list(const shk_accelerators_t *accelerators, uint32_t first, uint32_t count,
                           char list[SHK_DEVICE_LIST_SIZE]) {
  list[0] = '\0';
  for (uint32_t i = first; i < first + count; i++) {
    shk_format_append(list, SHK_DEVICE_LIST_SIZE, "%s%s", i == first ? "" : ",",
                      accelerators->names[i]);
  }
}

void shk_accelerators_describe(const shk_accelerators_t *accelerators, shk_text_t *out) {
  if (accelerators->present == 0) {
    shk_text_add(out, "no accelerator was found, so no visibility variable is set");
    return;
  }
  shk_text_add(out, "%u %s accelerator%s", accelerators->present, accelerators->vendor,
               shk_plural(accelerators->present));
  const uint32_t ours = accelerators->count + accelerators->busy;
  if (accelerators->masks[0] != '\0') {
    shk_text_add(out, ", %u within %s", ours, accelerators->masks);
  } else if (ours != accelerators->present) {
    shk_text_add(out, ", %u devices to use", ours);
  }
  if (ours == 0) {
    shk_text_add(out, ", so no visibility variable is set");
    return;
  }
  char list[SHK_DEVICE_LIST_SIZE];
  if (accelerators->busy > 0) {
    shk_accelerators_list(accelerators, accelerators->count, accelerators->busy, list);
    shk_text_add(out, "; GPU %s: skipped, busy", list);
  }
  if (shk_accelerators_default_count(accelerators) <= accelerators->count) {
    shk_accelerators_list(accelerators, 0, shk_accelerators_default_count(accelerators), list);
    shk_text_add(out, "; by default a test gets %s=%s", accelerators->variable, list);
  }
}

void shk_accelerators_codec(shk_wire_t *wire, void *message) {
  shk_accelerators_t *accelerators = message;
  shk_wire_text(wire, accelerators->vendor, sizeof accelerators->vendor);
  shk_wire_text(wire, accelerators->variable, sizeof accelerators->variable);
  shk_wire_text(wire, accelerators->masks, sizeof accelerators->masks);
  shk_wire_u32(wire, &accelerators->model);
  shk_wire_u32(wire, &accelerators->present);
  shk_wire_bounded(wire, &accelerators->count, SHK_MAX_ACCELERATORS);
  shk_wire_bounded(wire, &accelerators->busy, SHK_MAX_ACCELERATORS - accelerators->count);
  for (uint32_t i = 0; i < accelerators->count + accelerators->busy; i++) {
    shk_wire_text(wire, accelerators->names[i], sizeof accelerators->names[i]);
  }
}
