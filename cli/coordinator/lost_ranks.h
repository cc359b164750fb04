/* What to make of ranks that never came, or that went. */
#ifndef CLI_COORDINATOR_LOST_RANKS_H
#define CLI_COORDINATOR_LOST_RANKS_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Blames the nodes of the ranks that have gone since `since_ns`, unless the same befell all: then
 * the cause is the launcher, the job or the coordinator's own network, and the check is given up.
 * It is given up too if we could not launch or admit some rank. Returns whether the others are
 * worth testing even so. */
bool shk_lost_ranks_judge(shk_run_t *run, int64_t since_ns, shk_check_t *check);

/* Whether it says nothing against the node, whatever became of the other ranks. */
bool shk_loss_is_ours(shk_loss_t loss);

/* Sends away the ranks whose options differ from those of most. False if there is no majority. */
bool shk_lost_ranks_compare_settings(shk_run_t *run, shk_check_t *check);

SHK_END_DECLS

#endif
