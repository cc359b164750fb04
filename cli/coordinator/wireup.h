/* Getting the ranks and their coordinator together, whoever starts them. */
#ifndef CLI_COORDINATOR_WIREUP_H
#define CLI_COORDINATOR_WIREUP_H

#include <sys/types.h>

#include "cli/coordinator/run.h"
#include "cli/exit_status.h"
#include "cli/launch/rendezvous/rendezvous.h"

SHK_BEGIN_DECLS

/* Start from {0}. */
typedef struct {
  pid_t own_rank; /* in somebody else's launch, the child that is rank 0 */
} shk_wireup_t;

/* Opens the crew, starts or invites the ranks, and waits for them. Close the crew, and then the
 * assembly, after a failure too. */
shk_status_t shk_wireup_start(shk_run_t *run, shk_wireup_t *wireup, shk_error_t *error);
void shk_wireup_close(shk_wireup_t *wireup);

/* The whole life of a rank other than 0 in somebody else's launch. */
shk_exit_t shk_wireup_run_outer_rank(const shk_settings_t *settings,
                                     const shk_placement_t *placement);

/* The whole life of a rank that we started: `shakedown rank`. */
shk_exit_t shk_wireup_run_launched_rank(void);

SHK_END_DECLS

#endif
