/* --stage, as part of a run. A host that does not answer is at fault, as if its ranks had not
 * started. One that answers and cannot take the copy is only untested. */
#ifndef CLI_COORDINATOR_STAGING_H
#define CLI_COORDINATOR_STAGING_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Call after shk_ranks_open() and before the launch. Does nothing without --stage, or if we start
 * no ranks on other hosts. Fails if the run cannot go on without the hosts that lack a copy. */
shk_status_t shk_staging_begin(shk_run_t *run, shk_error_t *error);

/* Call after shk_rank_map_make(). Records the hosts that were left out for lack of a copy. */
void shk_staging_record(shk_run_t *run);

/* For shk_launch_start(): the copy's path, or NULL. */
const char *shk_staging_program(const shk_run_t *run);

/* Removes the copies, after the ranks have left. */
void shk_staging_end(shk_run_t *run);

SHK_END_DECLS

#endif
