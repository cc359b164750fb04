/* Nodes that are slow with all their partners. */
#include <math.h>
#include <stdlib.h>

#include "core/diagnosis/saved_study.h"
#include "core/diagnosis/statistics.h"

enum { FEWEST_FOR_A_SPREAD = 8, FEWEST_IN_A_RACK = 4 };

typedef struct {
  float *bests;  /* for each node, in its worse direction; 0 with fewer than two partners */
  float *usuals; /* of those that have a best, in no order */
  size_t count;
} profile_t;

static void profile_node(shk_study_t *study, const shk_dossiers_t *dossiers, uint32_t node,
                         profile_t *profile) {
  for (shk_way_t way = SHK_WAY_BOTH; way < shk_study_ways(study); way++) {
    const shk_gathering_t seen = shk_dossiers_gather(
        study, dossiers, (shk_query_t){.part = node, .way = way, .at_a_glance = true});
    if (seen.partners < 2) {
      continue;
    }
    const float best = shk_quantile(study->scratch, seen.count, SHK_AT_BEST);
    profile->bests[node] = way == SHK_WAY_BOTH ? best : fminf(best, profile->bests[node]);
    if (way == SHK_WAY_BOTH) {
      profile->usuals[profile->count++] = shk_median(study->scratch, seen.count);
    }
  }
}

static uint32_t nominate(shk_study_t *study, profile_t *profile, double *spread) {
  const uint32_t count = study->inquiry->node_count;
  if (profile->count >= FEWEST_FOR_A_SPREAD) {
    *spread = shk_log_scatter(profile->usuals, profile->count);
  }
  size_t measured = 0;
  for (uint32_t node = 0; node < count; node++) {
    if (profile->bests[node] > 0) {
      profile->usuals[measured++] = profile->bests[node];
    }
  }
  const double line = shk_median(profile->usuals, measured) * pow(study->tolerance, 0.7);
  uint32_t suspects = 0;
  for (uint32_t node = 0; node < count; node++) {
    shk_study_node_t *state = &study->nodes[node];
    state->suspect = profile->bests[node] > 0 && profile->bests[node] < line && !state->has_company;
    suspects += state->suspect ? 1 : 0;
  }
  return suspects;
}

/* Neighbours by name are the likeliest to share a switch. */
static bool is_in_a_run(const shk_study_t *study, uint32_t node) {
  uint32_t first = node;
  while (first > 0 && node - first < FEWEST_IN_A_RACK && study->nodes[first - 1].suspect) {
    first--;
  }
  uint32_t end = node;
  while (end < study->inquiry->node_count && end - first < FEWEST_IN_A_RACK &&
         study->nodes[end].suspect) {
    end++;
  }
  return end - first >= FEWEST_IN_A_RACK;
}

/* A node may be well in itself and only far away, or behind a switch with nodes it never met. */
static bool has_an_excuse(const shk_study_t *study, uint32_t node, const shk_conclusion_t *charge,
                          double share) {
  const bool within_a_step = study->series->symptom == SHK_SYMPTOM_LATENCY &&
                             charge->measured * study->step < charge->expected;
  const bool like_a_group =
      study->detour > 0 && fabs(log(share / study->detour)) < -0.4 * log(study->tolerance);
  return (like_a_group && (within_a_step || study->sparse)) ||
         (within_a_step && study->sparse && is_in_a_run(study, node));
}

static void try_suspects(shk_study_t *study, const shk_dossiers_t *dossiers, uint32_t suspects,
                         double spread) {
  shk_peers_t peers = shk_peers_make(study);
  /* One lucky pair is a simpler cause than several slow nodes. */
  const bool rests_on_luck = peers.count == 1 && suspects > 1;
  peers.spread = spread;
  const shk_court_t court = {.dossiers = dossiers,
                             .peers = &peers,
                             .tolerance = study->tolerance,
                             .part_count = study->inquiry->node_count,
                             .fewest_members = 1};
  for (uint32_t node = 0; node < study->inquiry->node_count; node++) {
    shk_conclusion_t charge;
    double share = 0;
    if (study->nodes[node].suspect && shk_court_try(study, &court, node, &charge, &share)) {
      uint32_t accused = node;
      charge.proof = rests_on_luck || has_an_excuse(study, node, &charge, share) ? SHK_PROOF_NONE
                                                                                 : charge.proof;
      charge.culprit = SHK_CULPRIT_NODE;
      charge.nodes = &accused;
      charge.node_count = 1;
      study->inquiry->nodes[node].standing = SHK_STANDING_SUSPECT;
      shk_study_conclude(study, &charge);
    }
  }
  free(peers.dips);
}

void shk_study_nodes(shk_study_t *study) {
  const uint32_t count = study->inquiry->node_count;
  for (uint32_t node = 0; node < count; node++) {
    study->nodes[node].part = node;
  }
  profile_t profile = {.bests = shk_inquiry_allocate(study->inquiry, count, sizeof(float)),
                       .usuals = shk_inquiry_allocate(study->inquiry, count, sizeof(float))};
  shk_dossiers_t dossiers;
  if (shk_dossiers_make(study, count, &dossiers) && profile.bests != NULL &&
      profile.usuals != NULL) {
    for (uint32_t node = 0; node < count; node++) {
      profile_node(study, &dossiers, node, &profile);
    }
    double spread = 0;
    const uint32_t suspects = nominate(study, &profile, &spread);
    if (suspects > 0) {
      try_suspects(study, &dossiers, suspects, spread);
    }
  }
  shk_dossiers_free(&dossiers);
  free(profile.bests);
  free(profile.usuals);
  shk_study_set_aside(study);
}
