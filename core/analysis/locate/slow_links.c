#include <stdlib.h>

#include "core/analysis/locate/crossings.h"
#include "core/analysis/locate/retest.h"
#include "core/analysis/locate/slowness.h"

enum {
  RECHECK_BATCHES = 8,
  MOST_CONFIRMATIONS = 16,
  WORTH_RECHECKING_AGAIN = 4,
  FURTHER_BATCHES = 4
};

static bool looks_slow(const shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                       const shk_reading_t *reading) {
  const float worse = shk_worse_score(threshold->symptom, reading);
  return reading->outcome == SHK_READING_DONE && shk_score_is_suspect(&threshold->limit, worse) &&
         shk_pair_is_clear(state, reading);
}

static int worst_first(const void *left, const void *right, void *context) {
  const shk_symptom_t symptom = *(const shk_symptom_t *)context;
  const float a = shk_worse_score(symptom, left);
  const float b = shk_worse_score(symptom, right);
  return (a > b) - (a < b);
}

static void sort_worst_first(shk_readings_t *readings, shk_symptom_t symptom) {
  if (readings->count > 1) {
    qsort_r(readings->items, readings->count, sizeof *readings->items, worst_first, &symptom);
  }
}

/* Most slow readings are lone dips, and one good reading is enough to show it, whatever else is
 * running. So they are first measured again in bulk. Moves those that stay slow to `persistent`. */
static void recheck(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                    shk_readings_t *waiting, shk_readings_t *persistent) {
  shk_batch_begin(state);
  size_t left = 0;
  for (size_t i = 0; i < waiting->count; i++) {
    const shk_reading_t reading = waiting->items[i];
    if (shk_batch_add(state, reading.node[0], reading.node[1]) == NULL) {
      waiting->items[left++] = reading;
    }
  }
  waiting->count = left;
  (void)shk_batch_measure(state, SHK_PAIR_TEST_RECHECK);
  for (size_t i = 0; i < state->batch_count; i++) {
    if (state->batch[i].outcome == SHK_READING_FAILED ||
        looks_slow(state, threshold, &state->batch[i])) {
      shk_readings_append(state, persistent, &state->batch[i]);
    }
  }
}

/* The first rechecks ran as many pairs at once as the survey. The few that are left run under less
 * load. */
static void recheck_again(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                          shk_readings_t *persistent) {
  shk_readings_t still = {0};
  recheck(state, threshold, persistent, &still);
  for (size_t i = 0; i < still.count; i++) {
    shk_readings_append(state, persistent, &still.items[i]);
  }
  free(still.items);
}

/* A node that slowed down late in the survey looks like a few slow links. */
static bool an_end_is_to_blame(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                               const shk_retest_t *link) {
  bool blamed = false;
  for (int end = 0; end < 2; end++) {
    state->nodes[link->ends[end]].status = SHK_NODE_SUSPECT;
  }
  for (int end = 0; end < 2; end++) {
    shk_retest_t node = {.ends = {link->ends[end], SHK_NO_NODE}};
    for (int side = 0; side < shk_symptom_sides(threshold->symptom); side++) {
      node.confirmations[side].state = SHK_CONFIRM_OPEN;
    }
    shk_retest(state, threshold, &node, 1);
    if (shk_suspect_is_proven(&node) && node.candidate.partners >= 2) {
      shk_diagnosis_retract(state, node.ends, 1);
      shk_suspect_conclude(state, threshold, &node);
      blamed = true;
    }
  }
  for (int end = 0; end < 2; end++) {
    shk_node_state_t *node = &state->nodes[link->ends[end]];
    node->status = node->status == SHK_NODE_SUSPECT ? SHK_NODE_CLEAR : node->status;
  }
  return blamed;
}

