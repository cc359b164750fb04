/* What we find out from Slurm before starting ranks in one of its jobs. */
#ifndef CLI_LAUNCH_SLURM_PROBE_H
#define CLI_LAUNCH_SLURM_PROBE_H

#include "cli/launch/command.h"
#include "cli/process/process.h"

SHK_BEGIN_DECLS

/* One unreachable node makes srun abandon a step that is starting. So a trial step goes first, and
 * if that fails, each node gets a step of its own. Start from {0}. */
typedef struct {
  shk_process_t process;
  int64_t deadline_ns;
  bool devices_refused;
} shk_slurm_probe_t;

/* Sets the plan's step options. If scontrol gives no answer, steps ask for no devices. */
shk_status_t shk_slurm_ask_for_shares(shk_launch_plan_t *plan, shk_error_t *error);

shk_status_t shk_slurm_probe_start(shk_slurm_probe_t *probe, const shk_launch_plan_t *plan,
                                   shk_error_t *error);

/* Never blocks. True once, if the probe shows that one step will do for all the hosts. It takes
 * the devices out of the plan's step options if Slurm refuses them. */
bool shk_slurm_probe_poll(shk_slurm_probe_t *probe, shk_launch_plan_t *plan);

SHK_END_DECLS

#endif
