/* Whether something is slower than its peers, from readings of both taken in turn. It must be slow
 * by enough to matter, every time, and by more than the peers differ among themselves. */
#ifndef CORE_DIAGNOSIS_CONFIRM_H
#define CORE_DIAGNOSIS_CONFIRM_H

#include "core/diagnosis/diagnosis.h"

SHK_BEGIN_DECLS

/* Both symptoms are judged as scores, where higher is better: bytes, or one-way trips, a second. A
 * failed pair test scores 0. */
typedef struct {
  shk_symptom_t symptom; /* bandwidth or latency */
  double reference;      /* what a healthy pair scores */
  double tolerance;      /* the share of that below which something is slow */
  double expected;       /* the user's own floor, or 0 */
} shk_threshold_t;

shk_threshold_t shk_threshold_make(shk_symptom_t symptom, double reference,
                                   const shk_criteria_t *criteria);

/* Two for bandwidth, where side i is what node[i] sent; one for latency. */
int shk_symptom_sides(shk_symptom_t symptom);
float shk_score(shk_symptom_t symptom, const shk_reading_t *reading, int side);
float shk_worse_score(shk_symptom_t symptom, const shk_reading_t *reading);

/* From a score to bytes a second or nanoseconds, and back. */
double shk_score_figure(shk_symptom_t symptom, double score);

/* There is a gap between these two, so that noise alone seldom takes a slow part across both. */
bool shk_score_is_suspect(const shk_threshold_t *threshold, double score);
bool shk_score_is_good(const shk_threshold_t *threshold, double score);

/* Good on every side. */
bool shk_reading_is_good(const shk_threshold_t *threshold, const shk_reading_t *reading);

enum { SHK_CONFIRM_MAX_REPEATS = 12 };

typedef enum {
  SHK_CONFIRM_CLEARED,
  SHK_CONFIRM_OPEN,
  SHK_CONFIRM_UNSURE,
  SHK_CONFIRM_CONFIRMED,
} shk_confirm_state_t;

/* Start from {.state = SHK_CONFIRM_OPEN}. */
typedef struct {
  shk_confirm_state_t state;
  uint32_t repeats;
  float subject[SHK_CONFIRM_MAX_REPEATS];
  float control[SHK_CONFIRM_MAX_REPEATS];
} shk_confirm_t;

/* Clears an open confirmation if the score is good, which saves measuring a control. */
void shk_confirm_clear_if_good(shk_confirm_t *confirmation, const shk_threshold_t *threshold,
                               float subject);

/* Adds one repeat to an open confirmation, and closes it once the answer is known. */
void shk_confirm_add(shk_confirm_t *confirmation, const shk_threshold_t *threshold, float subject,
                     float control);

/* Sets the conclusion's measured and expected figures. */
void shk_confirm_report(const shk_confirm_t *confirmation, const shk_threshold_t *threshold,
                        shk_conclusion_t *conclusion);

SHK_END_DECLS

#endif
