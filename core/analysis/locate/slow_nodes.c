#include <math.h>
#include <stdlib.h>

#include "core/analysis/locate/node_summary.h"
#include "core/analysis/locate/retest.h"
#include "core/analysis/locate/slowness.h"
#include "core/analysis/statistics.h"

/* Up to this many suspects are retested alone. More share batches, which bounds the time. */
enum { BATCHES = 8, CLEAR_NODES_PER_SUSPECT = 3, GROUP_PASSES = 2 };

enum { CONTROLS = 2, DIPS_WORTH_CONTROLS = 4 };

static bool is_in_doubt(const shk_threshold_t *threshold, const shk_node_profile_t *node,
                        int side) {
  return side < shk_symptom_sides(threshold->symptom) && node->best_partner != SHK_NO_NODE &&
         shk_score_is_suspect(&threshold->limit, node->median[side]);
}

static uint32_t count_node_status(const shk_diagnosis_state_t *state, shk_node_status_t status) {
  uint32_t count = 0;
  for (uint32_t node = 0; node < state->node_count; node++) {
    count += state->nodes[node].status == status ? 1 : 0;
  }
  return count;
}

/* With two nodes there is no third to tell which end is at fault, so neither is suspected. */
static void find_suspects(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                          const shk_node_profile_t *profiles) {
  uint32_t surveyed = 0;
  for (uint32_t node = 0; node < state->node_count; node++) {
    surveyed += profiles[node].best_partner == SHK_NO_NODE ? 0 : 1;
  }
  for (uint32_t node = 0; node < state->node_count && surveyed > 2; node++) {
    if (is_in_doubt(threshold, &profiles[node], 0) || is_in_doubt(threshold, &profiles[node], 1)) {
      state->nodes[node].status = SHK_NODE_SUSPECT;
      state->nodes[node].good_partner = profiles[node].best_partner;
    }
  }
}

static shk_retest_t make_suspect(const shk_threshold_t *threshold,
                                 const shk_node_profile_t *profile, uint32_t node) {
  shk_retest_t suspected = {.ends = {node, SHK_NO_NODE}};
  for (int side = 1; side >= 0; side--) {
    if (is_in_doubt(threshold, profile, side)) {
      suspected.confirmations[side].state = SHK_CONFIRM_OPEN;
      suspected.surveyed = profile->median[side];
    }
  }
  return suspected;
}

/* Neighbours may share a switch, so they go into different batches. */
static void test_suspects(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                          const shk_node_profile_t *profiles) {
  const uint32_t suspects = count_node_status(state, SHK_NODE_SUSPECT);
  const uint32_t room = count_node_status(state, SHK_NODE_CLEAR) / CLEAR_NODES_PER_SUSPECT;
  const uint32_t needed = (suspects + SHK_MAX(room, 1U) - 1) / SHK_MAX(room, 1U);
  shk_retest_t *suspect_list = shk_diagnosis_allocate(state, suspects, sizeof *suspect_list);
  for (uint32_t batches = SHK_MAX(needed, (uint32_t)BATCHES); batches > 0 && suspect_list != NULL;
       batches--) {
    size_t count = 0;
    for (uint32_t node = 0, seen = 0; node < state->node_count; node++) {
      if (state->nodes[node].status == SHK_NODE_SUSPECT && seen++ % batches == 0) {
        suspect_list[count++] = make_suspect(threshold, &profiles[node], node);
      }
    }
    shk_retest(state, threshold, suspect_list, count);
    for (size_t i = 0; i < count; i++) {
      state->nodes[suspect_list[i].ends[0]].status = SHK_NODE_CLEAR;
      shk_suspect_conclude(state, threshold, &suspect_list[i]);
    }
  }
  free(suspect_list);
}

/* A node that happened to be paired mostly within its own switch looked healthy at first. */
static void find_suspects_again(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                                shk_profile_t *profile) {
  for (uint32_t node = 0; node < state->node_count; node++) {
    shk_node_state_t *node_state = &state->nodes[node];
    node_state->status =
        node_state->status == SHK_NODE_SUSPECT ? SHK_NODE_CLEAR : node_state->status;
  }
  free(profile->nodes);
  *profile = shk_profile_make(state, threshold->symptom);
  if (profile->nodes != NULL) {
    find_suspects(state, threshold, profile->nodes);
    shk_slow_groups_extend(state, threshold);
  }
}

static size_t count_dips(const shk_diagnosis_state_t *state, const shk_threshold_t *threshold) {
  size_t dips = 0;
  for (size_t i = 0; i < state->survey.count; i++) {
    const shk_reading_t *reading = &state->survey.items[i];
    const bool dipped =
        reading->outcome == SHK_READING_DONE &&
        shk_score_is_suspect(&threshold->limit, shk_worse_score(threshold->symptom, reading));
    dips += dipped ? 1 : 0;
  }
  return dips;
}

/* Short streams are noisy, so the survey's better readings may be above what the links really
 * carry. With those as the reference, many healthy parts would need a full retest to be cleared. So
 * it is lowered to the controls' score, but not below the survey's median, in case the controls
 * have slowed since. */
static shk_threshold_t make_threshold(shk_diagnosis_state_t *state, shk_symptom_t symptom,
                                      const shk_profile_t *profile) {
  shk_threshold_t threshold = shk_threshold_make(symptom, profile->reference, state->criteria);
  float scores[CONTROLS];
  if (symptom == SHK_SYMPTOM_BANDWIDTH && count_dips(state, &threshold) >= DIPS_WORTH_CONTROLS &&
      shk_controls_measure(state, &threshold, CONTROLS, scores) == CONTROLS) {
    const double alone = fmax(shk_quantile(scores, CONTROLS, 1), profile->typical);
    threshold.limit.reference = fmin(threshold.limit.reference, alone);
  }
  return threshold;
}

shk_threshold_t shk_slow_nodes_examine(shk_diagnosis_state_t *state, shk_symptom_t symptom) {
  shk_profile_t profile = shk_profile_make(state, symptom);
  const shk_threshold_t threshold = make_threshold(state, symptom, &profile);
  if (profile.nodes != NULL) {
    find_suspects(state, &threshold, profile.nodes);
    for (int pass = 0;
         pass < GROUP_PASSES && profile.nodes != NULL && shk_slow_groups_examine(state, &threshold);
         pass++) {
      find_suspects_again(state, &threshold, &profile);
    }
  }
  if (profile.nodes != NULL) {
    test_suspects(state, &threshold, profile.nodes);
  }
  shk_diagnosis_t *diagnosis = state->diagnosis;
  *(symptom == SHK_SYMPTOM_LATENCY ? &diagnosis->typical_latency_ns : &diagnosis->typical_rate) =
      shk_score_figure(symptom, profile.typical);
  free(profile.nodes);
  return threshold;
}
