/* The readings of pair tests as scores, for core/analysis/confirm.h. */
#ifndef CORE_ANALYSIS_LOCATE_SCORES_H
#define CORE_ANALYSIS_LOCATE_SCORES_H

#include "core/analysis/confirm.h"
#include "core/analysis/locate/diagnosis.h"

SHK_BEGIN_DECLS

/* Both symptoms are judged as scores, where higher is better: bytes, or one-way trips, a second. A
 * failed pair test scores 0. */
typedef struct {
  shk_symptom_t symptom; /* bandwidth or latency */
  shk_limit_t limit;
} shk_threshold_t;

shk_threshold_t shk_threshold_make(shk_symptom_t symptom, double reference,
                                   const shk_criteria_t *criteria);

/* Two for bandwidth, where side i is what node[i] sent; one for latency. */
int shk_symptom_sides(shk_symptom_t symptom);
float shk_score(shk_symptom_t symptom, const shk_reading_t *reading, int side);
float shk_worse_score(shk_symptom_t symptom, const shk_reading_t *reading);

/* From a score to bytes a second or nanoseconds, and back. */
double shk_score_figure(shk_symptom_t symptom, double score);

/* Good on every side. */
bool shk_reading_is_good(const shk_threshold_t *threshold, const shk_reading_t *reading);

/* Sets the conclusion's measured and expected figures. */
void shk_confirm_report(const shk_confirm_t *confirmation, const shk_threshold_t *threshold,
                        shk_conclusion_t *conclusion);

SHK_END_DECLS

#endif
