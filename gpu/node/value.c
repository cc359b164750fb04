#include "gpu/node/value.h"

static shk_value_t part_value(shk_pool_t *pool, const shk_part_t *part) {
  shk_value_t object =
      SHK_OBJECT(pool, NULL, shk_value_text("kind", shk_part_kind_text(part->kind)),
                 shk_value_text("name", part->name));
  for (int i = 0; i < SHK_FACT_COUNT; i++) {
    const shk_fact_t fact = (shk_fact_t)i;
    const char *key = shk_fact_info(fact)->name;
    if (shk_part_knows(part, fact)) {
      shk_value_append(pool, &object,
                       shk_fact_is_text(fact)
                           ? shk_value_text(key, shk_part_text(part, fact))
                           : shk_value_integer(key, (int64_t)shk_part_number(part, fact)));
    }
  }
  return object;
}

shk_value_t shk_inventory_value(shk_pool_t *pool, const shk_inventory_t *inventory) {
  shk_value_t parts = shk_value_empty("parts", SHK_VALUE_LIST);
  for (uint32_t i = 0; i < inventory->count; i++) {
    shk_value_append(pool, &parts, part_value(pool, &inventory->parts[i]));
  }
  return SHK_OBJECT(pool, NULL, shk_value_flag("partial", inventory->partial), parts);
}
