#include "core/config/nameset.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"

/* The key under which the name is, or else the free one where it belongs. Names with the same hash
 * take successive keys. */
static shk_map_entry_t entry_for(const shk_nameset_t *set, const char *name) {
  for (uint64_t key = shk_hash_text(0, name);; key++) {
    shk_map_entry_t entry = shk_map_get(&set->index, key);
    if (entry.count == 0 || set->names == NULL || strcmp(set->names[entry.index], name) == 0) {
      entry.key = key;
      return entry;
    }
  }
}

bool shk_nameset_find(const shk_nameset_t *set, const char *name, uint32_t *index) {
  const shk_map_entry_t entry = entry_for(set, name);
  if (entry.count != 0 && index != NULL) {
    *index = entry.index;
  }
  return entry.count != 0;
}

shk_status_t shk_nameset_add(shk_nameset_t *set, const char *name, uint32_t *index,
                             shk_error_t *error) {
  if (shk_nameset_find(set, name, index)) {
    return SHK_OK;
  }
  char **names = (char **)shk_array_reserve((void *)set->names, &set->capacity,
                                            (size_t)set->count + 1, sizeof *names);
  set->names = names == NULL ? set->names : names;
  char *copy = names == NULL ? NULL : strdup(name);
  shk_map_entry_t *entry = copy == NULL ? NULL : shk_map_put(&set->index, entry_for(set, name).key);
  if (entry == NULL) {
    free(copy);
    return SHK_FAIL_NO_MEMORY(error);
  }
  *index = entry->index = set->count++;
  names[*index] = copy;
  return SHK_OK;
}

void shk_nameset_free(shk_nameset_t *set) {
  for (uint32_t i = 0; i < set->count; i++) {
    free(set->names[i]);
  }
  free((void *)set->names);
  shk_map_free(&set->index);
  *set = (shk_nameset_t){0};
}
