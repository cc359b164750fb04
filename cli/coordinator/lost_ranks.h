/* Decides which nodes to blame for ranks that never joined, or were lost. */
#ifndef CLI_COORDINATOR_LOST_RANKS_H
#define CLI_COORDINATOR_LOST_RANKS_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Blames the nodes of the ranks that were lost since `since_ns`. If all were lost in the same way,
 * the cause is the launcher, the job or the coordinator's own network, and the check is marked
 * incomplete instead. So it is if we failed to launch or admit a rank. Returns whether the
 * remaining ranks can still be tested. */
bool shk_lost_ranks_judge(shk_run_t *run, int64_t since_ns, shk_check_t *check);

/* Whether this kind of loss may be our own failure, and so is never blamed on the node. */
bool shk_loss_is_ours(shk_loss_t loss);

/* Blames and dismisses the ranks whose options differ from the majority's. False if there is no
 * majority. */
bool shk_lost_ranks_compare_settings(shk_run_t *run, shk_check_t *check);

SHK_END_DECLS

#endif
