#include <stdlib.h>

#include "core/diagnosis/retest.h"
#include "core/diagnosis/slowness.h"
#include "core/diagnosis/statistics.h"

enum { PAIRS = 6 };

void shk_slow_cluster_examine(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  if (yardstick->reference >= yardstick->expected) {
    return;
  }
  float scores[PAIRS]; /* the survey's were taken under load */
  const size_t count = shk_controls_measure(inquiry, yardstick, PAIRS, scores);
  if (count < PAIRS / 2 || shk_quantile(scores, count, 0.75) >= yardstick->expected) {
    return;
  }
  shk_conclusion_t conclusion = {
      .culprit = SHK_CULPRIT_ALL,
      .symptom = yardstick->symptom,
      .proof = SHK_PROOF_ALONE,
      .nodes = shk_inquiry_allocate(inquiry, inquiry->node_count, sizeof(uint32_t)),
      .measured = shk_score_figure(yardstick->symptom, shk_median(scores, count)),
      .expected = shk_score_figure(yardstick->symptom, yardstick->expected),
  };
  if (conclusion.nodes == NULL) {
    return;
  }
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    if (shk_inquiry_is_clear(inquiry, node)) {
      conclusion.nodes[conclusion.node_count++] = node;
    }
  }
  shk_inquiry_conclude(inquiry, &conclusion);
  free(conclusion.nodes);
}
