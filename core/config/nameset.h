/* A set of strings, numbered in the order in which they were first added. */
#ifndef CORE_CONFIG_NAMESET_H
#define CORE_CONFIG_NAMESET_H

#include "core/base/map.h"
#include "core/base/status.h"

SHK_BEGIN_DECLS

/* Start from {0}. */
typedef struct {
  char **names;
  uint32_t count;
  size_t capacity;
  shk_map_t index;
} shk_nameset_t;

/* Copies the name if it is new. Either way *index is its number. Takes constant time. */
shk_status_t shk_nameset_add(shk_nameset_t *set, const char *name, uint32_t *index,
                             shk_error_t *error);

/* `index` may be NULL. */
bool shk_nameset_find(const shk_nameset_t *set, const char *name, uint32_t *index);
void shk_nameset_free(shk_nameset_t *set);

SHK_END_DECLS

#endif
