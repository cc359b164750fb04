#include <stdlib.h>

#include "core/analysis/locate/retest.h"
#include "core/analysis/locate/slowness.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

enum { PAIRS = 6 };

void shk_slow_cluster_examine(shk_diagnosis_state_t *state, const shk_threshold_t *threshold) {
  if (threshold->limit.reference >= threshold->limit.expected) {
    return;
  }
  float scores[PAIRS]; /* the survey's were taken under load */
  const size_t count = shk_controls_measure(state, threshold, PAIRS, scores);
  if (count < PAIRS / 2 ||
      shk_quantile(scores, count, SHK_QUANTILE_OF_BETTER_PEERS) >= threshold->limit.expected) {
    return;
  }
  shk_conclusion_t conclusion = {
      .scope = SHK_BLAME_ALL,
      .symptom = threshold->symptom,
      .proof = SHK_PROOF_ALONE,
      .nodes = shk_diagnosis_allocate(state, state->node_count, sizeof(uint32_t)),
      .measured = shk_score_figure(threshold->symptom, shk_median(scores, count)),
      .expected = shk_score_figure(threshold->symptom, threshold->limit.expected),
  };
  if (conclusion.nodes == NULL) {
    return;
  }
  for (uint32_t node = 0; node < state->node_count; node++) {
    if (shk_node_is_clear(state, node)) {
      conclusion.nodes[conclusion.node_count++] = node;
    }
  }
  shk_diagnosis_conclude(state, &conclusion);
  free(conclusion.nodes);
}
