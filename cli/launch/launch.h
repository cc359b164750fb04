/* Starts `shakedown rank` for every rank of a placement, and watches the processes that do so. */
#ifndef CLI_LAUNCH_LAUNCH_H
#define CLI_LAUNCH_LAUNCH_H

#include "cli/launch/identity.h"
#include "cli/launch/placement.h"
#include "core/base/status.h"

SHK_BEGIN_DECLS

typedef struct shk_launch shk_launch_t;

/* Called when these ranks cannot be started, or their launcher has ended, with any status.
 * `node_is_down` is true only if their node did not answer the launcher. `reason` is one line,
 * valid during the call: "ssh exited with status 255: connect to host node03 port 22: No route to
 * host". */
typedef void (*shk_launch_ended_t)(void *context, uint32_t first_rank, uint32_t rank_count,
                                   bool node_is_down, const char *reason);

/* Starts the first batch of launcher processes. The placement must not be SHK_PLACEMENT_JOINED. It
 * and `staged`, which is NULL or the program's path on the hosts, must outlive the launch. In a
 * Slurm job, a node is given up `join_wait_ns` after the last answer of any node.
 *
 * Children have their own process groups, never write to our standard output, and die with the
 * calling thread. They are reaped by id, so SIGCHLD must not be ignored. Returns
 * SHK_ERR_UNAVAILABLE if the launcher is not on the PATH. Any failure sets *out to NULL. */
shk_status_t shk_launch_start(const shk_placement_t *placement, const char *contact,
                              int64_t join_wait_ns, const char *staged, shk_launch_t **out,
                              shk_error_t *error);

/* Never blocks; call it about every 50 ms. Starts further batches, reads what the launchers say,
 * and reports each that has ended, once. */
void shk_launch_poll(shk_launch_t *launch, shk_launch_ended_t ended, void *context);

/* Call when a rank has joined, so that another may be started. Without it, that takes a few
 * seconds. */
void shk_launch_joined(shk_launch_t *launch, uint32_t rank);

/* For `shakedown rank`: says, through its launcher, that it runs and has not been admitted yet. */
void shk_launch_report_waiting(uint32_t rank);

/* Whether the rank has called shk_launch_report_waiting(). */
bool shk_launch_rank_is_waiting(const shk_launch_t *launch, uint32_t rank);

/* Whether the rank's launcher has several hosts, and no rank of any has joined. */
bool shk_launch_step_is_silent(const shk_launch_t *launch, uint32_t rank);

/* Whether some ranks still wait for their turn to be started. */
bool shk_launch_is_starting(const shk_launch_t *launch);

/* Gives the processes `grace_ns` to end, then sends SIGTERM, then SIGKILL, and frees the launch.
 * Accepts NULL. */
void shk_launch_stop(shk_launch_t *launch, int64_t grace_ns);

SHK_END_DECLS

#endif
