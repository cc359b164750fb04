/* The paths by which a saved result names a suite's logs, for when those are read from or copied to
 * another folder. */
#ifndef CLI_COORDINATOR_SAVED_LOGS_H
#define CLI_COORDINATOR_SAVED_LOGS_H

#include "core/model/result.h"

SHK_BEGIN_DECLS

/* Returns the new path, in the pool. */
typedef const char *shk_log_rename_fn(void *context, shk_pool_t *pool, const char *path);

void shk_saved_logs_rename(shk_result_t *result, shk_log_rename_fn *rename_log, void *context);

/* Puts the first `length` bytes of `folder` before each path. */
void shk_saved_logs_add_folder(shk_result_t *result, const char *folder, size_t length);

SHK_END_DECLS

#endif
