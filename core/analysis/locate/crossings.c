#include "core/analysis/locate/crossings.h"

#include <stdlib.h>

#include "core/analysis/locate/retest.h"
#include "core/analysis/statistics.h"

/* Measures the batch, and gives its median score on each side. */
static bool measure_medians(shk_diagnosis_state_t *state, shk_symptom_t symptom, float medians[2]) {
  float *scores = shk_diagnosis_allocate(state, state->batch_count, sizeof *scores);
  size_t count = 0;
  const bool loaded = state->batch_count > 1 && symptom == SHK_SYMPTOM_BANDWIDTH;
  if (scores != NULL &&
      shk_batch_measure(state, loaded ? SHK_PAIR_TEST_LOAD : SHK_PAIR_TEST_CONFIRM)) {
    for (int side = 0; side < 2; side++) {
      count = 0;
      for (size_t i = 0; i < state->batch_count; i++) {
        if (state->batch[i].outcome != SHK_READING_MISSED) {
          scores[count++] = shk_score(symptom, &state->batch[i], side);
        }
      }
      medians[side] = shk_median(scores, count);
    }
  }
  free(scores);
  return count > 0;
}

static void set_aside(shk_diagnosis_state_t *state, shk_node_group_t group, bool aside) {
  for (uint32_t i = 0; i < group.count; i++) {
    state->nodes[group.nodes[i]].set_aside = aside;
  }
}

static bool is_outsider(const shk_diagnosis_state_t *state, uint32_t node) {
  return !state->nodes[node].set_aside && shk_node_is_clear(state, node);
}

/* The outsiders are spread over the cluster, so that no other switch bears the load. */
static void add_crossings(shk_diagnosis_state_t *state, shk_node_group_t group, uint32_t load,
                          uint32_t repeat) {
  uint32_t outsiders = 0;
  set_aside(state, group, true);
  for (uint32_t node = 0; node < state->node_count; node++) {
    outsiders += is_outsider(state, node) ? 1 : 0;
  }
  shk_batch_begin(state);
  uint32_t added = 0;
  uint32_t passed = 0;
  for (uint32_t i = 0; i < state->node_count && added < load; i++) {
    const uint32_t turned = (i + (repeat * (state->node_count / SHK_CONFIRM_MAX_REPEATS + 1)));
    const uint32_t node = state->order[turned % state->node_count];
    if (is_outsider(state, node) && (uint64_t)passed++ * load >= (uint64_t)added * outsiders) {
      (void)shk_batch_add(state, group.nodes[(added++ + repeat) % group.count], node);
    }
  }
  set_aside(state, group, false);
}

bool shk_crossing_measure(shk_diagnosis_state_t *state, shk_symptom_t symptom,
                          shk_node_group_t group, uint32_t load, uint32_t repeat,
                          float medians[2]) {
  add_crossings(state, group, load, repeat);
  return measure_medians(state, symptom, medians);
}

/* As many pairs again that cross nothing in doubt: within the group, then among the rest. */
static void add_controls(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                         shk_node_group_t group, size_t load) {
  shk_batch_begin(state);
  for (uint32_t i = 0; i + 1 < group.count && state->batch_count < load; i += 2) {
    (void)shk_batch_add(state, group.nodes[i], group.nodes[i + 1]);
  }
  bool added = true;
  while (added && state->batch_count < load) {
    added = shk_batch_add_control(state, threshold) != NULL;
  }
}

static bool is_open(const shk_confirm_t confirmations[2]) {
  return confirmations[0].state == SHK_CONFIRM_OPEN || confirmations[1].state == SHK_CONFIRM_OPEN;
}

static bool repeat_once(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                        const shk_crossing_t *crossing, uint32_t repeat,
                        shk_confirm_t confirmations[2], shk_conclusion_t *candidate) {
  float subject[2] = {0};
  float control[2] = {0};
  if (!shk_crossing_measure(state, threshold->symptom, crossing->group, crossing->load, repeat,
                            subject)) {
    return false;
  }
  const size_t load = state->batch_count;
  shk_conclusion_add_peer(candidate, state->batch[0].node[1]);
  for (int side = 0; side < 2; side++) {
    shk_confirm_clear_if_good(&confirmations[side], &threshold->limit,
                              subject[side] * crossing->allowance);
  }
  if (crossing->peer == NULL) {
    add_controls(state, threshold, crossing->group, load);
  } else {
    add_crossings(state, *crossing->peer, (uint32_t)load, repeat);
  }
  if (!is_open(confirmations) || !measure_medians(state, threshold->symptom, control)) {
    return false;
  }
  for (int side = 0; side < 2; side++) {
    shk_confirm_add(&confirmations[side], &threshold->limit, subject[side],
                    control[side] / crossing->allowance);
  }
  return is_open(confirmations);
}

bool shk_crossing_confirm(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                          const shk_crossing_t *crossing, shk_conclusion_t *candidate) {
  /* The user's floor is for a pair alone. */
  shk_threshold_t own = *threshold;
  own.limit.expected = crossing->load == 1 ? own.limit.expected : 0;
  shk_confirm_t confirmations[2] = {{.state = SHK_CONFIRM_OPEN}, {.state = SHK_CONFIRM_OPEN}};
  uint32_t repeat = 0;
  while (repeat_once(state, &own, crossing, repeat, confirmations, candidate)) {
    repeat++;
  }
  candidate->sending = confirmations[0].state == SHK_CONFIRM_CONFIRMED;
  candidate->receiving = confirmations[1].state == SHK_CONFIRM_CONFIRMED;
  shk_confirm_report(&confirmations[candidate->sending ? 0 : 1], &own, candidate);
  return candidate->sending || candidate->receiving;
}
