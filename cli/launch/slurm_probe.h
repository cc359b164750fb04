/* What we find out from Slurm before starting anything in one of its jobs.
 *
 * One unreachable node makes srun abandon a step that is starting. A step for each node would get
 * round that, but each takes 4 ports of SrunPortRange, and on Slingshot steps share no VNI. So
 * trial steps, a few at a time, find the nodes that answer, and one step can then hold them all. */
#ifndef CLI_LAUNCH_SLURM_PROBE_H
#define CLI_LAUNCH_SLURM_PROBE_H

#include "cli/launch/command.h"

SHK_BEGIN_DECLS

typedef struct shk_slurm_probe shk_slurm_probe_t;

/* The plan outlives the probe, which takes the devices out of its step options if Slurm refuses
 * them. The plan's program, if it has one, must run on a host. A host may answer `wait_ns` after
 * the last that did. */
shk_status_t shk_slurm_probe_open(shk_launch_plan_t *plan, int64_t wait_ns, shk_slurm_probe_t **out,
                                  shk_error_t *error);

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
