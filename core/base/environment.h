/* Environment variables, passed as a value so that tests and fuzzers can supply their own. */
#ifndef CORE_BASE_ENVIRONMENT_H
#define CORE_BASE_ENVIRONMENT_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* "NAME=value" entries, ending with NULL. */
typedef const char *const *shk_env_t;

/* This process's. Valid until it next sets a variable. */
shk_env_t shk_env_process(void);

/* NULL if the variable is not set or is empty. */
const char *shk_env_get(shk_env_t env, const char *name);

SHK_END_DECLS

#endif
