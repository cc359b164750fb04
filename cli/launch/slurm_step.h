/* What an srun step must ask for in order to get all that its job holds on a node. */
#ifndef CLI_LAUNCH_SLURM_STEP_H
#define CLI_LAUNCH_SLURM_STEP_H

#include "cli/process/words.h"
#include "core/base/environment.h"
#include "core/config/hostlist.h"

SHK_BEGIN_DECLS

/* By default a step repeats its job's request: --gpus-per-task=1 gives our one task a single GPU,
 * --gpus=N fits no subset of the job's nodes, and the GPUs that came with --exclusive are withheld.
 *
 * Adds one item to `out` for each host: its srun options, separated by spaces, or "". `details` is
 * the output of `scontrol --details show job`; lines that are not understood are ignored. */
shk_status_t shk_slurm_step_options(const shk_hostlist_t *hosts, const char *details, shk_env_t env,
                                    shk_words_t *out, shk_error_t *error);

/* The options that suit every host, or NULL if they differ. */
const char *shk_slurm_common_options(const shk_words_t *options);

/* Whether the "NAME=value" entry describes the job's own tasks, so that srun would cut our step
 * down to match, or refuse it. */
bool shk_slurm_variable_shapes_tasks(const char *entry);

SHK_END_DECLS

#endif
