/* A hash table that counts 64-bit keys. For exact strings, see core/config/nameset.h. */
#ifndef CORE_BASE_MAP_H
#define CORE_BASE_MAP_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef struct {
  uint64_t key;
  uint32_t count; /* how often it was put; 0 in a free slot */
  uint32_t index; /* for the caller */
} shk_map_entry_t;

/* Start from {0}. */
typedef struct {
  shk_map_entry_t *entries;
  size_t used;
  size_t capacity;
} shk_map_t;

/* Counts the key once more. The entry is valid until the next put; NULL when memory runs out. */
shk_map_entry_t *shk_map_put(shk_map_t *map, uint64_t key);

/* All zero for a key that was never put. */
shk_map_entry_t shk_map_get(const shk_map_t *map, uint64_t key);

void shk_map_free(shk_map_t *map);

/* Folds a string into a hash. The result is odd, so even numbers are free for other meanings. */
uint64_t shk_hash_text(uint64_t hash, const char *text);

SHK_END_DECLS

#endif
