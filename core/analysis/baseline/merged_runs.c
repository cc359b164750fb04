/* A node's network figure depends on its partners too. So in a merge, only nodes from the same run
 * can show that a slowdown is the node's own. */

#include "core/analysis/baseline/family_comparison.h"

/* With two, there is no third to tell which end it is. */
enum { MIN_HOSTS_TO_BLAME_ONE = 3 };

typedef struct {
  size_t slowed;
  size_t steady;
} run_counts_t;

void shk_baseline_mark_merged_runs(const shk_family_comparison_t *state,
                                   const shk_matches_t *matches) {
  if (state->family != SHK_FAMILY_NETWORK || !matches->series->is_mixed) {
    return;
  }
  run_counts_t *runs =
      shk_pool_alloc(&state->outcome->pending.pool, state->now.series_set.run_count, sizeof *runs);
  if (runs == NULL) {
    return;
  }
  for (size_t i = 0; i < matches->count; i++) {
    const shk_match_t *match = &matches->items[i];
    run_counts_t *run = &runs[match->now->from.run];
    run->slowed += match->slowed && !match->explained ? 1 : 0;
    run->steady += !match->slowed && !match->explained ? 1 : 0;
  }
  for (size_t i = 0; i < matches->count; i++) {
    shk_match_t *match = &matches->items[i];
    const run_counts_t *run = &runs[match->now->from.run];
    match->slowed_with_its_run = run->slowed > 1 && run->slowed > run->steady;
    match->lacks_healthy_peer = run->steady == 0 || match->now->from.hosts < MIN_HOSTS_TO_BLAME_ONE;
  }
}
