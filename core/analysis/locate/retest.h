/* Measuring suspect nodes and links again, in turn with a pair that is known to be healthy. */
#ifndef CORE_ANALYSIS_LOCATE_RETEST_H
#define CORE_ANALYSIS_LOCATE_RETEST_H

#include "core/analysis/locate/scores.h"
#include "core/analysis/locate/state.h"

SHK_BEGIN_DECLS

typedef struct {
  uint32_t ends[2]; /* the second is SHK_NO_NODE for a node, whose partners change */
  shk_confirm_t
      confirmations[2]; /* of what ends[0] sends, and of what it receives; open those in doubt */
  float surveyed;       /* the score that made it a suspect */
  uint32_t failures;
  uint32_t failed_with;       /* the partner in the last of them */
  shk_conclusion_t candidate; /* collects the evidence */
  const shk_reading_t *slot;
  shk_reading_t reading;
} shk_retest_t;

/* Retests the suspects together; a single suspect is therefore tested alone. */
void shk_retest(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                shk_retest_t *suspect_list, size_t count);

bool shk_suspect_is_proven(const shk_retest_t *suspected);

/* Concludes what its retests showed, if anything. */
void shk_suspect_conclude(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                          shk_retest_t *suspected);

/* Adds two clear nodes to the batch, a pair that did well in the survey if there is one. */
const shk_reading_t *shk_batch_add_control(shk_diagnosis_state_t *state,
                                           const shk_threshold_t *threshold);

/* Measures that many such pairs, each alone. Stores the score of each one's faster direction, and
 * returns how many gave one. */
size_t shk_controls_measure(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                            int pairs, float *scores);

SHK_END_DECLS

#endif
