/* The three ways to run collectives: a benchmark, scale validation, and the smoke test of
 * `check`. */
#ifndef CLI_CHECKS_COLL_MODES_H
#define CLI_CHECKS_COLL_MODES_H

#include "cli/checks/coll/isolate.h"

SHK_BEGIN_DECLS

/* The context of these two is the shk_sweep_t. */
shk_coll_mode_fn shk_coll_mode_benchmark;
shk_coll_mode_fn shk_coll_mode_validate_scale;

/* `check`'s all_reduce and all2all. The context is not used. */
shk_coll_mode_fn shk_coll_mode_smoke_test;

/* The trial that the options ask for, at a size; its type, operation and root are still to set. */
shk_trial_t shk_sweep_trial(const shk_settings_t *settings, const shk_sweep_t *sweep,
                            uint64_t size);

/* How many ranks count as one node, and as one box. */
uint32_t shk_run_node_ranks(const shk_run_t *run);
uint32_t shk_run_box_ranks(const shk_run_t *run);

SHK_END_DECLS

#endif
