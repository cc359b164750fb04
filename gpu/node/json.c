#include "gpu/node/json.h"

static json_t *part_to_json(const shk_part_t *part) {
  json_t *object = json_pack("{ss ss}", "kind", shk_part_kind_text(part->kind), "name", part->name);
  for (int i = 0; i < SHK_FACT_COUNT; i++) {
    const shk_fact_t fact = (shk_fact_t)i;
    if (!shk_part_knows(part, fact)) {
      continue;
    }
    json_t *value = shk_fact_is_text(fact) ? json_string(shk_part_text(part, fact))
                                           : json_integer((json_int_t)shk_part_number(part, fact));
    if (json_object_set_new(object, shk_fact_info(fact)->name, value) != 0) {
      json_decref(object);
      return NULL;
    }
  }
  return object;
}

json_t *shk_inventory_to_json(const shk_inventory_t *inventory) {
  json_t *parts = json_array();
  for (uint32_t i = 0; i < inventory->count; i++) {
    if (json_array_append_new(parts, part_to_json(&inventory->parts[i])) != 0) {
      json_decref(parts);
      return NULL;
    }
  }
  return json_pack("{sb so}", "partial", (int)inventory->partial, "parts", parts);
}
