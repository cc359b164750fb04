#include "core/analysis/locate/reachability.h"

#include <stdlib.h>

#include "core/analysis/locate/groups.h"

enum { FAILURES_TO_SUSPECT = 2, MOST_LINK_BATCHES = 4, CROSSINGS = 3 };

void shk_reach_note(shk_diagnosis_state_t *state, const shk_reading_t *reading) {
  for (int side = 0; side < 2; side++) {
    shk_node_state_t *node = &state->nodes[reading->node[side]];
    if (reading->outcome == SHK_READING_DONE) {
      node->failure_count = 0;
      node->good_partner = reading->node[1 - side];
    } else if (reading->outcome == SHK_READING_FAILED) {
      node->failure_count++;
    }
  }
}

static bool is_working(const shk_diagnosis_state_t *state, uint32_t node) {
  return node != SHK_NO_NODE && state->nodes[node].status == SHK_NODE_CLEAR &&
         state->diagnosis->measured[node];
}

static bool is_doubted(const shk_diagnosis_state_t *state, uint32_t node) {
  return state->criteria->doubted != NULL && state->criteria->doubted[node];
}

/* Prefers its last good partner, which may be on its side of a break. */
static uint32_t choose_reference_peer(const shk_diagnosis_state_t *state, uint32_t node,
                                      const shk_conclusion_t *candidate) {
  uint32_t reference_peer = state->nodes[node].good_partner;
  if (candidate->reference_peer_count == 0 && is_working(state, reference_peer) &&
      shk_batch_can_add(state, reference_peer)) {
    return reference_peer;
  }
  reference_peer = shk_batch_find_partner(state, node, 0, is_working);
  if (candidate->reference_peer_count > 0 && reference_peer == candidate->reference_peers[0]) {
    reference_peer = shk_batch_find_partner(state, node, 1, is_working);
  }
  return reference_peer;
}

typedef struct {
  uint32_t node;
  uint32_t attempts;
  const shk_reading_t *reading;
  shk_conclusion_t candidate;
} suspect_test_t;

static void evaluate(shk_diagnosis_state_t *state, suspect_test_t *suspect_test) {
  const shk_reading_t *reading = suspect_test->reading;
  shk_node_state_t *node = &state->nodes[suspect_test->node];
  suspect_test->attempts++;
  if (reading->outcome != SHK_READING_FAILED) {
    node->status = SHK_NODE_CLEAR;
    shk_reach_note(state, reading);
    return;
  }
  shk_conclusion_add_peer(&suspect_test->candidate, reading->node[1]);
  shk_conclusion_add_evidence(&suspect_test->candidate, reading);
  if (suspect_test->attempts == 2 || is_doubted(state, suspect_test->node)) {
    shk_diagnosis_retract(state, &suspect_test->node, 1);
    shk_diagnosis_conclude(state, &suspect_test->candidate);
  }
}

/* Tests one batch of the suspects that have had that many attempts. Returns whether there were
 * any. */
static bool test_batch(shk_diagnosis_state_t *state, suspect_test_t *suspect_tests, uint32_t count,
                       uint32_t attempts) {
  shk_batch_begin(state);
  for (uint32_t i = 0; i < count; i++) {
    suspect_test_t *suspect_test = &suspect_tests[i];
    suspect_test->reading = NULL;
    if (suspect_test->attempts == attempts &&
        state->nodes[suspect_test->node].status == SHK_NODE_SUSPECT) {
      suspect_test->reading =
          shk_batch_add(state, suspect_test->node,
                        choose_reference_peer(state, suspect_test->node, &suspect_test->candidate));
    }
  }
  if (state->batch_count == 0 ||
      !shk_batch_measure(state, attempts == 0 ? SHK_PAIR_TEST_RECHECK : SHK_PAIR_TEST_CONFIRM)) {
    return false;
  }
  for (uint32_t i = 0; i < count; i++) {
    if (suspect_tests[i].reading != NULL) {
      evaluate(state, &suspect_tests[i]);
    }
  }
  return true;
}

