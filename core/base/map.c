#include "core/base/map.h"

#include <stdlib.h>

#include "core/base/random.h"

enum { SMALLEST_CAPACITY = 64 };

static shk_map_entry_t *slot_for(const shk_map_t *map, uint64_t key) {
  size_t slot = shk_mix(key) & (map->capacity - 1);
  while (map->entries[slot].count != 0 && map->entries[slot].key != key) {
    slot = (slot + 1) & (map->capacity - 1);
  }
  return &map->entries[slot];
}

static bool grow(shk_map_t *map) {
  const size_t capacity = SHK_MAX(map->capacity * 2, (size_t)SMALLEST_CAPACITY);
  const shk_map_t grown = {calloc(capacity, sizeof *map->entries), map->used, capacity};
  if (grown.entries == NULL) {
    return false;
  }
  for (size_t i = 0; i < map->capacity; i++) {
    if (map->entries[i].count != 0) {
      *slot_for(&grown, map->entries[i].key) = map->entries[i];
    }
  }
  free(map->entries);
  *map = grown;
  return true;
}

shk_map_entry_t *shk_map_put(shk_map_t *map, uint64_t key) {
  if (map->used * 2 >= map->capacity && !grow(map)) {
    return NULL;
  }
  shk_map_entry_t *entry = slot_for(map, key);
  map->used += entry->count == 0;
  entry->key = key;
  entry->count++;
  return entry;
}

shk_map_entry_t shk_map_get(const shk_map_t *map, uint64_t key) {
  return map->capacity == 0 ? (shk_map_entry_t){0} : *slot_for(map, key);
}

void shk_map_free(shk_map_t *map) {
  free(map->entries);
  *map = (shk_map_t){0};
}

uint64_t shk_hash_text(uint64_t hash, const char *text) {
  uint64_t word = 0;
  for (size_t i = 0; text[i] != '\0'; i++) {
    word = (word << 8U) | (unsigned char)text[i];
    if (i % sizeof word == sizeof word - 1) {
      hash = shk_hash_add(hash, word);
      word = 0;
    }
  }
  return shk_hash_add(hash, word) | 1U;
}
