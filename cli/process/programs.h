/* Where programs are. */
#ifndef CLI_PROCESS_PROGRAMS_H
#define CLI_PROCESS_PROGRAMS_H

#include <limits.h>

#include "core/base/environment.h"
#include "core/base/status.h"

SHK_BEGIN_DECLS

/* `path` has room for PATH_MAX. */
shk_status_t shk_own_program(char *path, shk_error_t *error);
bool shk_find_program(shk_env_t env, const char *name, char *path);

SHK_END_DECLS

#endif
