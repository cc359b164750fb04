/* Connects the ranks to the coordinator, whether we start them or an outer launcher did. */
#ifndef CLI_COORDINATOR_WIREUP_H
#define CLI_COORDINATOR_WIREUP_H

#include "cli/coordinator/wireup_state.h"
#include "cli/exit_status.h"
#include "cli/launch/rendezvous/rendezvous.h"

SHK_BEGIN_DECLS

/* Opens the control port, starts the ranks or publishes its address to them, and waits for them to
 * join. Even after a failure, call shk_ranks_close() and then shk_wireup_close(). */
shk_status_t shk_wireup_start(shk_run_t *run, shk_error_t *error);
void shk_wireup_close(shk_wireup_t *wireup);

/* The main function of every rank but 0 in an outer launch. */
shk_exit_t shk_wireup_run_outer_rank(const shk_settings_t *settings,
                                     const shk_placement_t *placement);

/* The main function of a rank that we started: `shakedown rank`. */
shk_exit_t shk_wireup_run_launched_rank(void);

SHK_END_DECLS

#endif
