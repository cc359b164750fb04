/* MPI cannot go on without a rank, so a launch of our own is started again on the survivors. */
#ifndef CLI_COORDINATOR_RELAUNCH_H
#define CLI_COORDINATOR_RELAUNCH_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* If MPI has lost a rank, starts all the ranks again without the faulty hosts, and returns true. If
 * no host is known to be faulty, first launches without MPI to find one. */
bool shk_relaunch(shk_run_t *run);

SHK_END_DECLS

#endif
