#include "core/analysis/locate/retest.h"

#include <math.h>

#include "core/base/random.h"

enum { FAILURES_TO_BLAME = 2 };

const shk_reading_t *shk_batch_add_control(shk_diagnosis_state_t *state,
                                           const shk_threshold_t *threshold) {
  const shk_readings_t *survey = &state->survey;
  const uint64_t start = shk_hash_add(state->batch_number, state->batch_count);
  for (size_t i = 0; i < survey->count; i++) {
    const shk_reading_t *past = &survey->items[((start % survey->count) + i) % survey->count];
    if (shk_pair_is_clear(state, past) && shk_reading_is_good(threshold, past)) {
      const shk_reading_t *slot = shk_batch_add(state, past->node[0], past->node[1]);
      if (slot != NULL) {
        return slot;
      }
    }
  }
  for (uint32_t node = 0; node < state->node_count; node++) {
    if (shk_node_is_clear(state, node) && shk_batch_can_add(state, node)) {
      return shk_batch_add(state, node, shk_batch_find_partner(state, node, 0, shk_node_is_clear));
    }
  }
  return NULL;
}

size_t shk_controls_measure(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                            int pairs, float *scores) {
  size_t count = 0;
  for (int i = 0; i < pairs; i++) {
    shk_batch_begin(state);
    const shk_reading_t *reading = shk_batch_add_control(state, threshold);
    if (reading != NULL && shk_batch_measure(state, SHK_PAIR_TEST_CONFIRM) &&
        reading->outcome == SHK_READING_DONE) {
      scores[count++] = fmaxf(shk_score(threshold->symptom, reading, 0),
                              shk_score(threshold->symptom, reading, 1));
    }
  }
  return count;
}

static bool is_open(const shk_retest_t *suspected) {
  return suspected->failures < FAILURES_TO_BLAME &&
         (suspected->confirmations[0].state == SHK_CONFIRM_OPEN ||
          suspected->confirmations[1].state == SHK_CONFIRM_OPEN);
}

static bool is_grouped(const shk_diagnosis_state_t *state, uint32_t node) {
  return state->nodes[node].status == SHK_NODE_GROUPED;
}

/* A node behind a bad switch is fast only with the others there. So besides its nearest healthy
 * neighbours, it is paired with its best partner, and with nodes known to be behind a bad
 * switch. */
static uint32_t choose_partner(const shk_diagnosis_state_t *state, uint32_t node, uint32_t repeat) {
  uint32_t partner = SHK_NO_NODE;
  if (repeat == SHK_MAX_REFERENCE_PEERS) {
    partner = state->nodes[node].good_partner;
  } else if (repeat == SHK_MAX_REFERENCE_PEERS + 1 || repeat == SHK_MAX_REFERENCE_PEERS + 2) {
    partner = shk_batch_find_partner(state, node, repeat % 2, is_grouped);
  }
  if (shk_batch_can_add(state, partner) &&
      (shk_node_is_clear(state, partner) || is_grouped(state, partner))) {
    return partner;
  }
  return shk_batch_find_partner(state, node, repeat % SHK_MAX_REFERENCE_PEERS, shk_node_is_clear);
}

static void add_suspects(shk_diagnosis_state_t *state, shk_retest_t *suspect_list, size_t count,
                         uint32_t repeat) {
  for (size_t i = 0; i < count; i++) {
    const uint32_t *ends = suspect_list[i].ends;
    suspect_list[i].slot = NULL;
    if (is_open(&suspect_list[i])) {
      const bool is_link = ends[1] != SHK_NO_NODE;
      suspect_list[i].slot =
          shk_batch_add(state, ends[0], is_link ? ends[1] : choose_partner(state, ends[0], repeat));
    }
  }
}

/* Returns whether the suspect still needs a control to be compared with. */
static bool take_reading(const shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                         shk_retest_t *suspected) {
  suspected->reading = suspected->slot == NULL ? (shk_reading_t){0} : *suspected->slot;
  const shk_reading_t *reading = &suspected->reading;
  if (reading->outcome == SHK_READING_MISSED) {
    return false;
  }
  const bool fair = suspected->ends[1] != SHK_NO_NODE || !is_grouped(state, reading->node[1]);
  if (fair) {
    shk_conclusion_add_peer(&suspected->candidate, reading->node[1]);
  }
  if (fair && reading->outcome == SHK_READING_FAILED) {
    /* Stalls with just one partner may be that partner's. */
    const bool repeats = suspected->ends[1] == SHK_NO_NODE && suspected->failures > 0 &&
                         reading->stalls > 0 && reading->node[1] == suspected->failed_with;
    suspected->failures += repeats ? 0 : 1;
    suspected->failed_with = reading->node[1];
    shk_conclusion_add_evidence(&suspected->candidate, reading);
  } else if (fair && reading->incident != 0 && !suspected->candidate.lossy) {
    suspected->candidate.incident = reading->incident;
  }
  for (int side = 0; side < 2; side++) {
    shk_confirm_clear_if_good(&suspected->confirmations[side], &threshold->limit,
                              shk_score(threshold->symptom, reading, side));
  }
  return is_open(suspected);
}

