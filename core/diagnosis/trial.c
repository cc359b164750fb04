#include "core/diagnosis/trial.h"

#include <math.h>

#include "core/diagnosis/statistics.h"
#include "core/diagnosis/tolerances.h"

/* How far from the reference towards the tolerance, on a logarithmic scale, each line is drawn. */
#define SUSPECT_FROM 0.8
#define GOOD_UP_TO 0.4

#define SCATTERS_OUTSIDE_NOISE 3.0
#define QUIET_SCATTER 0.04
#define CRAWLING 50.0 /* times slower than the worst of its peers */

enum { FEWEST_TO_CLEAR = 3, FEWEST_TO_CONFIRM = 6 };

double shk_score_figure(shk_symptom_t symptom, double score) {
  return symptom == SHK_SYMPTOM_LATENCY && score > 0 ? 1e9 / score : score;
}

shk_yardstick_t shk_yardstick_make(shk_symptom_t symptom, double reference,
                                   const shk_criteria_t *criteria) {
  shk_yardstick_t yardstick = {symptom, reference, criteria->bandwidth_tolerance,
                               criteria->expected_rate};
  if (symptom == SHK_SYMPTOM_LATENCY) {
    yardstick.tolerance = fmin(SHK_LATENCY_TOLERANCE_AT_ANY_DISTANCE,
                               1 / (1 + (criteria->latency_margin_ns * reference / 1e9)));
    yardstick.expected = shk_score_figure(symptom, criteria->expected_latency_ns);
  }
  return yardstick;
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
static double line_under(const shk_yardstick_t *yardstick, double peers, double extent) {
  const double line = peers * pow(yardstick->tolerance, extent);
  return peers >= yardstick->expected ? fmax(line, yardstick->expected) : line;
}

bool shk_score_is_suspect(const shk_yardstick_t *yardstick, double score) {
  return score < yardstick->reference &&
         score < line_under(yardstick, yardstick->reference, SUSPECT_FROM);
}

bool shk_score_is_good(const shk_yardstick_t *yardstick, double score) {
  return score >= yardstick->reference ||
         score >= line_under(yardstick, yardstick->reference, GOOD_UP_TO);
}

bool shk_reading_is_good(const shk_yardstick_t *yardstick, const shk_reading_t *reading) {
  return shk_score_is_good(yardstick, shk_worse_score(yardstick->symptom, reading));
}

void shk_trial_clear_if_good(shk_trial_t *trial, const shk_yardstick_t *yardstick, float subject) {
  if (trial->state == SHK_TRIAL_OPEN && shk_score_is_good(yardstick, subject)) {
    trial->state = SHK_TRIAL_CLEARED;
  }
}

/* Were subject and control alike, all of six subjects would fall below all of six controls once in
 * 924 trials, and all of twelve below all but two of twelve once in 30,000. The short trial is
 * therefore trusted only when the controls are quiet. */
static shk_trial_state_t judge(shk_trial_t trial, const shk_yardstick_t *yardstick) {
  const uint32_t repeats = trial.repeats;
  const bool last = repeats == SHK_TRIAL_MOST_REPEATS;
  const double best = shk_quantile(trial.subject, repeats, 1);
  const double usual = shk_median(trial.subject, repeats);
  const double peers = shk_median(trial.control, repeats);
  const double poor_peer = shk_quantile(trial.control, repeats, last ? 0.15 : 0);
  const double scatter = shk_log_scatter(trial.control, repeats);

  if (repeats >= FEWEST_TO_CLEAR && best >= line_under(yardstick, peers, GOOD_UP_TO)) {
    return SHK_TRIAL_CLEARED;
  }
  /* Each repeat of so slow a link takes seconds. */
  if (repeats >= FEWEST_TO_CLEAR && yardstick->symptom == SHK_SYMPTOM_BANDWIDTH &&
      best * CRAWLING < poor_peer) {
    return SHK_TRIAL_CONFIRMED;
  }
  if (repeats != FEWEST_TO_CONFIRM && !last) {
    return SHK_TRIAL_OPEN;
  }
  /* A healthy pair that is far apart has most of the allowance for latency used up already, and
   * noise could add the rest to its usual reading. */
  const double judged = yardstick->symptom == SHK_SYMPTOM_LATENCY ? best : usual;
  const bool matters = judged < line_under(yardstick, peers, 1);
  const bool outside_noise =
      best < poor_peer && usual < peers * exp(-SCATTERS_OUTSIDE_NOISE * scatter);
  const bool beyond_doubt = last || scatter < QUIET_SCATTER || best < poor_peer / 2;
  if (matters && outside_noise && beyond_doubt) {
    return SHK_TRIAL_CONFIRMED;
  }
  if (!last) {
    return SHK_TRIAL_OPEN;
  }
  return usual < line_under(yardstick, peers, 1) ? SHK_TRIAL_UNSURE : SHK_TRIAL_CLEARED;
}

void shk_trial_add(shk_trial_t *trial, const shk_yardstick_t *yardstick, float subject,
                   float control) {
  if (trial->state == SHK_TRIAL_OPEN) {
    trial->subject[trial->repeats] = subject;
    trial->control[trial->repeats++] = control;
    trial->state = judge(*trial, yardstick);
  }
}

void shk_trial_report(const shk_trial_t *trial, const shk_yardstick_t *yardstick,
                      shk_conclusion_t *conclusion) {
  shk_trial_t copy = *trial;
  const double peers =
      copy.repeats == 0 ? yardstick->reference : shk_median(copy.control, copy.repeats);
  conclusion->measured =
      shk_score_figure(yardstick->symptom, shk_median(copy.subject, copy.repeats));
  conclusion->expected = shk_score_figure(yardstick->symptom, peers);
}
