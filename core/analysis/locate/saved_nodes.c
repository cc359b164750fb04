/* Nodes that are slow with all their partners. */
#include <math.h>
#include <stdlib.h>

#include "core/analysis/locate/saved_analysis.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

enum { FEWEST_FOR_A_SPREAD = 8, FEWEST_IN_A_RACK = 4 };

typedef struct {
  float *bests;   /* for each node, in its worse direction; 0 with fewer than two partners */
  float *medians; /* of those that have a best, in no order */
  size_t count;
} profile_t;

static void profile_node(shk_analysis_t *analysis, const shk_samples_by_part_t *samples_by_part,
                         uint32_t node, profile_t *profile) {
  for (shk_way_t way = SHK_WAY_BOTH; way < shk_analysis_ways(analysis); way++) {
    const shk_sample_counts_t seen = shk_samples_by_part_gather(
        analysis, samples_by_part,
        (shk_sample_query_t){.part = node, .way = way, .subsample = true});
    if (seen.partners < 2) {
      continue;
    }
    const float best = shk_quantile(analysis->scratch, seen.count, SHK_QUANTILE_AT_BEST);
    profile->bests[node] = way == SHK_WAY_BOTH ? best : fminf(best, profile->bests[node]);
    if (way == SHK_WAY_BOTH) {
      profile->medians[profile->count++] = shk_median(analysis->scratch, seen.count);
    }
  }
}

static uint32_t find_suspects(shk_analysis_t *analysis, profile_t *profile, double *part_spread) {
  const uint32_t count = analysis->state->node_count;
  if (profile->count >= FEWEST_FOR_A_SPREAD) {
    *part_spread = shk_log_spread(profile->medians, profile->count);
  }
  size_t measured = 0;
  for (uint32_t node = 0; node < count; node++) {
    if (profile->bests[node] > 0) {
      profile->medians[measured++] = profile->bests[node];
    }
  }
  const double line = shk_median(profile->medians, measured) *
                      pow(analysis->tolerance, SHK_SAVED_NODE_SUSPECT_FROM);
  uint32_t suspects = 0;
  for (uint32_t node = 0; node < count; node++) {
    shk_analysis_node_t *node_state = &analysis->nodes[node];
    node_state->suspect =
        profile->bests[node] > 0 && profile->bests[node] < line && !node_state->in_fast_group;
    suspects += node_state->suspect ? 1 : 0;
  }
  return suspects;
}

/* Neighbours by name are the likeliest to share a switch. */
static bool is_in_a_run(const shk_analysis_t *analysis, uint32_t node) {
  uint32_t first = node;
  while (first > 0 && node - first < FEWEST_IN_A_RACK && analysis->nodes[first - 1].suspect) {
    first--;
  }
  uint32_t end = node;
  while (end < analysis->state->node_count && end - first < FEWEST_IN_A_RACK &&
         analysis->nodes[end].suspect) {
    end++;
  }
  return end - first >= FEWEST_IN_A_RACK;
}

/* A healthy node may only be far away, or behind a switch with nodes that it was never paired
 * with. */
static bool may_be_only_distant(const shk_analysis_t *analysis, uint32_t node,
                                const shk_conclusion_t *candidate, double share) {
  const bool within_a_step = analysis->series->symptom == SHK_SYMPTOM_LATENCY &&
                             candidate->measured * analysis->step < candidate->expected;
  const bool like_a_group =
      analysis->detour > 0 &&
      fabs(log(share / analysis->detour)) < -SHK_LIKE_A_GROUP_UP_TO * log(analysis->tolerance);
  return (like_a_group && (within_a_step || analysis->sparse)) ||
         (within_a_step && analysis->sparse && is_in_a_run(analysis, node));
}

static void test_suspects(shk_analysis_t *analysis, const shk_samples_by_part_t *samples_by_part,
                          uint32_t suspects, double part_spread) {
  shk_peer_statistics_t peers = shk_peer_statistics(analysis);
  /* One lucky pair is a simpler cause than several slow nodes. */
  const bool may_be_chance = peers.count == 1 && suspects > 1;
  peers.part_spread = part_spread;
  const shk_outlier_test_t outlier_test = {.samples_by_part = samples_by_part,
                                           .peers = &peers,
                                           .tolerance = analysis->tolerance,
                                           .part_count = analysis->state->node_count,
                                           .fewest_members = 1};
  for (uint32_t node = 0; node < analysis->state->node_count; node++) {
    shk_conclusion_t candidate;
    double share = 0;
    if (analysis->nodes[node].suspect &&
        shk_outlier_test_run(analysis, &outlier_test, node, &candidate, &share)) {
      uint32_t suspected = node;
      candidate.proof = may_be_chance || may_be_only_distant(analysis, node, &candidate, share)
                            ? SHK_PROOF_NONE
                            : candidate.proof;
      candidate.scope = SHK_BLAME_NODE;
      candidate.nodes = &suspected;
      candidate.node_count = 1;
      analysis->state->nodes[node].status = SHK_NODE_SUSPECT;
      shk_analysis_conclude(analysis, &candidate);
    }
  }
  free(peers.dips);
}

void shk_analysis_nodes(shk_analysis_t *analysis) {
  const uint32_t count = analysis->state->node_count;
  for (uint32_t node = 0; node < count; node++) {
    analysis->nodes[node].part = node;
  }
  profile_t profile = {.bests = shk_diagnosis_allocate(analysis->state, count, sizeof(float)),
                       .medians = shk_diagnosis_allocate(analysis->state, count, sizeof(float))};
  shk_samples_by_part_t samples_by_part;
  if (shk_samples_by_part_make(analysis, count, &samples_by_part) && profile.bests != NULL &&
      profile.medians != NULL) {
    for (uint32_t node = 0; node < count; node++) {
      profile_node(analysis, &samples_by_part, node, &profile);
    }
    double part_spread = 0;
    const uint32_t suspects = find_suspects(analysis, &profile, &part_spread);
    if (suspects > 0) {
      test_suspects(analysis, &samples_by_part, suspects, part_spread);
    }
  }
  shk_samples_by_part_free(&samples_by_part);
  free(profile.bests);
  free(profile.medians);
  shk_analysis_set_aside(analysis);
}