/* Blames or clears each suspect. */
static void test_suspects(shk_diagnosis_state_t *state, uint32_t count) {
  suspect_test_t *suspect_tests = shk_diagnosis_allocate(state, count, sizeof *suspect_tests);
  if (suspect_tests == NULL) {
    return;
  }
  for (uint32_t node = 0, i = 0; node < state->node_count && i < count; node++) {
    if (state->nodes[node].status == SHK_NODE_SUSPECT) {
      suspect_test_t *suspect_test = &suspect_tests[i++];
      suspect_test->node = node;
      suspect_test->candidate = (shk_conclusion_t){.scope = SHK_BLAME_NODE,
                                                   .symptom = SHK_SYMPTOM_UNREACHABLE,
                                                   .proof = SHK_PROOF_ALONE,
                                                   .nodes = &suspect_test->node,
                                                   .node_count = 1};
    }
  }
  for (uint32_t attempts = 0; attempts < 2;) {
    attempts += test_batch(state, suspect_tests, count, attempts) ? 0 : 1;
  }
  for (uint32_t i = 0; i < count; i++) {
    shk_node_state_t *node = &state->nodes[suspect_tests[i].node];
    node->status = node->status == SHK_NODE_SUSPECT ? SHK_NODE_CLEAR : node->status;
  }
  free(suspect_tests);
}

static uint32_t suspect(shk_diagnosis_state_t *state, uint32_t node) {
  if (!shk_node_is_clear(state, node)) {
    return 0;
  }
  state->nodes[node].status = SHK_NODE_SUSPECT;
  return 1;
}

void shk_reach_examine_nodes(shk_diagnosis_state_t *state) {
  uint32_t count = 0;
  for (uint32_t node = 0; node < state->node_count; node++) {
    if (state->nodes[node].failure_count >= (is_doubted(state, node) ? 1 : FAILURES_TO_SUSPECT)) {
      count += suspect(state, node);
    }
  }
  if (count > 0) {
    test_suspects(state, count);
  }
}

static void conclude_group(shk_diagnosis_state_t *state, shk_blame_scope_t scope,
                           shk_node_group_t group, bool ambiguous) {
  shk_conclusion_t conclusion = {.scope = scope,
                                 .symptom = SHK_SYMPTOM_UNREACHABLE,
                                 .proof = SHK_PROOF_SIDE_BY_SIDE,
                                 .nodes = group.nodes,
                                 .node_count = group.count,
                                 .ambiguous = ambiguous};
  shk_conclusion_add_evidence(&conclusion, &state->batch[0]);
  for (size_t i = 0; i < state->batch_count && scope == SHK_BLAME_GROUP; i++) {
    shk_conclusion_add_peer(&conclusion, state->batch[i].node[1]);
  }
  shk_diagnosis_retract(state, group.nodes, group.count);
  shk_diagnosis_conclude(state, &conclusion);
}

static bool batch_fails(shk_diagnosis_state_t *state) {
  bool failed = state->batch_count > 0 && shk_batch_measure(state, SHK_PAIR_TEST_CONFIRM);
  for (size_t i = 0; i < state->batch_count; i++) {
    failed = failed && state->batch[i].outcome == SHK_READING_FAILED;
  }
  return failed;
}

bool shk_reach_nothing_works(shk_diagnosis_state_t *state) {
  shk_node_group_t all = {.nodes =
                              shk_diagnosis_allocate(state, state->node_count, sizeof(uint32_t))};
  if (all.nodes == NULL) {
    return false;
  }
  shk_batch_begin(state);
  for (uint32_t node = 0; node < state->node_count; node++) {
    if (shk_node_is_clear(state, node)) {
      all.nodes[all.count++] = node;
      if (all.count % 2 == 0) {
        (void)shk_batch_add(state, all.nodes[all.count - 2], node);
      }
    }
  }
  const bool nothing_works = all.count > 2 && batch_fails(state);
  if (nothing_works) {
    conclude_group(state, SHK_BLAME_ALL, all, false);
  }
  free(all.nodes);
  return nothing_works;
}

