#include "core/config/nameset.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/base/random.h"

enum { FIRST_SLOT_COUNT = 16 };

/* The slot that has the name, or else the free one where it belongs. */
static uint32_t *slot_for(const shk_nameset_t *set, const char *name) {
  uint64_t hash = 0;
  for (const char *at = name; *at != '\0'; at++) {
    hash = (hash * 131) + (unsigned char)*at;
  }
  for (hash = shk_mix(hash);; hash++) {
    uint32_t *slot = &set->slots[hash & (set->slot_count - 1)];
    if (*slot == 0 || strcmp(set->names[*slot - 1], name) == 0) {
      return slot;
    }
  }
}

static bool make_room(shk_nameset_t *set) {
  const size_t needed = (size_t)set->count + 1;
  char **names =
      (char **)shk_array_reserve((void *)set->names, &set->capacity, needed, sizeof *names);
  if (names == NULL) {
    return false;
  }
  set->names = names;
  if (needed * 2 <= set->slot_count) {
    return true;
  }
  const size_t slot_count = SHK_MAX(set->slot_count * 2, (size_t)FIRST_SLOT_COUNT);
  uint32_t *slots = calloc(slot_count, sizeof *slots);
  if (slots == NULL) {
    return false;
  }
  free(set->slots);
  set->slots = slots;
  set->slot_count = slot_count;
  for (uint32_t i = 0; i < set->count; i++) {
    *slot_for(set, names[i]) = i + 1;
  }
  return true;
}

bool shk_nameset_find(const shk_nameset_t *set, const char *name, uint32_t *index) {
  const uint32_t slot = set->count == 0 ? 0 : *slot_for(set, name);
  if (slot != 0) {
    *index = slot - 1;
  }
  return slot != 0;
}

shk_status_t shk_nameset_add(shk_nameset_t *set, const char *name, uint32_t *index,
                             shk_error_t *error) {
  if (shk_nameset_find(set, name, index)) {
    return SHK_OK;
  }
  char *copy = make_room(set) ? strdup(name) : NULL;
  if (copy == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  *index = set->count++;
  set->names[*index] = copy;
  *slot_for(set, name) = set->count;
  return SHK_OK;
}

void shk_nameset_free(shk_nameset_t *set) {
  for (uint32_t i = 0; i < set->count; i++) {
    free(set->names[i]);
  }
  free((void *)set->names);
  free(set->slots);
  *set = (shk_nameset_t){0};
}
