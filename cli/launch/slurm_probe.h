/* Finds the nodes of a Slurm job that can run a step, before the ranks are started.
 *
 * One unreachable node makes srun abandon a step that is starting. A step for each node would avoid
 * that, but each takes 4 ports of SrunPortRange, and on Slingshot steps share no VNI. So trial
 * steps, a few at a time, find the nodes that answer, and one step can then hold them all. */
#ifndef CLI_LAUNCH_SLURM_PROBE_H
#define CLI_LAUNCH_SLURM_PROBE_H

#include "cli/launch/command.h"

SHK_BEGIN_DECLS

typedef struct shk_slurm_probe shk_slurm_probe_t;

/* The plan must outlive the probe, which removes the devices from its step options if Slurm refuses
 * them. If the plan has a program, a host only counts as answering if that runs there. A host is
 * given up `wait_ns` after the last answer in its step. */
shk_slurm_probe_t *shk_slurm_probe_open(shk_launch_plan_t *plan, int64_t wait_ns);

/* Never blocks. True once every host has answered or been given up; the two below need that. */
bool shk_slurm_probe_poll(shk_slurm_probe_t *probe);

/* NULL if the host answered, else why not. Sets whether that is the node's own fault. */
const char *shk_slurm_probe_failure(const shk_slurm_probe_t *probe, uint32_t host, bool *is_down);

/* Each call gives further hosts that answered and can share a step, until the set is empty. They
 * last as long as the probe. */
shk_host_set_t shk_slurm_probe_next_step(shk_slurm_probe_t *probe);

/* Accepts NULL. */
void shk_slurm_probe_close(shk_slurm_probe_t *probe);

SHK_END_DECLS

#endif
