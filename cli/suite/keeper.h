/* Runs a command under a small process of ours, which sees to it that nothing of it is left: not
 * when it ends, not when it is stopped, and not when we are killed ourselves. */
#ifndef CLI_SUITE_KEEPER_H
#define CLI_SUITE_KEEPER_H

#include <sys/types.h>

#include "gpu/inventory/affinity.h"

SHK_BEGIN_DECLS

typedef struct {
  char *const *arguments; /* the first is looked for on our PATH */
  char *const *environment;
  const char *folder;             /* "" for ours */
  int32_t numa;                   /* or -1 */
  const shk_affinity_t *affinity; /* for that */
} shk_keeper_job_t;

typedef struct {
  bool reaped;         /* false if not even SIGKILL ended it */
  int status;          /* as from waitpid() */
  shk_error_t refusal; /* why it could not be started, or "" */
} shk_ending_t;

typedef struct {
  pid_t pid;
  int output;           /* the command's standard output and error; reading never blocks */
  shk_ending_t *ending; /* shared with the keeper, and complete once that has ended */
} shk_keeper_t;

/* The command has a session of its own, and reads /dev/null. */
shk_status_t shk_keeper_start(const shk_keeper_job_t *job, shk_keeper_t *keeper,
                              shk_error_t *error);

/* Sends its process group SIGTERM, and SIGKILL after 2 s or, in a hurry, 0.3 s. */
void shk_keeper_stop(const shk_keeper_t *keeper, bool in_a_hurry);

/* Never blocks. */
bool shk_keeper_has_ended(shk_keeper_t *keeper);

/* A keeper that has not ended is left to finish by itself. */
void shk_keeper_close(shk_keeper_t *keeper);

SHK_END_DECLS

#endif
