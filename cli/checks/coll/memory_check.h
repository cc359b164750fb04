/* Whether the machines have the memory for a trial. Ranks that share a machine add up. */
#ifndef CLI_CHECKS_COLL_MEMORY_CHECK_H
#define CLI_CHECKS_COLL_MEMORY_CHECK_H

#include "cli/checks/coll/trial.h"
#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Call after shk_session_connect(). Reduces the trial's sets of buffers until they take at most
 * half of the free memory, or only one is left. SHK_ERR_NO_MEMORY, with the machine and the amount,
 * if even one does not fit. */
shk_status_t shk_trial_fit(const shk_run_t *run, const shk_comm_split_t *split, shk_trial_t *trial,
                           shk_error_t *error);

/* The same for the limit on locked memory alone. It may be called before any endpoint is open. */
shk_status_t shk_trial_fit_pinned(const shk_run_t *run, const shk_comm_split_t *split,
                                  shk_trial_t *trial, shk_error_t *error);

SHK_END_DECLS

#endif