/* A control that loses packets would make anything look good. */
static bool is_unusable(const shk_reading_t *control) {
  return control->outcome == SHK_READING_MISSED ||
         (control->outcome == SHK_READING_FAILED && control->stalls > 0);
}

/* With no other pair to go by, as with two nodes, each direction is the other's control. */
static void compare(const shk_threshold_t *threshold, shk_retest_t *suspected,
                    const shk_reading_t *control) {
  const shk_reading_t *reading = &suspected->reading;
  if (reading->outcome == SHK_READING_MISSED || (control != NULL && is_unusable(control))) {
    return;
  }
  for (int side = 0; side < 2; side++) {
    const float peer = control == NULL ? shk_score(threshold->symptom, reading, 1 - side)
                                       : shk_score(threshold->symptom, control, side);
    shk_confirm_add(&suspected->confirmations[side], &threshold->limit,
                    shk_score(threshold->symptom, reading, side), peer);
  }
}

/* Suspects that share a batch share it with their control, so that all run under the same load. */
static bool repeat_once(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                        shk_retest_t *suspect_list, size_t count, uint32_t repeat) {
  shk_batch_begin(state);
  const shk_reading_t *control = count > 1 ? shk_batch_add_control(state, threshold) : NULL;
  const size_t controls = state->batch_count;
  add_suspects(state, suspect_list, count, repeat);
  if (state->batch_count == controls || !shk_batch_measure(state, SHK_PAIR_TEST_CONFIRM)) {
    return false;
  }
  bool wants_control = false;
  for (size_t i = 0; i < count; i++) {
    wants_control = take_reading(state, threshold, &suspect_list[i]) || wants_control;
  }
  if (wants_control && control == NULL) {
    shk_batch_begin(state);
    control = shk_batch_add_control(state, threshold);
    if (!shk_batch_measure(state, SHK_PAIR_TEST_CONFIRM)) {
      return false;
    }
  }
  for (size_t i = 0; i < count && wants_control; i++) {
    compare(threshold, &suspect_list[i], control);
  }
  return true;
}

void shk_retest(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                shk_retest_t *suspect_list, size_t count) {
  for (size_t i = 0; i < count; i++) {
    suspect_list[i].candidate.proof = count == 1 ? SHK_PROOF_ALONE : SHK_PROOF_SIDE_BY_SIDE;
  }
  /* Some repeats may be missed, when a partner is lost. */
  uint32_t repeat = 0;
  while (repeat < 2 * SHK_CONFIRM_MAX_REPEATS &&
         repeat_once(state, threshold, suspect_list, count, repeat)) {
    repeat++;
  }
}

bool shk_suspect_is_proven(const shk_retest_t *suspected) {
  return suspected->failures >= FAILURES_TO_BLAME ||
         suspected->confirmations[0].state == SHK_CONFIRM_CONFIRMED ||
         suspected->confirmations[1].state == SHK_CONFIRM_CONFIRMED;
}

void shk_suspect_conclude(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                          shk_retest_t *suspected) {
  const shk_confirm_t *confirmations = suspected->confirmations;
  const shk_confirm_state_t worst = SHK_MAX(confirmations[0].state, confirmations[1].state);
  if (worst == SHK_CONFIRM_CLEARED && !shk_suspect_is_proven(suspected)) {
    return;
  }
  shk_conclusion_t *candidate = &suspected->candidate;
  const bool is_link = suspected->ends[1] != SHK_NO_NODE;
  candidate->scope = is_link ? SHK_BLAME_LINK : SHK_BLAME_NODE;
  candidate->nodes = suspected->ends;
  candidate->node_count = is_link ? 2 : 1;
  candidate->proof = shk_suspect_is_proven(suspected) ? candidate->proof : SHK_PROOF_NONE;
  candidate->symptom = SHK_SYMPTOM_UNREACHABLE;
  if (suspected->failures < FAILURES_TO_BLAME) {
    candidate->symptom = threshold->symptom;
    candidate->lossy = candidate->symptom == SHK_SYMPTOM_LATENCY && suspected->reading.stalls > 0;
    candidate->sending = confirmations[0].state == worst;
    candidate->receiving =
        confirmations[1].state == worst || shk_symptom_sides(candidate->symptom) == 1;
    shk_confirm_report(&confirmations[candidate->sending ? 0 : 1], threshold, candidate);
  }
  if (candidate->proof == SHK_PROOF_NONE && candidate->measured == 0) {
    candidate->measured = shk_score_figure(threshold->symptom, suspected->surveyed);
  }
  shk_diagnosis_conclude(state, candidate);
}
