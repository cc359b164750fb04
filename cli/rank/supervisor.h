/* A rank works in a child process, so that its parent can tell the coordinator how it ended. A
 * connection that only closes would look like a dead node, and SIGKILL from a limit cannot be
 * caught. */
#ifndef CLI_RANK_SUPERVISOR_H
#define CLI_RANK_SUPERVISOR_H

#include <signal.h>

#include "cli/exit_status.h"
#include "transport/control/message.h"

SHK_BEGIN_DECLS

/* Returns true in the child. The parent passes on the signals in `ending`, which are left blocked
 * in both, and returns false once the child has ended or could not be started. `failure` then has a
 * reason if that was a crash or a limit. If the child was killed from outside, so is the parent. */
bool shk_supervisor_fork(const sigset_t *ending, shk_exit_t *status, shk_rank_failure_t *failure);

/* The child calls this before it exits on purpose. `reason` is NULL unless it has failed. */
void shk_supervisor_expect_exit(const char *reason);

SHK_END_DECLS

#endif