/* Leaves out blamed nodes: their good readings may be from before the fault began. */
static void join_what_works(shk_diagnosis_state_t *state) {
  for (size_t i = 0; i < state->survey.count; i++) {
    const shk_reading_t *reading = &state->survey.items[i];
    if (reading->outcome == SHK_READING_DONE && shk_pair_is_clear(state, reading)) {
      shk_groups_join(state, reading);
    }
  }
  for (uint32_t node = 0; node < state->node_count; node++) {
    const shk_reading_t last = {.node = {node, state->nodes[node].good_partner}};
    if (last.node[1] != SHK_NO_NODE && shk_pair_is_clear(state, &last)) {
      shk_groups_join(state, &last);
    }
  }
}

static bool is_smooth(const shk_reading_t *reading) {
  return reading->outcome == SHK_READING_DONE && reading->stalls == 0;
}

static void join_neighbours(shk_diagnosis_state_t *state, shk_node_status_t status) {
  for (uint32_t turn = 0; turn < 2; turn++) {
    shk_groups_pair_neighbours(state, status, turn);
    (void)shk_batch_measure(state, SHK_PAIR_TEST_RECHECK);
    for (size_t i = 0; i < state->batch_count; i++) {
      if (is_smooth(&state->batch[i])) {
        shk_groups_join(state, &state->batch[i]);
      }
    }
  }
}

/* Pairs each of the other groups with a node of this one. Returns whether any has joined it. */
static bool join_to_group(shk_diagnosis_state_t *state, const shk_node_groups_t *list,
                          uint32_t host) {
  const shk_node_group_t group = list->groups[host];
  bool joined = false;
  shk_batch_begin(state);
  for (uint32_t i = host + 1, member = 0; i < list->count && member < group.count; i++) {
    (void)shk_batch_add(state, group.nodes[member++], list->groups[i].nodes[0]);
  }
  (void)shk_batch_measure(state, SHK_PAIR_TEST_RECHECK);
  for (size_t i = 0; i < state->batch_count; i++) {
    if (is_smooth(&state->batch[i])) {
      shk_groups_join(state, &state->batch[i]);
      joined = true;
    }
  }
  return joined;
}

/* Pairing only neighbours leaves the healthy nodes on either side of a bad switch in separate
 * groups, and the bad switch's group might then be the largest. */
static void join_across(shk_diagnosis_state_t *state) {
  for (uint32_t host = 0; host < CROSSINGS;) {
    shk_node_groups_t list = shk_groups_list(state);
    const bool worthwhile = list.count > 2 && host + 1 < list.count;
    host += worthwhile && join_to_group(state, &list, host) ? 0 : 1;
    shk_groups_free(&list);
  }
}

/* A node that was blamed for failing with the far side may well work with this one. */
static void join_blamed_to_groups(shk_diagnosis_state_t *state, const shk_node_groups_t *list) {
  for (uint32_t i = 0; i < list->count && i < CROSSINGS; i++) {
    shk_batch_begin(state);
    for (uint32_t node = 0, member = 0; node < state->node_count; node++) {
      if (state->nodes[node].status == SHK_NODE_BLAMED && member < list->groups[i].count &&
          !shk_groups_together(state, node, list->groups[i].nodes[0])) {
        (void)shk_batch_add(state, node, list->groups[i].nodes[member++]);
      }
    }
    (void)shk_batch_measure(state, SHK_PAIR_TEST_RECHECK);
    for (size_t k = 0; k < state->batch_count; k++) {
      if (is_smooth(&state->batch[k])) {
        shk_groups_join(state, &state->batch[k]);
        shk_diagnosis_retract(state, state->batch[k].node, 1);
        state->nodes[state->batch[k].node[0]].status = SHK_NODE_CLEAR;
      }
    }
  }
}

static void try_crossings(shk_diagnosis_state_t *state, shk_node_group_t group,
                          shk_node_group_t largest) {
  shk_batch_begin(state);
  for (uint32_t i = 0; i < CROSSINGS && i < group.count; i++) {
    (void)shk_batch_add(state, group.nodes[i], largest.nodes[i]);
  }
  if (!batch_fails(state)) {
    return;
  }
  conclude_group(state, SHK_BLAME_GROUP, group, group.count == largest.count);
  /* The larger side may have been the one that was blamed, node by node. */
  shk_diagnosis_retract(state, largest.nodes, largest.count);
  for (uint32_t i = 0; i < largest.count; i++) {
    state->nodes[largest.nodes[i]].status = SHK_NODE_CLEAR;
    state->nodes[largest.nodes[i]].failure_count = 0;
  }
}

