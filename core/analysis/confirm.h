/* Is this subject really worse than its reference: its peers, its past, --expect or its rating?
 *
 * One low reading only makes a suspect. The caller measures it again, and adds each repeat until
 * the confirmation closes. It must be slow by enough to matter, every time, and by more than noise.
 * All readings are scores, where higher is better: a time is given as its reciprocal. */
#ifndef CORE_ANALYSIS_CONFIRM_H
#define CORE_ANALYSIS_CONFIRM_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* What is measured. It decides how many repeats are taken, and what counts as noise. */
typedef enum {
  SHK_RULE_UNDER_LOAD, /* of a switch's uplinks, in turn with another's */
  SHK_RULE_DEVICE,     /* in turn with a typical device */
  SHK_RULE_BASELINE,   /* against a saved figure */
  SHK_RULE_BASELINE_DEVICE,
  SHK_RULE_BASELINE_SHARED_CPUS,
  SHK_RULE_TWICE, /* against a fixed figure, which it must miss both times */
} shk_confirm_rule_t;

typedef struct {
  shk_confirm_rule_t rule;
  double reference; /* what a healthy subject scores */
  double tolerance; /* the share of that below which one is slow */
  double expected;  /* the user's own floor, or 0 */
  double noise;     /* what is known of it beforehand, as a spread of logarithms; or 0 */
} shk_limit_t;

/* The tolerance for a time, which must grow by both a share and a margin. */
double shk_tolerance_with_margin(double share, double margin_ns, double reference_ns);

/* Tests of a single score. A slow one is beyond both the tolerance and the known noise. There is a
 * gap between slow and good, so that noise alone seldom takes a slow part across both. */
bool shk_score_is_slow(const shk_limit_t *limit, double score);

bool shk_score_is_good(const shk_limit_t *limit, double score);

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
  double measured; /* the medians of the subject and of the control so far */
  double reference;
  float subject[SHK_CONFIRM_MAX_REPEATS];
  float control[SHK_CONFIRM_MAX_REPEATS];
} shk_confirm_t;

/* After so many repeats a confirmation is always closed. */
uint32_t shk_confirm_most_repeats(shk_confirm_rule_t rule);

/* Clears an open confirmation if the score is good, which saves measuring a control. */
void shk_confirm_clear_if_good(shk_confirm_t *confirmation, const shk_limit_t *limit,
                               double subject);

/* Adds one repeat to an open confirmation, and closes it once the answer is known. The controls
 * take the place of the limit's reference; where none is measured, give that as the control. */
void shk_confirm_add(shk_confirm_t *confirmation, const shk_limit_t *limit, float subject,
                     float control);

SHK_END_DECLS

#endif
