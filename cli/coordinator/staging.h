/* --stage, as part of a run. A host that does not answer is at fault, as if its ranks had not
 * started. One that answers and cannot take the copy is only untested. */
#ifndef CLI_COORDINATOR_STAGING_H
#define CLI_COORDINATOR_STAGING_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Comes between opening the crew and the launch. Does nothing unless it was asked for and we start
 * ranks on other hosts. Fails if the run cannot go on without the hosts that lack a copy. */
shk_status_t shk_staging_begin(shk_run_t *run, shk_error_t *error);

/* Once there is a roster: tells of the hosts that the run goes on without. */
void shk_staging_record(shk_run_t *run);

/* For shk_launch_start(): the copy's path, or NULL. */
const char *shk_staging_program(const shk_run_t *run);

/* Removes the copies, after the ranks have left. */
void shk_staging_end(shk_run_t *run);

SHK_END_DECLS

#endif
