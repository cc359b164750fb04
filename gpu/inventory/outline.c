#include "gpu/inventory/outline.h"

#include <inttypes.h>

#include "core/base/text.h"

#define GIB (UINT64_C(1) << 30U)

enum { LINE_SIZE = 1024 };

static const struct {
  shk_fact_t fact;
  const char *before;
  const char *after;
  uint64_t unit; /* of a number */
} phrases[] = {
    {SHK_FACT_MODEL, "", "", 0},
    {SHK_FACT_PCI_ID, "", "", 0},
    {SHK_FACT_CPU_MODEL, "", "", 0},
    {SHK_FACT_SOCKETS, "sockets ", "", 1},
    {SHK_FACT_CORES, "cores ", "", 1},
    {SHK_FACT_THREADS, "threads ", "", 1},
    {SHK_FACT_NUMA_NODES, "NUMA nodes ", "", 1},
    {SHK_FACT_MEMORY_BYTES, "", " GiB", GIB},
    {SHK_FACT_KERNEL, "kernel ", "", 0},
    {SHK_FACT_LINK_LAYER, "", "", 0},
    {SHK_FACT_STATE, "", "", 0},
    {SHK_FACT_RATE_MBPS, "", " Mb/s", 1},
    {SHK_FACT_MTU, "MTU ", "", 1},
    {SHK_FACT_PCIE_WIDTH, "PCIe x", "", 1},
    {SHK_FACT_NVLINKS_UP, "NVLinks ", "", 1},
    {SHK_FACT_POWER_LIMIT_W, "", " W", 1},
    {SHK_FACT_DRIVER, "", "", 0},
    {SHK_FACT_DRIVER_VERSION, "driver ", "", 0},
    {SHK_FACT_FIRMWARE, "firmware ", "", 0},
};

static void describe(const shk_part_t *part, char line[LINE_SIZE]) {
  for (size_t i = 0; i < SHK_COUNT_OF(phrases); i++) {
    const shk_fact_t fact = phrases[i].fact;
    const uint64_t number = shk_part_number(part, fact);
    const uint64_t unit = phrases[i].unit;
    if (!shk_part_knows(part, fact) || number == 0) {
      continue;
    }
    shk_format_append(line, LINE_SIZE, "%s%s%s", line[0] == '\0' ? "" : ", ", phrases[i].before,
                      shk_part_text(part, fact));
    if (unit != 0) {
      shk_format_append(line, LINE_SIZE, "%" PRIu64 "%s", (number + (unit / 2)) / unit,
                        phrases[i].after);
    }
  }
  if (line[0] == '\0') {
    shk_format(line, LINE_SIZE, "unknown");
  }
}

/* How many parts of that kind have each description. */
static bool tally(const shk_inventory_t *inventory, shk_part_kind_t kind, json_t *counts) {
  bool whole = counts != NULL;
  for (uint32_t i = 0; i < inventory->count && whole; i++) {
    const shk_part_t *part = &inventory->parts[i];
    if (part->kind == kind && shk_part_number(part, SHK_FACT_SECONDARY) != 1) {
      char line[LINE_SIZE] = "";
      describe(part, line);
      const json_int_t count = json_integer_value(json_object_get(counts, line));
      whole = json_object_set_new(counts, line, json_integer(count + 1)) == 0;
    }
  }
  return whole;
}

static bool add_kind(const shk_inventory_t *inventory, shk_part_kind_t kind, json_t *outline) {
  json_t *counts = json_object();
  json_t *lines = json_array();
  bool whole = tally(inventory, kind, counts);
  for (void *at = json_object_iter(counts); at != NULL && whole;
       at = json_object_iter_next(counts, at)) {
    const char *line = json_object_iter_key(at);
    const int count = (int)json_integer_value(json_object_iter_value(at));
    json_t *text = kind == SHK_PART_NODE ? json_string(line) : json_sprintf("%d x %s", count, line);
    whole = json_array_append_new(lines, text) == 0;
  }
  if (whole && json_array_size(lines) > 0) {
    whole = json_object_set(outline, shk_part_kind_text(kind), lines) == 0;
  }
  json_decref(lines);
  json_decref(counts);
  return whole;
}

json_t *shk_inventory_outline(const shk_inventory_t *inventory) {
  json_t *outline = json_object();
  for (int kind = 0; kind < SHK_PART_KIND_COUNT; kind++) {
    if (!add_kind(inventory, (shk_part_kind_t)kind, outline)) {
      json_decref(outline);
      return NULL;
    }
  }
  return outline;
}
