#include "core/base/array.h"

#include <stdlib.h>

enum { SMALLEST_CAPACITY = 8 };

void *shk_array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size) {
  if (items != NULL && needed <= *capacity) {
    return items;
  }
  const size_t grown_capacity = SHK_MAX(*capacity + (*capacity / 2), (size_t)SMALLEST_CAPACITY);
  const size_t wanted = SHK_MAX(needed, grown_capacity);
  void *grown = reallocarray(items, wanted, item_size);
  if (grown != NULL) {
    *capacity = wanted;
  }
  return grown;
}
