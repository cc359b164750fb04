#include "cli/checks/coll/modes.h"

/* hccl_demo rotates over as many sets as keep the larger buffers within this. */
#define ROTATING_BYTES (UINT64_C(2) << 30U)

shk_trial_t shk_sweep_trial(const shk_settings_t *settings, const shk_sweep_t *sweep,
                            uint64_t size) {
  const shk_coll_options_t *options = &settings->coll;
  const bool waits = options->measure == SHK_MEASURE_LATENCY && options->blocking == 0;
  const uint64_t fitting = SHK_MAX(ROTATING_BYTES / SHK_MAX(size, 1U), 2U);
  const uint64_t useful = SHK_MIN(sweep->iterations, (uint32_t)SHK_COLL_MAX_BUFFER_SETS);
  return (shk_trial_t){
      .request = {.call = {.collective = sweep->collective},
                  .warmups = options->warmups,
                  .iterations = sweep->iterations,
                  .aggregated = options->aggregated,
                  .buffer_sets = sweep->rotates ? (uint32_t)SHK_MIN(fitting, useful) : 1,
                  .checks = options->checks,
                  .graph_launches = options->graph_launches,
                  .pace = waits ? SHK_PACE_BLOCKING : (shk_pace_t)options->blocking},
      .size = size,
      .size_is_input = sweep->sizes_are_inputs};
}

uint32_t shk_run_node_ranks(const shk_run_t *run) {
  if (run->settings->coll.node_ranks > 0) {
    return run->settings->coll.node_ranks;
  }
  uint32_t count = 1;
  for (uint32_t rank = 1; rank < run->ranks.size; rank++) {
    const bool shares = run->rank_map.host_of_rank[rank] == run->rank_map.host_of_rank[0];
    count += shares || run->rank_map.single_node ? 1 : 0;
  }
  return count;
}

uint32_t shk_run_box_ranks(const shk_run_t *run) {
  const uint32_t given = run->settings->coll.box_ranks;
  return given > 0 ? given : shk_run_node_ranks(run);
}
