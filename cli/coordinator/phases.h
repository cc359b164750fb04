/* Running a command's phases, and keeping the list of checks. */
#ifndef CLI_COORDINATOR_PHASES_H
#define CLI_COORDINATOR_PHASES_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Takes the status of the launch, and returns whether phases can run. The launch is listed among
 * the checks only if something went wrong in it. */
bool shk_phases_judge_start(shk_run_t *run, shk_status_t status, const shk_error_t *error,
                            int64_t start_ns);

/* `phases` ends with NULL. The result is saved before each. */
void shk_phases_run(shk_run_t *run, const shk_phase_t *const *phases);

SHK_END_DECLS

#endif
