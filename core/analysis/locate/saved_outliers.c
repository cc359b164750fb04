/* Whether a part is slow: by enough to matter, with nearly every partner, and beyond noise and
 * chance. */
#include <math.h>

#include "core/analysis/locate/saved_analysis.h"
#include "core/analysis/locate/scores.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

#define SPREAD_OF_A_MEDIAN 1.25 /* times that of a mean */
#define SIGMAS_BETWEEN_QUARTILES 1.35

/* With fewer healthy samples, the spread of the suspect's own counts as noise too. */
enum { FEWEST_TO_SHOW_THE_NOISE = 6 };

typedef struct {
  shk_sample_counts_t seen;
  float quartiles[3];
  float best;
  double shortfall;
} evidence_t;

/* Compares quartile with quartile, since hop counts give the scores several peaks and a median
 * alone may fall on any of them. */
static evidence_t evaluate(shk_analysis_t *analysis, const shk_outlier_test_t *outlier_test,
                           shk_sample_query_t query) {
  evidence_t evidence = {
      .seen = shk_samples_by_part_gather(analysis, outlier_test->samples_by_part, query)};
  float ratios[3];
  for (int i = 0; i < 3; i++) {
    evidence.quartiles[i] = shk_quantile(analysis->scratch, evidence.seen.count, (i + 1) / 4.0);
    ratios[i] = evidence.quartiles[i] / outlier_test->peers->quartiles[i];
  }
  evidence.best = shk_quantile(analysis->scratch, evidence.seen.count, SHK_QUANTILE_AT_BEST);
  evidence.shortfall = shk_median(ratios, 3);
  return evidence;
}

static bool is_slow(const shk_outlier_test_t *outlier_test, const evidence_t *evidence) {
  return evidence->seen.partners >= 2 && evidence->seen.members >= outlier_test->fewest_members &&
         evidence->shortfall < outlier_test->tolerance &&
         evidence->best < outlier_test->peers->best * sqrt(outlier_test->tolerance);
}

static bool is_certain(const shk_analysis_t *analysis, const shk_outlier_test_t *outlier_test,
                       const evidence_t *evidence) {
  const shk_peer_statistics_t *peers = outlier_test->peers;
  const double own =
      log((double)evidence->quartiles[2] / evidence->quartiles[0]) / SIGMAS_BETWEEN_QUARTILES;
  const double spread =
      peers->count < FEWEST_TO_SHOW_THE_NOISE ? fmax(own, peers->spread) : peers->spread;
  const double noise =
      fmax(peers->part_spread, spread * SPREAD_OF_A_MEDIAN / sqrt(evidence->seen.partners));
  const bool may_be_far = analysis->series->symptom == SHK_SYMPTOM_LATENCY &&
                          evidence->shortfall > analysis->step &&
                          (double)shk_peers_as_low(analysis, peers, evidence->quartiles[0]) >
                              SHK_SHARE_WITH_EXTRA_HOPS * (double)peers->count;
  return -log(evidence->shortfall) > SHK_SIGMAS_SAVED_PART * noise && !may_be_far &&
         shk_peers_rule_out_chance(analysis, peers, evidence->quartiles[1], evidence->seen.partners,
                                   outlier_test->part_count);
}

static bool suffers(shk_analysis_t *analysis, const shk_outlier_test_t *outlier_test,
                    shk_sample_query_t query, shk_way_t way) {
  query.way = way;
  const evidence_t evidence = evaluate(analysis, outlier_test, query);
  return evidence.seen.count > 0 && evidence.shortfall < sqrt(outlier_test->tolerance);
}

bool shk_outlier_test_run(shk_analysis_t *analysis, const shk_outlier_test_t *outlier_test,
                          uint32_t part, shk_conclusion_t *candidate, double *share) {
  bool slow = false;
  *candidate = (shk_conclusion_t){0};
  for (shk_way_t way = SHK_WAY_BOTH;
       way < shk_analysis_ways(analysis) && outlier_test->peers->count > 0 &&
       candidate->proof == SHK_PROOF_NONE;
       way++) {
    shk_sample_query_t query = {.part = part, .way = way, .without_suspects = true};
    const evidence_t evidence = evaluate(analysis, outlier_test, query);
    if (!is_slow(outlier_test, &evidence)) {
      continue;
    }
    slow = true;
    *share = evidence.quartiles[1];
    candidate->proof =
        is_certain(analysis, outlier_test, &evidence) ? SHK_PROOF_REPEATED : SHK_PROOF_NONE;
    candidate->partners = evidence.seen.partners;
    candidate->sending = suffers(analysis, outlier_test, query, SHK_WAY_OUT);
    candidate->receiving = suffers(analysis, outlier_test, query, SHK_WAY_IN);
    query.as_scores = true;
    const double score = shk_median(
        analysis->scratch,
        shk_samples_by_part_gather(analysis, outlier_test->samples_by_part, query).count);
    candidate->measured = shk_score_figure(analysis->series->symptom, score);
    candidate->expected = shk_score_figure(analysis->series->symptom,
                                           score * outlier_test->peers->quartiles[1] / *share);
  }
  return slow;
}
