/* Measuring suspect nodes and links again, in turn with a pair that is known to be healthy. */
#ifndef CORE_DIAGNOSIS_RETEST_H
#define CORE_DIAGNOSIS_RETEST_H

#include "core/diagnosis/inquiry.h"
#include "core/diagnosis/trial.h"

SHK_BEGIN_DECLS

typedef struct {
  uint32_t ends[2];      /* the second is SHK_NO_NODE for a node, whose partners change */
  shk_trial_t trials[2]; /* of what ends[0] sends, and of what it receives; open those in doubt */
  float surveyed;        /* the score that made it a suspect */
  uint32_t failures;
  uint32_t failed_with;    /* the partner in the last of them */
  shk_conclusion_t charge; /* gathers the evidence */
  const shk_reading_t *seat;
  shk_reading_t reading;
} shk_case_t;

/* Runs the cases' trials side by side; one case is therefore tried alone. */
void shk_retest(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick, shk_case_t *cases,
                size_t count);

bool shk_case_is_proven(const shk_case_t *accused);

/* Concludes what its trials showed, if anything. */
void shk_case_close(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick, shk_case_t *accused);

/* Adds two clear nodes to the batch, a pair that did well in the survey if there is one. */
const shk_reading_t *shk_batch_add_control(shk_inquiry_t *inquiry,
                                           const shk_yardstick_t *yardstick);

/* Measures so many such pairs, each alone. Returns how many gave a score, that of their better way.
 */
size_t shk_controls_measure(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick, int pairs,
                            float *scores);

SHK_END_DECLS

#endif
