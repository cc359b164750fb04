#include "cli/launch/identity.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/launch_env.h"
#include "cli/process/descriptors.h"
#include "cli/process/programs.h"
#include "core/base/clock.h"
#include "core/base/text.h"

enum { MAX_INPUT_BYTES = 4 << 20 };
static const int64_t input_timeout_ns = 30 * SHK_SECOND;

static shk_status_t not_launched(shk_error_t *error) {
  return SHK_FAIL(error, SHK_ERR_INVALID,
                  "'rank' is what shakedown starts on each node, and is of no use by hand");
}

/* Sets the variable. Sets *restart if it changed one that is only read when a program starts. */
static shk_status_t apply_entry(char *entry, bool *restart, shk_error_t *error) {
  static const char launch_env[] = SHK_LAUNCH_ENV_VARIABLE "=";
  static const char folder[] = "PWD=";
  if (strncmp(entry, folder, sizeof folder - 1) == 0) {
    /* Relative paths in variables mean the user's folder, where this node has it. */
    const char *path = entry + sizeof folder - 1;
    // codechecker_intentional [concurrency-mt-unsafe] no other thread exists yet
    return chdir(path) != 0 || setenv("PWD", path, 1) == 0 ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
  }
  if (strncmp(entry, launch_env, sizeof launch_env - 1) != 0 && !shk_variable_is_forwarded(entry)) {
    return not_launched(error);
  }
  char *value = entry;
  const char *name = strsep(&value, "=");
  if (value == NULL) {
    return not_launched(error);
  }
  const char *before = shk_env_get(shk_env_process(), name);
  const bool read_at_start = strncmp(name, "LD_", 3) == 0 || strstr(name, "SAN_") != NULL;
  *restart = *restart || (read_at_start && strcmp(before == NULL ? "" : before, value) != 0);
  // codechecker_intentional [concurrency-mt-unsafe] no other thread exists yet
  return setenv(name, value, 1) == 0 ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

/* The input is "NAME=value" entries, each ending with a zero byte. */
static shk_status_t apply_input(int input, bool *restart, shk_error_t *error) {
  shk_text_t text = {0};
  const bool whole =
      isatty(input) == 0 &&
      shk_read_to_end(input, MAX_INPUT_BYTES, shk_clock_ns() + input_timeout_ns, &text);
  shk_status_t status =
      whole && text.length > 0 && text.data[text.length - 1] == '\0' ? SHK_OK : not_launched(error);
  for (size_t at = 0; status == SHK_OK && at < text.length;) {
    char *entry = text.data + at;
    at += strlen(entry) + 1;
    status = apply_entry(entry, restart, error);
  }
  shk_text_free(&text);
  if (status == SHK_OK && shk_env_get(shk_env_process(), SHK_LAUNCH_ENV_VARIABLE) == NULL) {
    return not_launched(error);
  }
  return status;
}

static shk_status_t exec_again(shk_error_t *error) {
  char program[PATH_MAX];
  SHK_TRY(shk_own_program(program, error));
  char command[] = "rank";
  char *const arguments[] = {program, command, NULL};
  (void)execv(program, arguments);
  return SHK_FAIL_ERRNO(error, "cannot run %s", program);
}

shk_status_t shk_launch_identity(shk_env_t env, int input, shk_identity_t *identity,
                                 shk_error_t *error) {
  *identity = (shk_identity_t){0};
  if (shk_env_get(env, SHK_LAUNCH_ENV_VARIABLE) == NULL) {
    bool restart = false;
    SHK_TRY(apply_input(input, &restart, error));
    if (restart) {
      return exec_again(error);
    }
    env = shk_env_process();
  }
  SHK_TRY(shk_launch_env_read(env, identity, error));
  /* The rank's children must not inherit the token. */
  // codechecker_intentional [concurrency-mt-unsafe] no other thread exists yet
  (void)unsetenv(SHK_LAUNCH_ENV_VARIABLE);
  return SHK_OK;
}
