/* Arrays that grow. */
#ifndef CORE_BASE_ARRAY_H
#define CORE_BASE_ARRAY_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Returns `items`, moved if need be, with room for `needed` of them, and updates *capacity.
 * Returns NULL when memory runs out; `items` is then still valid. */
void *shk_array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);

SHK_END_DECLS

#endif
