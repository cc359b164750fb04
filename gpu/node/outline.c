#include "gpu/node/outline.h"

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
    {SHK_FACT_PHYS_STATE, "", "", 0},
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

/* For each description, the names of the parts of that kind that have it. Virtual functions are
 * only counted, since each node of a kind has others. */
static bool tally(const shk_inventory_t *inventory, shk_part_kind_t kind, json_t *names) {
  bool whole = names != NULL;
  for (uint32_t i = 0; i < inventory->count && whole; i++) {
    const shk_part_t *part = &inventory->parts[i];
    const bool secondary = shk_part_number(part, SHK_FACT_SECONDARY) == 1;
    if (part->kind != kind || (secondary && kind != SHK_PART_PORT)) {
      continue;
    }
    char line[LINE_SIZE] = "";
    describe(part, line);
    shk_format_append(line, LINE_SIZE, "%s", secondary ? ", virtual or detached" : "");
    if (json_object_get(names, line) == NULL) {
      (void)json_object_set_new(names, line, json_array());
    }
    const char *name = kind == SHK_PART_PORT && !secondary ? part->name : "";
    whole = json_array_append_new(json_object_get(names, line), json_string(name)) == 0;
  }
  return whole;
}

/* "2 x Ethernet, ACTIVE (rxe0:1, rxe1:1)" */
static json_t *counted_line(const char *description, const json_t *names) {
  shk_text_t line = {0};
  const size_t count = json_array_size(names);
  shk_text_add(&line, "%zu x %s", count, description);
  for (size_t i = 0; i < count; i++) {
    const char *name = json_string_value(json_array_get(names, i));
    if (name[0] != '\0') {
      shk_text_add(&line, "%s%s%s", i == 0 ? " (" : ", ", name, i + 1 == count ? ")" : "");
    }
  }
  json_t *text = line.failed ? NULL : json_string(shk_text_get(&line));
  shk_text_free(&line);
  return text;
}

static bool add_kind(const shk_inventory_t *inventory, shk_part_kind_t kind, json_t *outline) {
  json_t *names = json_object();
  json_t *lines = json_array();
  bool whole = tally(inventory, kind, names);
  for (void *at = json_object_iter(names); at != NULL && whole;
       at = json_object_iter_next(names, at)) {
    const char *line = json_object_iter_key(at);
    json_t *text =
        kind == SHK_PART_NODE ? json_string(line) : counted_line(line, json_object_iter_value(at));
    whole = json_array_append_new(lines, text) == 0;
  }
  if (whole && json_array_size(lines) > 0) {
    whole = json_object_set(outline, shk_part_kind_text(kind), lines) == 0;
  }
  json_decref(lines);
  json_decref(names);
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
