#include "core/base/environment.h"

#include <string.h>
#include <unistd.h>

shk_env_t shk_env_process(void) {
  return (shk_env_t)environ;
}

const char *shk_env_get(shk_env_t env, const char *name) {
  const size_t length = strlen(name);
  for (; env != NULL && *env != NULL; env++) {
    if (strncmp(*env, name, length) == 0 && (*env)[length] == '=') {
      const char *value = *env + length + 1;
      return *value == '\0' ? NULL : value;
    }
  }
  return NULL;
}