static void try_link(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                     shk_reading_t reading) {
  shk_retest_t link = {.ends = {reading.node[0], reading.node[1]}};
  for (int side = 0; side < shk_symptom_sides(threshold->symptom); side++) {
    const float score = shk_score(threshold->symptom, &reading, side);
    if (shk_score_is_suspect(&threshold->limit, score)) {
      link.confirmations[side].state = SHK_CONFIRM_OPEN;
      link.surveyed = score;
    }
  }
  /* With one end a suspect, the pair cannot be chosen as its own control. */
  state->nodes[link.ends[1]].status = SHK_NODE_SUSPECT;
  shk_retest(state, threshold, &link, 1);
  state->nodes[link.ends[1]].status = SHK_NODE_CLEAR;
  if (!shk_suspect_is_proven(&link) || !an_end_is_to_blame(state, threshold, &link)) {
    shk_suspect_conclude(state, threshold, &link);
  }
}

/* In a ring, a slow switch shows only as the two links by which the ring enters and leaves it. */
static void try_stretches(shk_diagnosis_state_t *state, const shk_threshold_t *threshold) {
  shk_groups_reset(state);
  for (size_t i = 0; i < state->survey.count; i++) {
    const shk_reading_t *reading = &state->survey.items[i];
    if (reading->outcome == SHK_READING_DONE && shk_pair_is_clear(state, reading) &&
        !looks_slow(state, threshold, reading)) {
      shk_groups_join(state, reading);
    }
  }
  shk_node_groups_t list = shk_groups_list(state);
  for (uint32_t i = 1; i < list.count && i <= MOST_CONFIRMATIONS; i++) {
    const shk_crossing_t alone = {.group = list.groups[i], .load = 1, .allowance = 1};
    shk_conclusion_t candidate = {
        .scope = SHK_BLAME_GROUP,
        .symptom = threshold->symptom,
        .proof = SHK_PROOF_ALONE,
        .nodes = alone.group.nodes,
        .node_count = alone.group.count,
        .ambiguous = list.count == 2 && alone.group.count == list.groups[0].count};
    if (shk_crossing_confirm(state, threshold, &alone, &candidate)) {
      shk_diagnosis_conclude(state, &candidate);
    }
  }
  shk_groups_free(&list);
}

static bool is_explained(const shk_diagnosis_state_t *state, const shk_reading_t *reading) {
  const shk_diagnosis_t *diagnosis = state->diagnosis;
  for (size_t i = 0; i < diagnosis->count; i++) {
    const shk_conclusion_t *known = &diagnosis->conclusions[i];
    if (known->scope == SHK_BLAME_LINK && known->proof != SHK_PROOF_NONE &&
        known->nodes[0] == reading->node[0] && known->nodes[1] == reading->node[1]) {
      return true;
    }
  }
  return !shk_pair_is_clear(state, reading);
}

void shk_slow_links_examine(shk_diagnosis_state_t *state, const shk_threshold_t *threshold) {
  shk_readings_t waiting = {0};
  shk_readings_t persistent = {0};
  for (size_t i = 0; i < state->survey.count; i++) {
    if (looks_slow(state, threshold, &state->survey.items[i])) {
      shk_readings_append(state, &waiting, &state->survey.items[i]);
    }
  }
  sort_worst_first(&waiting, threshold->symptom);
  /* A longer survey has more dips, and can spare more time for them. */
  const size_t batches =
      RECHECK_BATCHES + (state->survey.count / 8 / ((size_t)state->node_count + 1));
  for (size_t batch = 0; batch < batches && waiting.count > 0; batch++) {
    recheck(state, threshold, &waiting, &persistent);
  }
  state->diagnosis->passed_over += waiting.count;

  for (int batch = 0; batch < FURTHER_BATCHES && persistent.count >= WORTH_RECHECKING_AGAIN;
       batch++) {
    recheck_again(state, threshold, &persistent);
  }
  if (persistent.count >= 2) {
    try_stretches(state, threshold);
  }
  sort_worst_first(&persistent, threshold->symptom);
  for (size_t i = 0, confirmations = 0; i < persistent.count; i++) {
    if (is_explained(state, &persistent.items[i])) {
      continue;
    }
    if (confirmations++ < MOST_CONFIRMATIONS) {
      try_link(state, threshold, persistent.items[i]);
    } else {
      state->diagnosis->passed_over++;
    }
  }
  free(waiting.items);
  free(persistent.items);
}
