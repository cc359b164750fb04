/* Allocation in the coordinator, which cannot go on without the memory for its tables.
 *
 * Code that runs on a rank must return SHK_FAIL_NO_MEMORY() instead: a rank that exits looks like a
 * node that died, and would be blamed. */
#ifndef CLI_ALLOCATE_H
#define CLI_ALLOCATE_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Says "out of memory", and exits with SHK_EXIT_INCOMPLETE. What has been saved by then reads as
 * incomplete too. */
void shk_exit_out_of_memory(void) __attribute__((noreturn));

/* For a call that can only fail for lack of memory. It is a macro because the static analyzer
 * follows calls only a few deep, and below that would not see that a failure never returns. */
#define shk_require_memory(succeeded) ((succeeded) ? (void)0 : shk_exit_out_of_memory())

/* As calloc(), but exits instead of returning NULL. The count may be 0. */
void *shk_allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));

SHK_END_DECLS

#endif
