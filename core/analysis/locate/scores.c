#include "core/analysis/locate/scores.h"

#include <math.h>

#include "core/analysis/thresholds.h"

double shk_score_figure(shk_symptom_t symptom, double score) {
  return symptom == SHK_SYMPTOM_LATENCY && score > 0 ? 1e9 / score : score;
}

shk_criteria_t shk_criteria_make(const shk_expect_t *expect, bool one_node, bool one_machine,
                                 const shk_switches_t *switches) {
  return (shk_criteria_t){
      .bandwidth_tolerance = one_node ? SHK_TOLERANCE_WITHIN_A_NODE : SHK_TOLERANCE_BETWEEN_NODES,
      .latency_margin_ns =
          one_machine ? SHK_LATENCY_MARGIN_ON_ONE_MACHINE_NS : SHK_LATENCY_MARGIN_NS,
      .expected_rate = expect->bytes_per_second,
      .expected_latency_ns = (double)expect->latency_ns,
      .oversubscription = SHK_MAX(expect->oversubscription, 1U),
      .switches = switches->count == 0 ? NULL : switches};
}

shk_threshold_t shk_threshold_make(shk_symptom_t symptom, double reference,
                                   const shk_criteria_t *criteria) {
  shk_limit_t limit = {.rule = SHK_RULE_BANDWIDTH,
                       .reference = reference,
                       .tolerance = criteria->bandwidth_tolerance,
                       .expected = criteria->expected_rate};
  if (symptom == SHK_SYMPTOM_LATENCY) {
    limit.rule = SHK_RULE_LATENCY;
    limit.tolerance = shk_tolerance_with_margin(SHK_LATENCY_TOLERANCE_AT_ANY_DISTANCE,
                                                criteria->latency_margin_ns, 1e9 / reference);
    limit.expected = shk_score_figure(symptom, criteria->expected_latency_ns);
  }
  return (shk_threshold_t){symptom, limit};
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

bool shk_reading_is_good(const shk_threshold_t *threshold, const shk_reading_t *reading) {
  return shk_score_is_good(&threshold->limit, shk_worse_score(threshold->symptom, reading));
}

void shk_confirm_report(const shk_confirm_t *confirmation, const shk_threshold_t *threshold,
                        shk_conclusion_t *conclusion) {
  const double peers =
      confirmation->repeats == 0 ? threshold->limit.reference : confirmation->reference;
  conclusion->measured = shk_score_figure(threshold->symptom, confirmation->measured);
  conclusion->expected = shk_score_figure(threshold->symptom, peers);
}
