#include "core/analysis/locate/loss.h"

#include <stdlib.h>

#include "core/analysis/locate/retest.h"

enum {
  /* A busy machine stalls a trip now and then. */
  STALLS_OF_A_CONTROL = 2,
  STALLS_OF_A_REFERENCE_PEER = 3, /* in all its pair tests with the node */
  DECISIVE_CONTROLS = 2,
  CHANCES_FOR_AN_END = 6,
};

static bool is_loss(const shk_conclusion_t *conclusion) {
  return conclusion->lossy && conclusion->proof != SHK_PROOF_NONE;
}

static const shk_conclusion_t *find_loss(const shk_diagnosis_state_t *state) {
  for (size_t i = 0; i < state->diagnosis->count; i++) {
    if (is_loss(&state->diagnosis->conclusions[i])) {
      return &state->diagnosis->conclusions[i];
    }
  }
  return NULL;
}

static uint32_t partner_in(const shk_reading_t *reading, uint32_t node) {
  if (reading->node[0] != node && reading->node[1] != node) {
    return SHK_NO_NODE;
  }
  return reading->node[reading->node[0] == node ? 1 : 0];
}

static uint32_t stalls_between(const shk_diagnosis_state_t *state, uint32_t node,
                               uint32_t partner) {
  uint32_t stalls = 0;
  for (size_t i = 0; i < state->stalled.count; i++) {
    const shk_reading_t *reading = &state->stalled.items[i];
    stalls += partner_in(reading, node) == partner ? reading->stalls : 0;
  }
  return stalls;
}

/* Of the stalls that no other conclusion explains. */
static void gather_reference_peers(const shk_diagnosis_state_t *state, uint32_t node,
                                   shk_conclusion_t *candidate) {
  for (size_t i = 0; i < state->stalled.count; i++) {
    const shk_reading_t *reading = &state->stalled.items[i];
    const uint32_t partner = partner_in(reading, node);
    if (partner != SHK_NO_NODE && shk_pair_is_clear(state, reading) &&
        stalls_between(state, node, partner) >= STALLS_OF_A_REFERENCE_PEER) {
      shk_conclusion_add_peer(candidate, partner);
    }
  }
}

static uint32_t count_reference_peers(const shk_diagnosis_state_t *state, uint32_t node) {
  shk_conclusion_t tally = {0};
  gather_reference_peers(state, node, &tally);
  return tally.partners;
}

static void pair_with_others(shk_diagnosis_state_t *state, const uint32_t ends[2], uint32_t turn) {
  shk_batch_begin(state);
  state->nodes[ends[0]].status = state->nodes[ends[1]].status = SHK_NODE_SUSPECT;
  for (uint32_t i = 0; i < 2; i++) {
    const uint32_t node = ends[(turn + i) % 2]; /* in turn, as there may be just one other */
    (void)shk_batch_add(state, node, shk_batch_find_partner(state, node, turn, shk_node_is_clear));
  }
  state->nodes[ends[0]].status = state->nodes[ends[1]].status = SHK_NODE_CLEAR;
  (void)shk_batch_measure(state, SHK_PAIR_TEST_CONFIRM);
}

/* The end that stalls with more partners than the other does, or SHK_NO_NODE. */
static uint32_t find_lossy_end(shk_diagnosis_state_t *state, const uint32_t ends[2]) {
  for (uint32_t turn = 0;; turn++) {
    const uint32_t first = count_reference_peers(state, ends[0]);
    const uint32_t second = count_reference_peers(state, ends[1]);
    if (first != second) {
      return ends[first > second ? 0 : 1];
    }
    if (turn == CHANCES_FOR_AN_END) {
      return SHK_NO_NODE;
    }
    pair_with_others(state, ends, turn);
  }
}

static void blame_an_end(shk_diagnosis_state_t *state, const shk_conclusion_t *link) {
  const shk_reading_t pair = {.node = {link->nodes[0], link->nodes[1]}};
  uint32_t node = shk_pair_is_clear(state, &pair) ? find_lossy_end(state, pair.node) : SHK_NO_NODE;
  if (node == SHK_NO_NODE) {
    return;
  }
  shk_conclusion_t candidate = {.scope = SHK_BLAME_NODE,
                                .proof = link->proof,
                                .nodes = &node,
                                .node_count = 1,
                                .lossy = true,
                                .measured = link->measured,
                                .incident = link->incident};
  gather_reference_peers(state, node, &candidate);
  shk_diagnosis_retract(state, &node, 1);
  shk_diagnosis_conclude(state, &candidate);
}

/* From the last, since blaming a node takes its links out of the list. */
static void blame_ends(shk_diagnosis_state_t *state) {
  const shk_diagnosis_t *diagnosis = state->diagnosis;
  for (size_t left = diagnosis->count; left > 0; left = SHK_MIN(left - 1, diagnosis->count)) {
    const shk_conclusion_t *conclusion = &diagnosis->conclusions[left - 1];
    if (is_loss(conclusion) && conclusion->scope == SHK_BLAME_LINK) {
      blame_an_end(state, conclusion);
    }
  }
}

