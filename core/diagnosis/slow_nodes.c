#include <math.h>
#include <stdlib.h>

#include "core/diagnosis/profile.h"
#include "core/diagnosis/retest.h"
#include "core/diagnosis/slowness.h"
#include "core/diagnosis/statistics.h"

/* Up to this many suspects are tried alone. More share batches, which bounds the time. */
enum { BATCHES = 8, CLEAR_NODES_FOR_A_CASE = 3, GROUP_PASSES = 2 };

enum { CONTROLS = 2, DIPS_WORTH_CONTROLS = 4 };

static bool is_in_doubt(const shk_yardstick_t *yardstick, const shk_node_profile_t *node,
                        int side) {
  return side < shk_symptom_sides(yardstick->symptom) && node->best_partner != SHK_NO_NODE &&
         shk_score_is_suspect(yardstick, node->usual[side]);
}

static uint32_t count_standing(const shk_inquiry_t *inquiry, shk_standing_t standing) {
  uint32_t count = 0;
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    count += inquiry->nodes[node].standing == standing ? 1 : 0;
  }
  return count;
}

/* With two nodes there is no third to tell which end is at fault, so neither is suspected. */
static void nominate(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                     const shk_node_profile_t *profiles) {
  uint32_t surveyed = 0;
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    surveyed += profiles[node].best_partner == SHK_NO_NODE ? 0 : 1;
  }
  for (uint32_t node = 0; node < inquiry->node_count && surveyed > 2; node++) {
    if (is_in_doubt(yardstick, &profiles[node], 0) || is_in_doubt(yardstick, &profiles[node], 1)) {
      inquiry->nodes[node].standing = SHK_STANDING_SUSPECT;
      inquiry->nodes[node].good_partner = profiles[node].best_partner;
    }
  }
}

static shk_case_t open_case(const shk_yardstick_t *yardstick, const shk_node_profile_t *profile,
                            uint32_t node) {
  shk_case_t accused = {.ends = {node, SHK_NO_NODE}};
  for (int side = 1; side >= 0; side--) {
    if (is_in_doubt(yardstick, profile, side)) {
      accused.trials[side].state = SHK_TRIAL_OPEN;
      accused.surveyed = profile->usual[side];
    }
  }
  return accused;
}

/* Neighbours may share a switch, so they go into different batches. */
static void try_suspects(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                         const shk_node_profile_t *profiles) {
  const uint32_t suspects = count_standing(inquiry, SHK_STANDING_SUSPECT);
  const uint32_t room = count_standing(inquiry, SHK_STANDING_CLEAR) / CLEAR_NODES_FOR_A_CASE;
  const uint32_t needed = (suspects + SHK_MAX(room, 1U) - 1) / SHK_MAX(room, 1U);
  shk_case_t *cases = shk_inquiry_allocate(inquiry, suspects, sizeof *cases);
  for (uint32_t batches = SHK_MAX(needed, (uint32_t)BATCHES); batches > 0 && cases != NULL;
       batches--) {
    size_t count = 0;
    for (uint32_t node = 0, seen = 0; node < inquiry->node_count; node++) {
      if (inquiry->nodes[node].standing == SHK_STANDING_SUSPECT && seen++ % batches == 0) {
        cases[count++] = open_case(yardstick, &profiles[node], node);
      }
    }
    shk_retest(inquiry, yardstick, cases, count);
    for (size_t i = 0; i < count; i++) {
      inquiry->nodes[cases[i].ends[0]].standing = SHK_STANDING_CLEAR;
      shk_case_close(inquiry, yardstick, &cases[i]);
    }
  }
  free(cases);
}

/* A node that happened to meet mostly others of its own switch looked well at first. */
static void nominate_again(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                           shk_profile_t *profile) {
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    shk_node_state_t *state = &inquiry->nodes[node];
    state->standing =
        state->standing == SHK_STANDING_SUSPECT ? SHK_STANDING_CLEAR : state->standing;
  }
  free(profile->nodes);
  *profile = shk_profile_make(inquiry, yardstick->symptom);
  if (profile->nodes != NULL) {
    nominate(inquiry, yardstick, profile->nodes);
    shk_slow_groups_adopt(inquiry, yardstick);
  }
}

static size_t count_dips(const shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  size_t dips = 0;
  for (size_t i = 0; i < inquiry->survey.count; i++) {
    const shk_reading_t *reading = &inquiry->survey.items[i];
    const bool dipped =
        reading->outcome == SHK_READING_DONE &&
        shk_score_is_suspect(yardstick, shk_worse_score(yardstick->symptom, reading));
    dips += dipped ? 1 : 0;
  }
  return dips;
}

/* Short streams scatter both ways, so the survey's better readings may be above what the links can
 * really carry. Held to those, many a healthy part would need a whole trial to be cleared. The
 * survey's middle is the limit, in case the controls have slowed since. */
static shk_yardstick_t make_yardstick(shk_inquiry_t *inquiry, shk_symptom_t symptom,
                                      const shk_profile_t *profile) {
  shk_yardstick_t yardstick = shk_yardstick_make(symptom, profile->reference, inquiry->criteria);
  float scores[CONTROLS];
  if (symptom == SHK_SYMPTOM_BANDWIDTH && count_dips(inquiry, &yardstick) >= DIPS_WORTH_CONTROLS &&
      shk_controls_measure(inquiry, &yardstick, CONTROLS, scores) == CONTROLS) {
    const double alone = fmax(shk_quantile(scores, CONTROLS, 1), profile->typical);
    yardstick.reference = fmin(yardstick.reference, alone);
  }
  return yardstick;
}

shk_yardstick_t shk_slow_nodes_examine(shk_inquiry_t *inquiry, shk_symptom_t symptom) {
  shk_profile_t profile = shk_profile_make(inquiry, symptom);
  const shk_yardstick_t yardstick = make_yardstick(inquiry, symptom, &profile);
  if (profile.nodes != NULL) {
    nominate(inquiry, &yardstick, profile.nodes);
    for (int pass = 0; pass < GROUP_PASSES && profile.nodes != NULL &&
                       shk_slow_groups_examine(inquiry, &yardstick);
         pass++) {
      nominate_again(inquiry, &yardstick, &profile);
    }
  }
  if (profile.nodes != NULL) {
    try_suspects(inquiry, &yardstick, profile.nodes);
  }
  shk_diagnosis_t *diagnosis = inquiry->diagnosis;
  *(symptom == SHK_SYMPTOM_LATENCY ? &diagnosis->typical_latency_ns : &diagnosis->typical_rate) =
      shk_score_figure(symptom, profile.typical);
  free(profile.nodes);
  return yardstick;
}
