#include "cli/process/programs.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/text.h"

shk_status_t shk_own_program(char *path, shk_error_t *error) {
  const ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
  if (length < 0) {
    return SHK_FAIL_ERRNO(error, "cannot find this program through /proc/self/exe");
  }
  path[length] = '\0';
  return SHK_OK;
}

bool shk_find_program(shk_env_t env, const char *name, char *path) {
  const char *folders = shk_env_get(env, "PATH");
  for (const char *at = folders == NULL ? "/usr/bin:/bin" : folders; *at != '\0';) {
    const size_t length = strcspn(at, ":");
    shk_format(path, PATH_MAX, "%.*s/%s", (int)length, at, name);
    struct stat file;
    if (length > 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0) {
      return true;
    }
    at += at[length] == ':' ? length + 1 : length;
  }
  return false;
}
