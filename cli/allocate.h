/* Allocation in the coordinator, which cannot go on without the memory for its tables.
 *
 * Code that runs on a rank must return SHK_FAIL_NO_MEMORY() instead: a rank that exits looks like a
 * node that died, and would be blamed. */
#ifndef CLI_ALLOCATE_H
#define CLI_ALLOCATE_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* As calloc(), but never returns NULL, even for a count of 0. If memory runs out, it says so and
 * exits with SHK_EXIT_INCOMPLETE. What was saved by then reads as incomplete too. */
void *shk_allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));

SHK_END_DECLS

#endif