static uint32_t count_losses(const shk_diagnosis_state_t *state) {
  uint32_t count = 0;
  for (size_t i = 0; i < state->diagnosis->count; i++) {
    count += is_loss(&state->diagnosis->conclusions[i]) ? 1 : 0;
  }
  return count;
}

/* Keeps a node out of the controls. */
static void suspect(shk_diagnosis_state_t *state, uint32_t node) {
  shk_node_status_t *status = &state->nodes[node].status;
  *status = *status == SHK_NODE_CLEAR ? SHK_NODE_SUSPECT : *status;
}

/* Measures pairs of nodes that are not suspect. Those that stall must share no node, or one more
 * lossy node would look like the whole cluster. If the pairs run out, the blamed ones count too. */
static bool controls_stall(shk_diagnosis_state_t *state, const shk_threshold_t *latency) {
  uint32_t stalled = 0;
  uint32_t smooth = 0;
  while (stalled < DECISIVE_CONTROLS && smooth < DECISIVE_CONTROLS) {
    shk_batch_begin(state);
    const shk_reading_t *control = shk_batch_add_control(state, latency);
    if (control == NULL || !shk_batch_measure(state, SHK_PAIR_TEST_CONFIRM)) {
      return smooth == 0 && stalled + count_losses(state) >= DECISIVE_CONTROLS;
    }
    if (control->stalls >= STALLS_OF_A_CONTROL) {
      stalled++;
      suspect(state, control->node[0]);
      suspect(state, control->node[1]);
    } else {
      smooth++;
    }
  }
  return stalled == DECISIVE_CONTROLS;
}

static bool others_lose_too(shk_diagnosis_state_t *state, const shk_threshold_t *latency) {
  for (size_t i = 0; i < state->diagnosis->count; i++) {
    const shk_conclusion_t *conclusion = &state->diagnosis->conclusions[i];
    if (conclusion->scope == SHK_BLAME_LINK && is_loss(conclusion)) {
      suspect(state, conclusion->nodes[1]);
    }
  }
  const bool lose = controls_stall(state, latency);
  for (uint32_t node = 0; node < state->node_count; node++) {
    shk_node_status_t *status = &state->nodes[node].status;
    *status = *status == SHK_NODE_SUSPECT ? SHK_NODE_CLEAR : *status;
  }
  return lose;
}

static void withdraw(shk_diagnosis_state_t *state, shk_conclusion_t *conclusion) {
  for (uint32_t i = 0; i < conclusion->node_count && conclusion->scope != SHK_BLAME_LINK; i++) {
    state->nodes[conclusion->nodes[i]].status = SHK_NODE_CLEAR;
  }
  conclusion->proof = SHK_PROOF_NONE;
}

static void withdraw_all(shk_diagnosis_state_t *state) {
  for (size_t i = 0; i < state->diagnosis->count; i++) {
    if (is_loss(&state->diagnosis->conclusions[i])) {
      withdraw(state, &state->diagnosis->conclusions[i]);
    }
  }
}

static void blame_all(shk_diagnosis_state_t *state, const shk_conclusion_t *example) {
  shk_conclusion_t all = {
      .scope = SHK_BLAME_ALL,
      .proof = SHK_PROOF_SIDE_BY_SIDE,
      .nodes = shk_diagnosis_allocate(state, state->node_count, sizeof *all.nodes),
      .lossy = true,
      .measured = example->measured,
      .incident = example->incident};
  if (all.nodes == NULL) {
    return;
  }
  withdraw_all(state);
  for (uint32_t node = 0; node < state->node_count; node++) {
    if (shk_node_is_clear(state, node)) {
      all.nodes[all.node_count++] = node;
    }
  }
  if (all.node_count > 0) {
    shk_diagnosis_conclude(state, &all);
  }
  free(all.nodes);
}

void shk_loss_examine(shk_diagnosis_state_t *state, const shk_threshold_t *latency) {
  blame_ends(state);
  const shk_conclusion_t *example = find_loss(state);
  const bool all_lose = example != NULL && others_lose_too(state, latency);
  if (state->stopped) { /* too soon to tell the suspects from the rest */
    withdraw_all(state);
  } else if (all_lose) {
    blame_all(state, example);
  }
  for (size_t i = 0; i < state->diagnosis->count; i++) {
    shk_conclusion_t *conclusion = &state->diagnosis->conclusions[i];
    if (is_loss(conclusion)) {
      const bool has_peers = conclusion->scope != SHK_BLAME_ALL && state->node_count > 2;
      conclusion->symptom = SHK_SYMPTOM_LATENCY;
      conclusion->sending = conclusion->receiving = true;
      conclusion->expected = has_peers ? state->diagnosis->typical_latency_ns : 0;
    }
  }
}
