#include "cli/checks/inventory/evidence.h"

#include <string.h>

bool shk_evidence_mentions(const shk_finding_t *finding, const char *identity) {
  if (identity[0] == '\0') {
    return false;
  }
  SHK_EACH (member, finding->evidence) {
    if (strcmp(shk_value_as_text(member), identity) == 0) {
      return true;
    }
  }
  return strstr(finding->message, identity) != NULL;
}

const char *shk_evidence_nic(const shk_finding_t *finding) {
  const shk_value_t *first = shk_value_at(shk_value_find(&finding->evidence, "parts"), 0);
  return shk_value_find_text(first, shk_fact_info(SHK_FACT_PCI_ADDRESS)->name);
}

/* Two ports of one card have the same PCI address, and are different parts. */
bool shk_evidence_has_part(const shk_finding_t *finding, const char *node, const shk_part_t *part) {
  const char *address = shk_part_text(part, SHK_FACT_PCI_ADDRESS);
  const shk_value_t *rows = shk_value_find(&finding->evidence, "parts");
  for (size_t i = 0; i < rows->count; i++) {
    const shk_value_t *row = shk_value_at(rows, i);
    const char *row_address = shk_value_find_text(row, shk_fact_info(SHK_FACT_PCI_ADDRESS)->name);
    const bool is_same =
        strcmp(shk_value_find_text(row, "kind"), shk_part_kind_text(part->kind)) == 0
            ? strcmp(shk_value_find_text(row, "name"), part->name) == 0
            : address[0] != '\0' && strcmp(row_address, address) == 0;
    if (is_same && strcmp(shk_value_find_text(row, "node"), node) == 0) {
      return true;
    }
  }
  return false;
}

void shk_evidence_rail(shk_part_kind_t kind, const char *name, char *rail, size_t size) {
  const bool is_rail = kind == SHK_PART_PORT || kind == SHK_PART_INTERFACE;
  shk_format(rail, size, "%.*s", is_rail ? (int)strcspn(name, ":") : 0, name);
}

bool shk_evidence_is_rail(const shk_part_t *part, const char *name) {
  char rail[SHK_PART_NAME_SIZE];
  shk_evidence_rail(part->kind, part->name, rail, sizeof rail);
  return rail[0] != '\0' && (strcmp(rail, name) == 0 || strcmp(part->name, name) == 0);
}

/* A GPU is never matched by its number, which a visibility mask changes. */
static bool is_about(const shk_finding_t *finding, const shk_part_t *part) {
  if (part->kind == SHK_PART_ACCELERATOR) {
    return finding->has_device &&
           (shk_evidence_mentions(finding, part->name) ||
            shk_evidence_mentions(finding, shk_part_text(part, SHK_FACT_UNIQUE_ID)));
  }
  return shk_evidence_is_rail(part, finding->rail);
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

static void add_row(shk_pool_t *pool, shk_finding_t *finding, const char *key, shk_value_t row) {
  shk_value_t list = *shk_value_find(&finding->evidence, key);
  list.kind = SHK_VALUE_LIST;
  shk_value_append(pool, &list, row);
  SHK_PUT(pool, &finding->evidence, shk_value_named(key, list));
}

static void add_part(shk_pool_t *pool, shk_finding_t *finding, const char *node,
                     const shk_part_t *part) {
  static const shk_fact_t facts[] = {SHK_FACT_PCI_ADDRESS, SHK_FACT_MODEL,
                                     SHK_FACT_SERIAL,      SHK_FACT_UNIQUE_ID,
                                     SHK_FACT_FIRMWARE,    SHK_FACT_DRIVER_VERSION};
  shk_value_t row = SHK_OBJECT(pool, NULL, shk_value_text("node", node),
                               shk_value_text("kind", shk_part_kind_text(part->kind)),
                               shk_value_text_if_any("name", part->name));
  for (size_t i = 0; i < SHK_COUNT_OF(facts); i++) {
    if (shk_part_knows(part, facts[i])) {
      SHK_PUT(pool, &row,
              shk_value_text(shk_fact_info(facts[i])->name, shk_part_text(part, facts[i])));
    }
  }
  add_row(pool, finding, "parts", row);
}

void shk_evidence_add_identity(shk_pool_t *pool, shk_finding_t *finding, const char *node,
                               const shk_inventory_t *inventory, const shk_part_t *part) {
  const shk_part_t *machine = shk_inventory_find(inventory, SHK_PART_NODE, "");
  if (part != NULL && part != machine) {
    add_part(pool, finding, node, part);
  }
  if (machine != NULL) {
    add_part(pool, finding, node, machine);
  }
}

void shk_evidence_add_rise(shk_pool_t *pool, shk_finding_t *finding, const char *node,
                           const shk_counter_increase_t *rise) {
  add_row(
      pool, finding, "counters",
      SHK_OBJECT(pool, NULL, shk_value_text("node", node), shk_value_text("part", rise->part->name),
                 shk_value_text("counter", shk_fact_info(rise->counter)->name),
                 shk_value_integer("rise", (int64_t)rise->rise),
                 shk_value_flag("at_least", rise->at_least)));
}
