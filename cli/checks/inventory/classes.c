#include "cli/checks/inventory/classes.h"

#include <stdlib.h>

#include "core/base/array.h"
#include "gpu/node/json.h"
#include "gpu/node/outline.h"

enum { MOST_CLASSES_SHOWN = 20 };

typedef struct {
  json_t *outline;
  uint32_t *nodes;
  uint32_t count;
  size_t capacity;
} class_t;

typedef struct {
  class_t *classes; /* with room for one a node */
  uint32_t count;
  uint32_t nodes;
  uint32_t accelerators;
  uint32_t active_ports;
} sorting_t;

/* Takes over the outline. */
static bool join_class(sorting_t *sorting, uint32_t node, json_t *outline) {
  uint32_t index = 0;
  while (index < sorting->count && !json_equal(sorting->classes[index].outline, outline)) {
    index++;
  }
  class_t *like = &sorting->classes[index];
  if (index == sorting->count) {
    like->outline = outline;
    sorting->count++;
  } else {
    json_decref(outline);
  }
  uint32_t *nodes =
      shk_array_reserve(like->nodes, &like->capacity, (size_t)like->count + 1, sizeof *nodes);
  if (nodes != NULL) {
    like->nodes = nodes;
    nodes[like->count++] = node;
  }
  return nodes != NULL && like->outline != NULL;
}

static void count_parts(sorting_t *sorting, const shk_inventory_t *inventory) {
  sorting->nodes++;
  for (uint32_t i = 0; i < inventory->count; i++) {
    const shk_part_t *part = &inventory->parts[i];
    const bool active = shk_part_number(part, SHK_FACT_RATE_MBPS) != 0 &&
                        shk_part_number(part, SHK_FACT_SECONDARY) != 1;
    sorting->accelerators += part->kind == SHK_PART_ACCELERATOR ? 1 : 0;
    sorting->active_ports += part->kind == SHK_PART_PORT && active ? 1 : 0;
  }
}

static int largest_first(const void *left, const void *right) {
  const class_t *a = left;
  const class_t *b = right;
  if (a->count != b->count) {
    return a->count > b->count ? -1 : 1;
  }
  return (a->nodes[0] > b->nodes[0]) - (a->nodes[0] < b->nodes[0]);
}

static bool sort_nodes(const shk_inventories_t *inventories, sorting_t *sorting) {
  bool whole = true;
  for (uint32_t node = 0; node < inventories->count && whole; node++) {
    shk_inventory_t inventory = {0};
    if (shk_inventories_get(inventories, node, &inventory)) {
      count_parts(sorting, &inventory);
      whole = join_class(sorting, node, shk_inventory_outline(&inventory));
    }
    shk_inventory_free(&inventory);
  }
  if (whole) {
    qsort(sorting->classes, sorting->count, sizeof *sorting->classes, largest_first);
  }
  return whole;
}

static json_t *class_to_json(const shk_run_t *run, const shk_inventories_t *inventories,
                             const class_t *like) {
  shk_text_t nodes = {0};
  shk_result_list_hosts(&run->result, like->nodes, like->count, false, &nodes);
  shk_inventory_t example = {0};
  (void)shk_inventories_get(inventories, like->nodes[0], &example);
  /* clang-format off */
  json_t *row = json_pack("{s:o, s:I, s:O, s:o, s:o}",
      "nodes", shk_json_text(shk_text_get(&nodes)),
      "count", (json_int_t)like->count,
      "outline", like->outline,
      "example_node", shk_json_text(shk_inventories_node_name(run, like->nodes[0])),
      "example", shk_inventory_to_json(&example));
  /* clang-format on */
  shk_inventory_free(&example);
  shk_text_free(&nodes);
  return row;
}

/* Only where it differs from `usual`, which may be NULL. */
static void show_class(shk_result_t *result, const class_t *like, const json_t *usual) {
  shk_text_t *out = &result->tables;
  shk_result_list_hosts(result, like->nodes, like->count, true, out);
  shk_text_add(out, "%s\n", usual == NULL ? "" : ", like the first but for");
  for (int kind = 0; kind < SHK_PART_KIND_COUNT; kind++) {
    const char *title = shk_part_kind_text((shk_part_kind_t)kind);
    const json_t *lines = json_object_get(like->outline, title);
    const json_t *usual_lines = json_object_get(usual, title);
    if (lines == NULL && usual_lines != NULL) {
      shk_text_add(out, "  %-11s none\n", title);
    }
    for (size_t i = 0; i < json_array_size(lines) && !json_equal(lines, usual_lines); i++) {
      shk_text_add(out, "  %-11s %s\n", i == 0 ? title : "",
                   json_string_value(json_array_get(lines, i)));
    }
  }
  shk_text_add(out, "\n");
}

static void show_classes(shk_result_t *result, const sorting_t *sorting) {
  for (uint32_t i = 0; i < sorting->count && i < MOST_CLASSES_SHOWN; i++) {
    show_class(result, &sorting->classes[i], i == 0 ? NULL : sorting->classes[0].outline);
  }
  if (sorting->count > MOST_CLASSES_SHOWN) {
    shk_text_add(&result->tables, "and %u more kinds of node; --json lists them all\n\n",
                 sorting->count - MOST_CLASSES_SHOWN);
  }
}

static void summarise(const sorting_t *sorting, shk_check_t *check) {
  shk_format(check->summary, sizeof check->summary, "%u node%s, %u GPU%s", sorting->nodes,
             shk_plural(sorting->nodes), sorting->accelerators, shk_plural(sorting->accelerators));
  if (sorting->active_ports > 0) {
    shk_format_append(check->summary, sizeof check->summary, ", %u RDMA port%s up",
                      sorting->active_ports, shk_plural(sorting->active_ports));
  }
}

shk_status_t shk_inventories_describe(shk_run_t *run, const shk_inventories_t *inventories,
                                      bool table, shk_check_t *check, shk_error_t *error) {
  sorting_t sorting = {.classes = calloc((size_t)inventories->count + 1, sizeof(class_t))};
  if (sorting.classes == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  const bool whole = sort_nodes(inventories, &sorting);
  summarise(&sorting, check);
  if (whole && table) {
    show_classes(&run->result, &sorting);
  }
  for (uint32_t i = 0; i < sorting.count; i++) {
    if (whole) {
      shk_result_add_row(&run->result, "inventory",
                         class_to_json(run, inventories, &sorting.classes[i]));
    }
    json_decref(sorting.classes[i].outline);
    free(sorting.classes[i].nodes);
  }
  free(sorting.classes);
  return whole ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}
