/* MPI cannot go on without a rank, so a launch of our own is started again on the survivors. */
#ifndef CLI_COORDINATOR_RELAUNCH_H
#define CLI_COORDINATOR_RELAUNCH_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Returns true if the launch was broken and a whole new one, without the faulty hosts, has taken
 * its place. Where no host is known to be at fault, a launch without MPI looks for one. */
bool shk_relaunch(shk_run_t *run);

SHK_END_DECLS

#endif
