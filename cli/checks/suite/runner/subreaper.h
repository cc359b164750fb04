/* Runs a command under a subreaper process, which kills all of the command's descendants when it
 * ends, when it is stopped, or when we are killed. */
#ifndef CLI_CHECKS_SUITE_RUNNER_SUBREAPER_H
#define CLI_CHECKS_SUITE_RUNNER_SUBREAPER_H

#include <sys/types.h>

#include "gpu/node/affinity.h"

SHK_BEGIN_DECLS

typedef struct {
  char *const *arguments; /* the first is looked for on our PATH */
  char *const *environment;
  const char *folder;             /* "" for ours */
  int32_t numa;                   /* or -1 */
  const shk_affinity_t *affinity; /* for binding to that NUMA node */
} shk_subreaper_job_t;

typedef struct {
  bool reaped;             /* false if not even SIGKILL ended it */
  int status;              /* as from waitpid() */
  shk_error_t start_error; /* why it could not be started, or "" */
} shk_command_exit_t;

typedef struct {
  pid_t pid;
  int output; /* the command's standard output and error; reading never blocks */
  shk_command_exit_t *command_exit; /* shared memory, complete once the subreaper has ended */
} shk_subreaper_t;

/* The command has a session of its own, and reads /dev/null. */
shk_status_t shk_subreaper_start(const shk_subreaper_job_t *job, shk_subreaper_t *subreaper,
                                 shk_error_t *error);

/* Sends the command's process group SIGTERM, and SIGKILL after 2 s, or after 0.3 s if
 * `fast`. */
void shk_subreaper_stop(const shk_subreaper_t *subreaper, bool fast);

/* Never blocks. */
bool shk_subreaper_has_ended(shk_subreaper_t *subreaper);

/* Does not wait for a subreaper that is still running. */
void shk_subreaper_close(shk_subreaper_t *subreaper);

SHK_END_DECLS

#endif
