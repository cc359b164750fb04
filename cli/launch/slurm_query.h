/* Queries through scontrol and sinfo. A query that gets no answer is not an error. */
#ifndef CLI_LAUNCH_SLURM_QUERY_H
#define CLI_LAUNCH_SLURM_QUERY_H

#include "cli/launch/command.h"

SHK_BEGIN_DECLS

/* Sets the plan's step options. If scontrol gives no answer, steps ask for no devices. */
shk_status_t shk_slurm_query_step_options(shk_launch_plan_t *plan, shk_error_t *error);

/* Whether each node runs the site's prolog when the job's first step comes to it. */
bool shk_slurm_query_prolog_delays_steps(const shk_launch_plan_t *plan);

/* Calls back for each of the plan's hosts that is in the state, by sinfo's name for it. */
void shk_slurm_query_hosts(const shk_launch_plan_t *plan, const char *state,
                           void (*found)(void *context, uint32_t host), void *context);

SHK_END_DECLS

#endif
