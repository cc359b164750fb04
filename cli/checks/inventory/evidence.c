#include "cli/checks/inventory/evidence.h"

#include <string.h>

bool shk_evidence_mentions(const shk_finding_t *finding, const char *identity) {
  if (identity[0] == '\0') {
    return false;
  }
  for (void *at = json_object_iter(finding->evidence); at != NULL;
       at = json_object_iter_next(finding->evidence, at)) {
    const char *text = json_string_value(json_object_iter_value(at));
    if (text != NULL && strcmp(text, identity) == 0) {
      return true;
    }
  }
  return strstr(finding->message, identity) != NULL;
}

const char *shk_evidence_nic(const shk_finding_t *finding) {
  const json_t *first = json_array_get(json_object_get(finding->evidence, "parts"), 0);
  const char *address =
      json_string_value(json_object_get(first, shk_fact_info(SHK_FACT_PCI_ADDRESS)->name));
  return address == NULL ? "" : address;
}

void shk_evidence_rail(shk_part_kind_t kind, const char *name, char *rail, size_t size) {
  const bool is_rail = kind == SHK_PART_PORT || kind == SHK_PART_INTERFACE;
  shk_format(rail, size, "%.*s", is_rail ? (int)strcspn(name, ":") : 0, name);
}

/* Never by a GPU's number, which a visibility mask changes. */
static bool is_about(const shk_finding_t *finding, const shk_part_t *part) {
  if (part->kind == SHK_PART_ACCELERATOR) {
    return finding->has_device &&
           (shk_evidence_mentions(finding, part->name) ||
            shk_evidence_mentions(finding, shk_part_text(part, SHK_FACT_UNIQUE_ID)));
  }
  char rail[sizeof finding->rail];
  shk_evidence_rail(part->kind, part->name, rail, sizeof rail);
  return rail[0] != '\0' &&
         (strcmp(rail, finding->rail) == 0 || strcmp(part->name, finding->rail) == 0);
}

/* Of a NIC's two ports, one may be a spare that is down. */
const shk_part_t *shk_evidence_find_part(const shk_finding_t *finding,
                                         const shk_inventory_t *inventory) {
  const shk_part_t *found = NULL;
  for (uint32_t i = 0; i < inventory->count; i++) {
    const shk_part_t *part = &inventory->parts[i];
    if (is_about(finding, part) &&
        (found == NULL || shk_part_number(found, SHK_FACT_RATE_MBPS) == 0)) {
      found = part;
    }
  }
  return found;
}

/* For want of memory the finding stands without it. */
static void add_row(shk_finding_t *finding, const char *list, json_t *row) {
  if (finding->evidence == NULL) {
    finding->evidence = json_object();
  }
  if (json_object_get(finding->evidence, list) == NULL) {
    (void)json_object_set_new(finding->evidence, list, json_array());
  }
  (void)json_array_append_new(json_object_get(finding->evidence, list), row);
}

static void add_part(shk_finding_t *finding, const char *node, const shk_part_t *part) {
  static const shk_fact_t facts[] = {SHK_FACT_PCI_ADDRESS, SHK_FACT_MODEL,
                                     SHK_FACT_SERIAL,      SHK_FACT_UNIQUE_ID,
                                     SHK_FACT_FIRMWARE,    SHK_FACT_DRIVER_VERSION};
  json_t *row =
      json_pack("{s:o, s:s, s:s*}", "node", shk_json_text(node), "kind",
                shk_part_kind_text(part->kind), "name", part->name[0] == '\0' ? NULL : part->name);
  for (size_t i = 0; i < SHK_COUNT_OF(facts); i++) {
    if (shk_part_knows(part, facts[i])) {
      (void)json_object_set_new(row, shk_fact_info(facts[i])->name,
                                json_string(shk_part_text(part, facts[i])));
    }
  }
  add_row(finding, "parts", row);
}

void shk_evidence_add_identity(shk_finding_t *finding, const char *node,
                               const shk_inventory_t *inventory, const shk_part_t *part) {
  const shk_part_t *machine = shk_inventory_find(inventory, SHK_PART_NODE, "");
  if (part != NULL && part != machine) {
    add_part(finding, node, part);
  }
  if (machine != NULL) {
    add_part(finding, node, machine);
  }
}

void shk_evidence_add_rise(shk_finding_t *finding, const char *node,
                           const shk_counter_increase_t *rise) {
  add_row(finding, "counters",
          json_pack("{s:o, s:s, s:s, s:I, s:b}", "node", shk_json_text(node), "part",
                    rise->part->name, "counter", shk_fact_info(rise->counter)->name, "rise",
                    (json_int_t)rise->rise, "at_least", (int)rise->at_least));
}
