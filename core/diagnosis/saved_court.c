/* Whether a part is slow: by enough to matter, with nearly every partner, and beyond noise and
 * luck. */
#include <math.h>

#include "core/diagnosis/saved_study.h"
#include "core/diagnosis/statistics.h"
#include "core/diagnosis/trial.h"

#define SCATTERS_OUTSIDE_NOISE 5.0
#define SCATTER_OF_A_MEDIAN 1.25 /* times that of a mean */
#define SCATTERS_BETWEEN_QUARTILES 1.35

/* With fewer healthy samples, the scatter of the suspect's own counts as noise too. */
enum { FEWEST_TO_SHOW_THE_NOISE = 6 };

/* A latency that so many healthy pairs have too is a step of the tree. */
#define COMMON_STEP 0.05

typedef struct {
  shk_gathering_t seen;
  float quartiles[3];
  float best;
  double shortfall;
} evidence_t;

/* Each quartile is compared with its like, since the steps of a tree give the scores several peaks
 * and a median alone may fall on either. */
static evidence_t weigh(shk_study_t *study, const shk_court_t *court, shk_query_t query) {
  evidence_t evidence = {.seen = shk_dossiers_gather(study, court->dossiers, query)};
  float ratios[3];
  for (int i = 0; i < 3; i++) {
    evidence.quartiles[i] = shk_quantile(study->scratch, evidence.seen.count, (i + 1) / 4.0);
    ratios[i] = evidence.quartiles[i] / court->peers->quartiles[i];
  }
  evidence.best = shk_quantile(study->scratch, evidence.seen.count, SHK_AT_BEST);
  evidence.shortfall = shk_median(ratios, 3);
  return evidence;
}

static bool is_slow(const shk_court_t *court, const evidence_t *evidence) {
  return evidence->seen.partners >= 2 && evidence->seen.members >= court->fewest_members &&
         evidence->shortfall < court->tolerance &&
         evidence->best < court->peers->best * sqrt(court->tolerance);
}

static bool is_certain(const shk_study_t *study, const shk_court_t *court,
                       const evidence_t *evidence) {
  const shk_peers_t *peers = court->peers;
  const double own =
      log((double)evidence->quartiles[2] / evidence->quartiles[0]) / SCATTERS_BETWEEN_QUARTILES;
  const double scatter =
      peers->count < FEWEST_TO_SHOW_THE_NOISE ? fmax(own, peers->scatter) : peers->scatter;
  const double noise =
      fmax(peers->spread, scatter * SCATTER_OF_A_MEDIAN / sqrt(evidence->seen.partners));
  const bool may_be_far = study->series->symptom == SHK_SYMPTOM_LATENCY &&
                          evidence->shortfall > study->step &&
                          (double)shk_peers_as_low(study, peers, evidence->quartiles[0]) >
                              COMMON_STEP * (double)peers->count;
  return -log(evidence->shortfall) > SCATTERS_OUTSIDE_NOISE * noise && !may_be_far &&
         shk_peers_rule_out_luck(study, peers, evidence->quartiles[1], evidence->seen.partners,
                                 court->part_count);
}

static bool suffers(shk_study_t *study, const shk_court_t *court, shk_query_t query,
                    shk_way_t way) {
  query.way = way;
  const evidence_t evidence = weigh(study, court, query);
  return evidence.seen.count > 0 && evidence.shortfall < sqrt(court->tolerance);
}

bool shk_court_try(shk_study_t *study, const shk_court_t *court, uint32_t part,
                   shk_conclusion_t *charge, double *share) {
  bool slow = false;
  *charge = (shk_conclusion_t){0};
  for (shk_way_t way = SHK_WAY_BOTH;
       way < shk_study_ways(study) && court->peers->count > 0 && charge->proof == SHK_PROOF_NONE;
       way++) {
    shk_query_t query = {.part = part, .way = way, .without_suspects = true};
    const evidence_t evidence = weigh(study, court, query);
    if (!is_slow(court, &evidence)) {
      continue;
    }
    slow = true;
    *share = evidence.quartiles[1];
    charge->proof = is_certain(study, court, &evidence) ? SHK_PROOF_REPEATED : SHK_PROOF_NONE;
    charge->partners = evidence.seen.partners;
    charge->sending = suffers(study, court, query, SHK_WAY_OUT);
    charge->receiving = suffers(study, court, query, SHK_WAY_IN);
    query.as_scores = true;
    const double score =
        shk_median(study->scratch, shk_dossiers_gather(study, court->dossiers, query).count);
    charge->measured = shk_score_figure(study->series->symptom, score);
    charge->expected =
        shk_score_figure(study->series->symptom, score * court->peers->quartiles[1] / *share);
  }
  return slow;
}
