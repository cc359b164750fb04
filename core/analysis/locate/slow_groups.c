#include <stdlib.h>
#include <string.h>

#include "core/analysis/locate/crossings.h"
#include "core/analysis/locate/slowness.h"

enum { FIRST_TURNS = 4, TURNS_WITH_GROUPS = 10, MAX_ATTEMPTS = 3 };

static bool both_suspect(const shk_diagnosis_state_t *state, const shk_reading_t *reading) {
  return state->nodes[reading->node[0]].status == SHK_NODE_SUSPECT &&
         state->nodes[reading->node[1]].status == SHK_NODE_SUSPECT;
}

static bool join_in_survey(shk_diagnosis_state_t *state, const shk_threshold_t *threshold) {
  bool joined = false;
  for (size_t i = 0; i < state->survey.count; i++) {
    const shk_reading_t *reading = &state->survey.items[i];
    if (both_suspect(state, reading) && shk_reading_is_good(threshold, reading)) {
      shk_groups_join(state, reading);
      joined = true;
    }
  }
  return joined;
}

/* For retests: they are few, so a lower bar lets in no slow node by chance. */
static bool is_fast_enough(const shk_threshold_t *threshold, const shk_reading_t *reading) {
  return reading->outcome == SHK_READING_DONE &&
         !shk_score_is_suspect(&threshold->limit, shk_worse_score(threshold->symptom, reading));
}

static bool join_neighbours(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                            uint32_t turn) {
  bool joined = false;
  shk_groups_pair_neighbours(state, SHK_NODE_SUSPECT, turn);
  (void)shk_batch_measure(state, SHK_PAIR_TEST_RECHECK);
  for (size_t i = 0; i < state->batch_count; i++) {
    if (is_fast_enough(threshold, &state->batch[i])) {
      shk_groups_join(state, &state->batch[i]);
      joined = true;
    }
  }
  return joined;
}

/* A sampled survey seldom pairs two nodes of one switch, so suspects are also paired with their
 * neighbours. Where there are groups it takes more turns, or a bad node or a dip would split one in
 * two. */
static shk_node_groups_t find_groups(shk_diagnosis_state_t *state,
                                     const shk_threshold_t *threshold) {
  shk_groups_reset(state);
  bool any = join_in_survey(state, threshold);
  for (uint32_t turn = 0; turn < (any ? TURNS_WITH_GROUPS : FIRST_TURNS); turn++) {
    any = join_neighbours(state, threshold, turn) || any;
  }
  return shk_groups_list(state);
}

static void set_node_status(shk_diagnosis_state_t *state, shk_node_group_t group,
                            shk_node_status_t status) {
  for (uint32_t i = 0; i < group.count; i++) {
    state->nodes[group.nodes[i]].status = status;
  }
}

/* A switch that has lost one of its uplinks still carries a single pair at full speed. Where there
 * is a topology, the test under load is left to the stage that can compare switches. */
static shk_conclusion_t try_group(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                                  shk_node_group_t group) {
  shk_conclusion_t candidate = {.scope = SHK_BLAME_GROUP,
                                .symptom = threshold->symptom,
                                .nodes = group.nodes,
                                .node_count = group.count};
  const shk_crossing_t alone = {.group = group, .load = 1, .allowance = 1};
  const shk_crossing_t loaded = {
      .group = group, .load = group.count, .allowance = (float)state->criteria->oversubscription};
  if (shk_crossing_confirm(state, threshold, &alone, &candidate)) {
    candidate.proof = SHK_PROOF_ALONE;
  } else if (threshold->symptom == SHK_SYMPTOM_BANDWIDTH && state->criteria->switches == NULL &&
             shk_crossing_confirm(state, threshold, &loaded, &candidate)) {
    candidate.proof = SHK_PROOF_UNDER_LOAD;
  }
  return candidate;
}

static uint32_t count_clear(const shk_diagnosis_state_t *state) {
  uint32_t count = 0;
  for (uint32_t node = 0; node < state->node_count; node++) {
    count += shk_node_is_clear(state, node) ? 1 : 0;
  }
  return count;
}

bool shk_slow_groups_examine(shk_diagnosis_state_t *state, const shk_threshold_t *threshold) {
  shk_node_groups_t list = find_groups(state, threshold);
  /* When nearly everyone is in some group, the largest has to stand for the healthy. */
  const bool divided = list.count > 0 && count_clear(state) < 2;
  bool found = false;
  if (divided) {
    set_node_status(state, list.groups[0], SHK_NODE_CLEAR);
  }
  for (uint32_t i = divided ? 1 : 0; i < list.count; i++) {
    shk_conclusion_t candidate = try_group(state, threshold, list.groups[i]);
    candidate.ambiguous = divided || count_clear(state) <= list.groups[i].count;
    set_node_status(state, list.groups[i], SHK_NODE_CLEAR);
    if (candidate.proof == SHK_PROOF_NONE) {
      continue;
    }
    /* Three or more switches that all slow down under load were built that way. */
    if (candidate.proof == SHK_PROOF_UNDER_LOAD && divided && list.count > 2) {
      candidate.proof = SHK_PROOF_NONE;
    }
    shk_diagnosis_conclude(state, &candidate);
    found = found || candidate.proof != SHK_PROOF_NONE;
  }
  shk_groups_free(&list);
  return found;
}

/* Pairs each suspect that has attempts left with one of the group's nodes. */
static bool test_against_group(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                               shk_conclusion_t *group, uint32_t *attempts) {
  shk_batch_begin(state);
  for (uint32_t node = 0, slots = 0; node < state->node_count && slots < group->node_count;
       node++) {
    if (state->nodes[node].status == SHK_NODE_SUSPECT && attempts[node] < MAX_ATTEMPTS) {
      attempts[node]++;
      (void)shk_batch_add(state, node, group->nodes[slots++]);
    }
  }
  if (state->batch_count == 0 || !shk_batch_measure(state, SHK_PAIR_TEST_RECHECK)) {
    return false;
  }
  for (size_t i = 0; i < state->batch_count; i++) {
    if (is_fast_enough(threshold, &state->batch[i])) {
      shk_conclusion_add_node(state, group, state->batch[i].node[0]);
    }
  }
  return true;
}

void shk_slow_groups_extend(shk_diagnosis_state_t *state, const shk_threshold_t *threshold) {
  uint32_t *attempts = shk_diagnosis_allocate(state, state->node_count, sizeof *attempts);
  for (size_t i = 0; i < state->diagnosis->count && attempts != NULL; i++) {
    shk_conclusion_t *group = &state->diagnosis->conclusions[i];
    bool offering = group->scope == SHK_BLAME_GROUP && group->proof != SHK_PROOF_NONE &&
                    group->symptom == threshold->symptom;
    memset(attempts, 0, state->node_count * sizeof *attempts);
    while (offering) {
      offering = test_against_group(state, threshold, group, attempts);
    }
  }
  free(attempts);
}
