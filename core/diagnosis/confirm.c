#include "core/diagnosis/confirm.h"

#include <math.h>

#include "core/diagnosis/statistics.h"
#include "core/diagnosis/tolerances.h"

/* How far from the reference towards the tolerance, on a logarithmic scale, each line is drawn. */
#define SUSPECT_FROM 0.8
#define GOOD_UP_TO 0.4

#define SIGMAS_OUTSIDE_NOISE 3.0
#define QUIET_SPREAD 0.04
#define VERY_SLOW 50.0 /* times slower than the worst of its peers */

enum { FEWEST_TO_CLEAR = 3, FEWEST_TO_CONFIRM = 6 };

double shk_score_figure(shk_symptom_t symptom, double score) {
  return symptom == SHK_SYMPTOM_LATENCY && score > 0 ? 1e9 / score : score;
}

shk_threshold_t shk_threshold_make(shk_symptom_t symptom, double reference,
                                   const shk_criteria_t *criteria) {
  shk_threshold_t threshold = {symptom, reference, criteria->bandwidth_tolerance,
                               criteria->expected_rate};
  if (symptom == SHK_SYMPTOM_LATENCY) {
    threshold.tolerance = fmin(SHK_LATENCY_TOLERANCE_AT_ANY_DISTANCE,
                               1 / (1 + (criteria->latency_margin_ns * reference / 1e9)));
    threshold.expected = shk_score_figure(symptom, criteria->expected_latency_ns);
  }
  return threshold;
}

int shk_symptom_sides(shk_symptom_t symptom) {
  return symptom == SHK_SYMPTOM_BANDWIDTH ? 2 : 1;
}

float shk_score(shk_symptom_t symptom, const shk_reading_t *reading, int side) {
  if (reading->outcome != SHK_READING_DONE) {
    return 0;
  }
  return symptom == SHK_SYMPTOM_BANDWIDTH ? reading->rate[side]
                                          : (float)shk_score_figure(symptom, reading->latency_ns);
}

float shk_worse_score(shk_symptom_t symptom, const shk_reading_t *reading) {
  return fminf(shk_score(symptom, reading, 0), shk_score(symptom, reading, 1));
}

/* The user's floor counts against one part only while its peers are above it. */
static double line_under(const shk_threshold_t *threshold, double peers, double extent) {
  const double line = peers * pow(threshold->tolerance, extent);
  return peers >= threshold->expected ? fmax(line, threshold->expected) : line;
}

bool shk_score_is_suspect(const shk_threshold_t *threshold, double score) {
  return score < threshold->reference &&
         score < line_under(threshold, threshold->reference, SUSPECT_FROM);
}

bool shk_score_is_good(const shk_threshold_t *threshold, double score) {
  return score >= threshold->reference ||
         score >= line_under(threshold, threshold->reference, GOOD_UP_TO);
}

bool shk_reading_is_good(const shk_threshold_t *threshold, const shk_reading_t *reading) {
  return shk_score_is_good(threshold, shk_worse_score(threshold->symptom, reading));
}

void shk_confirm_clear_if_good(shk_confirm_t *confirmation, const shk_threshold_t *threshold,
                               float subject) {
  if (confirmation->state == SHK_CONFIRM_OPEN && shk_score_is_good(threshold, subject)) {
    confirmation->state = SHK_CONFIRM_CLEARED;
  }
}

/* If subject and control were alike, all of six subjects would fall below all of six controls once
 * in 924 times, and all of twelve below all but two of twelve once in 30,000. So six repeats are
 * trusted only when the controls are quiet. */
static shk_confirm_state_t judge(shk_confirm_t confirmation, const shk_threshold_t *threshold) {
  const uint32_t repeats = confirmation.repeats;
  const bool last = repeats == SHK_CONFIRM_MAX_REPEATS;
  const double best = shk_quantile(confirmation.subject, repeats, 1);
  const double median = shk_median(confirmation.subject, repeats);
  const double peers = shk_median(confirmation.control, repeats);
  const double poor_peer = shk_quantile(confirmation.control, repeats, last ? 0.15 : 0);
  const double spread = shk_log_spread(confirmation.control, repeats);

  if (repeats >= FEWEST_TO_CLEAR && best >= line_under(threshold, peers, GOOD_UP_TO)) {
    return SHK_CONFIRM_CLEARED;
  }
  /* Each repeat of so slow a link takes seconds. */
  if (repeats >= FEWEST_TO_CLEAR && threshold->symptom == SHK_SYMPTOM_BANDWIDTH &&
      best * VERY_SLOW < poor_peer) {
    return SHK_CONFIRM_CONFIRMED;
  }
  if (repeats != FEWEST_TO_CONFIRM && !last) {
    return SHK_CONFIRM_OPEN;
  }
  /* A healthy pair that is far apart has most of the allowance for latency used up already, and
   * noise could add the rest to its usual reading. */
  const double judged = threshold->symptom == SHK_SYMPTOM_LATENCY ? best : median;
  const bool matters = judged < line_under(threshold, peers, 1);
  const bool outside_noise =
      best < poor_peer && median < peers * exp(-SIGMAS_OUTSIDE_NOISE * spread);
  const bool beyond_doubt = last || spread < QUIET_SPREAD || best < poor_peer / 2;
  if (matters && outside_noise && beyond_doubt) {
    return SHK_CONFIRM_CONFIRMED;
  }
  if (!last) {
    return SHK_CONFIRM_OPEN;
  }
  return median < line_under(threshold, peers, 1) ? SHK_CONFIRM_UNSURE : SHK_CONFIRM_CLEARED;
}

void shk_confirm_add(shk_confirm_t *confirmation, const shk_threshold_t *threshold, float subject,
                     float control) {
  if (confirmation->state == SHK_CONFIRM_OPEN) {
    confirmation->subject[confirmation->repeats] = subject;
    confirmation->control[confirmation->repeats++] = control;
    confirmation->state = judge(*confirmation, threshold);
  }
}

void shk_confirm_report(const shk_confirm_t *confirmation, const shk_threshold_t *threshold,
                        shk_conclusion_t *conclusion) {
  shk_confirm_t copy = *confirmation;
  const double peers =
      copy.repeats == 0 ? threshold->reference : shk_median(copy.control, copy.repeats);
  conclusion->measured =
      shk_score_figure(threshold->symptom, shk_median(copy.subject, copy.repeats));
  conclusion->expected = shk_score_figure(threshold->symptom, peers);
}
