/* The switches of --topology, for this run's hosts on one rail. */
#ifndef CLI_COORDINATOR_NETWORK_SWITCHES_H
#define CLI_COORDINATOR_NETWORK_SWITCHES_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Gives no switches if there is no topology, and notes the hosts that it lacks. Free them with
 * shk_switches_free(). */
shk_switches_t shk_switches_of_rail(shk_run_t *run, const char *rail);

SHK_END_DECLS

#endif