static bool any_failed(const shk_readings_t *readings) {
  for (size_t i = 0; i < readings->count; i++) {
    if (readings->items[i].outcome == SHK_READING_FAILED) {
      return true;
    }
  }
  return false;
}

bool shk_reach_suggests_a_break(const shk_diagnosis_state_t *state) {
  uint32_t failing = 0;
  for (uint32_t node = 0; node < state->node_count; node++) {
    failing += state->nodes[node].failure_count > 0 && shk_node_is_clear(state, node) ? 1 : 0;
  }
  return failing >= 4;
}

void shk_reach_examine_groups(shk_diagnosis_state_t *state) {
  const bool loses_packets = state->stalled.count >= FAILURES_TO_SUSPECT;
  if (!loses_packets && !any_failed(&state->survey)) {
    return;
  }
  shk_groups_reset(state);
  if (!loses_packets) { /* under loss, the survey's short tests may pass by chance */
    join_what_works(state);
  }
  join_neighbours(state, SHK_NODE_CLEAR);
  join_neighbours(state, SHK_NODE_BLAMED);
  if (loses_packets) {
    join_across(state);
  }
  shk_node_groups_t list = shk_groups_list(state);
  if (list.count >= 2) {
    join_blamed_to_groups(state, &list);
    shk_groups_free(&list);
    list = shk_groups_list(state);
  }
  for (uint32_t i = 1; i < list.count; i++) {
    try_crossings(state, list.groups[i], list.groups[0]);
  }
  shk_groups_free(&list);
}

static void conclude_links(shk_diagnosis_state_t *state, shk_readings_t *retried) {
  for (size_t i = 0; i < retried->count; i++) {
    shk_reading_t *reading = &retried->items[i];
    const bool failed = reading->outcome == SHK_READING_FAILED;
    shk_conclusion_t link = {.scope = SHK_BLAME_LINK,
                             .symptom = SHK_SYMPTOM_UNREACHABLE,
                             .proof = failed ? SHK_PROOF_ALONE : SHK_PROOF_NONE,
                             .nodes = reading->node,
                             .node_count = 2};
    shk_conclusion_add_evidence(&link, reading);
    if (shk_pair_is_clear(state, reading)) {
      shk_diagnosis_conclude(state, &link);
    }
  }
}

/* A pair that fails again is a link only if both its ends still work with others. One that works
 * this time may have been too slow for the survey, and is judged with the rest. Returns whether any
 * failed. */
static bool retry_batch(shk_diagnosis_state_t *state) {
  shk_readings_t retried = {0};
  uint32_t suspects = 0;
  (void)shk_batch_measure(state, SHK_PAIR_TEST_CONFIRM);
  for (size_t i = 0; i < state->batch_count; i++) {
    const shk_reading_t *reading = &state->batch[i];
    shk_readings_append(state, &retried, reading);
    if (reading->outcome == SHK_READING_FAILED) {
      suspects += suspect(state, reading->node[0]) + suspect(state, reading->node[1]);
    } else if (reading->outcome == SHK_READING_DONE) {
      shk_readings_append(state, &state->survey, reading);
      state->diagnosis->pairs_done++;
    }
  }
  test_suspects(state, suspects);
  conclude_links(state, &retried);
  free(retried.items);
  return suspects > 0;
}

/* Only batches that fail count towards the limit, so a run that skips some pairs has already
 * failed. */
void shk_reach_examine_links(shk_diagnosis_state_t *state) {
  for (int failures = 0; !state->stopped; failures += retry_batch(state) ? 1 : 0) {
    shk_batch_begin(state);
    for (size_t i = 0; i < state->survey.count; i++) {
      shk_reading_t *reading = &state->survey.items[i];
      if (reading->outcome != SHK_READING_FAILED || !shk_pair_is_clear(state, reading)) {
        continue;
      }
      if (failures == MOST_LINK_BATCHES) {
        state->diagnosis->passed_over++;
      } else if (shk_batch_add(state, reading->node[0], reading->node[1]) != NULL) {
        reading->outcome = SHK_READING_MISSED; /* dealt with */
      }
    }
    if (state->batch_count == 0) {
      return;
    }
  }
}
