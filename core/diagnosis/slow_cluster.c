#include <math.h>
#include <stdlib.h>

#include "core/diagnosis/retest.h"
#include "core/diagnosis/slowness.h"
#include "core/diagnosis/statistics.h"

enum { PAIRS = 6 };

/* The survey's figures were taken under load, so a few healthy pairs are measured alone. */
static size_t measure_alone(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                            float *scores) {
  size_t count = 0;
  for (int i = 0; i < PAIRS; i++) {
    shk_batch_begin(inquiry);
    const shk_reading_t *reading = shk_batch_add_control(inquiry, yardstick);
    if (reading != NULL && shk_batch_measure(inquiry, SHK_PROBE_CONFIRM) &&
        reading->outcome == SHK_READING_DONE) {
      scores[count++] = fmaxf(shk_score(yardstick->symptom, reading, 0),
                              shk_score(yardstick->symptom, reading, 1));
    }
  }
  return count;
}

void shk_slow_cluster_examine(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  if (yardstick->reference >= yardstick->expected) {
    return;
  }
  float scores[PAIRS];
  const size_t count = measure_alone(inquiry, yardstick, scores);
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
