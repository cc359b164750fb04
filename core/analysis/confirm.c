#include "core/analysis/confirm.h"

#include <math.h>

#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

/* Whether the subject's readings are below the controls' by more than noise. It gets its own copy
 * of them, since the statistics reorder and overwrite. */
typedef bool noise_test_fn(shk_confirm_t readings, const shk_limit_t *limit, bool is_last);

/* All but one of the subject's are clearly under all but one of the controls; or, for an early
 * answer, all under all of a few controls that are quiet. */
static bool is_below_most_controls(shk_confirm_t readings, const shk_limit_t *limit, bool is_last) {
  const uint32_t count = readings.repeats;
  const double spared = is_last ? 1.0 / (count - 1) : 0;
  const double poor = shk_quantile(readings.control, count, spared);
  return (is_last || poor > (1 - SHK_QUIET_SPREAD) * shk_quantile(readings.control, count, 1)) &&
         shk_quantile(readings.subject, count, 1 - spared) < poor * sqrt(limit->tolerance);
}

static double log_range(float *values, size_t count) {
  return log((double)shk_quantile(values, count, 1) / shk_quantile(values, count, 0));
}

/* With too few readings for a spread, the gap between the two sets must exceed the range of either;
 * several times over, for an early answer. */
static bool has_wide_gap(shk_confirm_t readings, const shk_limit_t *limit, bool is_last) {
  (void)limit;
  const uint32_t count = readings.repeats;
  const double best = shk_quantile(readings.subject, count, 1);
  const double gap = log(shk_quantile(readings.control, count, 0) / best);
  const double range = fmax(log_range(readings.subject, count), log_range(readings.control, count));
  return gap > (is_last ? range : SHK_RANGES_FOR_AN_EARLY_ANSWER * fmax(range, SHK_QUIET_RANGE));
}

/* A reference that is not measured again shows no noise, so the subject's own must serve. */
static bool exceeds_own_error(shk_confirm_t readings, const shk_limit_t *limit, bool is_last) {
  (void)is_last;
  const double error = shk_log_spread(readings.subject, readings.repeats) / sqrt(readings.repeats);
  return readings.measured < readings.reference * exp(-SHK_SIGMAS * fmax(error, limit->noise));
}

typedef struct {
  /* How far from the reference towards the tolerance a score is still good, on a log scale. */
  double good_up_to;
  uint32_t fewest_to_clear;
  uint32_t fewest_to_confirm;
  uint32_t most_repeats;
  bool by_best;                /* its best reading must be slow, and not just its median */
  noise_test_fn *beyond_noise; /* NULL if the tolerance alone decides */
} rule_t;

static const rule_t rules[] = {
    /* Streams that fail to overlap, or paths that happen not to meet, give one good repeat. */
    [SHK_RULE_UNDER_LOAD] = {0.4, UINT32_MAX, 4, 8, false, is_below_most_controls},
    /* A device's repeat takes seconds, and is steady. */
    [SHK_RULE_DEVICE] = {0.5, 1, 3, 6, false, has_wide_gap},
    /* A baseline's repeats may be of several subjects, each with a limit of its own. So they are
     * cleared one by one, with shk_confirm_clear_if_good(). */
    [SHK_RULE_BASELINE] = {0.5, UINT32_MAX, 6, 6, false, exceeds_own_error},
    [SHK_RULE_BASELINE_DEVICE] = {0.5, UINT32_MAX, 3, 3, false, exceeds_own_error},
    [SHK_RULE_BASELINE_SHARED_CPUS] = {0.5, UINT32_MAX, 12, 12, false, exceeds_own_error},
    [SHK_RULE_TWICE] = {1, 1, 2, 2, true, NULL},
};

uint32_t shk_confirm_most_repeats(shk_confirm_rule_t rule) {
  return rules[rule].most_repeats;
}

double shk_tolerance_with_margin(double share, double margin_ns, double reference_ns) {
  return fmin(share, 1 / (1 + (margin_ns / reference_ns)));
}

/* The user's floor counts against one part only while its peers are above it. */
static double line_under(const shk_limit_t *limit, double reference, double extent) {
  const double line = reference * pow(limit->tolerance, extent);
  return reference >= limit->expected ? fmax(line, limit->expected) : line;
}

bool shk_score_is_slow(const shk_limit_t *limit, double score) {
  return score < line_under(limit, limit->reference, 1) &&
         score < limit->reference * exp(-SHK_SIGMAS * limit->noise);
}

bool shk_score_is_good(const shk_limit_t *limit, double score) {
  return score >= limit->reference ||
         score >= line_under(limit, limit->reference, rules[limit->rule].good_up_to);
}

void shk_confirm_clear_if_good(shk_confirm_t *confirmation, const shk_limit_t *limit,
                               double subject) {
  if (confirmation->state == SHK_CONFIRM_OPEN && shk_score_is_good(limit, subject)) {
    confirmation->state = SHK_CONFIRM_CLEARED;
  }
}

static shk_confirm_state_t decide(shk_confirm_t *readings, const shk_limit_t *limit) {
  const rule_t *rule = &rules[limit->rule];
  const uint32_t count = readings->repeats;
  const bool is_last = count == rule->most_repeats;
  const double best = shk_quantile(readings->subject, count, 1);
  const double slow_below = line_under(limit, readings->reference, 1);
  if (count >= rule->fewest_to_clear &&
      best >= line_under(limit, readings->reference, rule->good_up_to)) {
    return SHK_CONFIRM_CLEARED;
  }
  if (count >= rule->fewest_to_confirm &&
      (rule->by_best ? best : readings->measured) < slow_below &&
      (rule->beyond_noise == NULL || rule->beyond_noise(*readings, limit, is_last))) {
    return SHK_CONFIRM_CONFIRMED;
  }
  if (!is_last) {
    return SHK_CONFIRM_OPEN;
  }
  return readings->measured < slow_below ? SHK_CONFIRM_UNSURE : SHK_CONFIRM_CLEARED;
}

void shk_confirm_add(shk_confirm_t *confirmation, const shk_limit_t *limit, float subject,
                     float control) {
  if (confirmation->state == SHK_CONFIRM_OPEN) {
    confirmation->subject[confirmation->repeats] = subject;
    confirmation->control[confirmation->repeats++] = control;
    confirmation->measured = shk_median(confirmation->subject, confirmation->repeats);
    confirmation->reference = shk_median(confirmation->control, confirmation->repeats);
    confirmation->state = decide(confirmation, limit);
  }
}
