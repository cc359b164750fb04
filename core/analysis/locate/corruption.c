#include "core/analysis/locate/corruption.h"

#include <math.h>
#include <stdlib.h>

#include "core/analysis/thresholds.h"

enum { FOLLOW_UPS = 3, PLAIN_AFTER = 4 };

static int by_nodes(const void *left, const void *right) {
  const uint32_t *a = ((const shk_reading_t *)left)->node;
  const uint32_t *b = ((const shk_reading_t *)right)->node;
  const int end = a[0] == b[0] ? 1 : 0;
  return (a[end] > b[end]) - (a[end] < b[end]);
}

/* Leaves one reading for each pair, with the lower node first. */
static void merge_repeats(shk_readings_t *corrupt) {
  for (size_t i = 0; i < corrupt->count; i++) {
    const shk_reading_t was = corrupt->items[i];
    const int lower = was.node[0] < was.node[1] ? 0 : 1;
    corrupt->items[i] = (shk_reading_t){.node = {was.node[lower], was.node[1 - lower]},
                                        .incident = was.incident,
                                        .corrupt = {was.corrupt[lower], was.corrupt[1 - lower]}};
  }
  qsort(corrupt->items, corrupt->count, sizeof *corrupt->items, by_nodes);
  size_t kept = 0;
  for (size_t i = 1; i < corrupt->count; i++) {
    shk_reading_t *last = &corrupt->items[kept];
    const shk_reading_t *next = &corrupt->items[i];
    if (by_nodes(last, next) == 0) {
      last->corrupt[0] = last->corrupt[0] || next->corrupt[0];
      last->corrupt[1] = last->corrupt[1] || next->corrupt[1];
      last->incident = SHK_MAX(last->incident, next->incident);
    } else {
      corrupt->items[++kept] = *next;
    }
  }
  corrupt->count = kept + 1;
}

/* Sets each node's failure count to the number of partners that it has had wrong data with. Returns
 * the node with the most. */
static uint32_t count_failure_count(shk_diagnosis_state_t *state) {
  shk_node_state_t *nodes = state->nodes;
  for (uint32_t node = 0; node < state->node_count; node++) {
    nodes[node].failure_count = 0;
  }
  uint32_t worst = 0;
  for (size_t i = 0; i < state->corrupt.count; i++) {
    for (int end = 0; end < 2; end++) {
      const uint32_t node = state->corrupt.items[i].node[end];
      nodes[node].failure_count++;
      worst = nodes[node].failure_count > nodes[worst].failure_count ? node : worst;
    }
  }
  return worst;
}

static bool is_unblamed(const shk_diagnosis_state_t *state, uint32_t node) {
  return state->nodes[node].status != SHK_NODE_BLAMED &&
         state->nodes[node].failure_count < PLAIN_AFTER;
}

/* Where neither end of a pair is clearly the cause, pairs each with other nodes. */
static void follow_up(shk_diagnosis_state_t *state, uint32_t turn) {
  (void)count_failure_count(state);
  shk_batch_begin(state);
  for (size_t i = 0; i < state->corrupt.count; i++) {
    const uint32_t *ends = state->corrupt.items[i].node;
    const uint32_t node = ends[turn % 2];
    if (is_unblamed(state, ends[0]) && is_unblamed(state, ends[1]) &&
        shk_batch_can_add(state, node)) {
      (void)shk_batch_add(state, node, shk_batch_find_partner(state, node, turn / 2, is_unblamed));
    }
  }
  (void)shk_batch_measure(state, SHK_PAIR_TEST_CONFIRM);
  merge_repeats(&state->corrupt);
}

/* Moves the node's readings out of the corrupt ones, into a candidate conclusion. */
static shk_conclusion_t take_evidence(shk_readings_t *corrupt, uint32_t node) {
  shk_conclusion_t candidate = {.symptom = SHK_SYMPTOM_CORRUPT, .proof = SHK_PROOF_SIDE_BY_SIDE};
  size_t left = 0;
  for (size_t i = 0; i < corrupt->count; i++) {
    const shk_reading_t reading = corrupt->items[i];
    if (reading.node[0] != node && reading.node[1] != node) {
      corrupt->items[left++] = reading;
      continue;
    }
    const int own = reading.node[0] == node ? 0 : 1;
    candidate.sending = candidate.sending || reading.corrupt[own];
    candidate.receiving = candidate.receiving || reading.corrupt[1 - own];
    candidate.incident = candidate.incident == 0 ? reading.incident : candidate.incident;
    shk_conclusion_add_peer(&candidate, reading.node[1 - own]);
  }
  candidate.partners = (uint32_t)(corrupt->count - left);
  corrupt->count = left;
  return candidate;
}

/* Nodes behind a corrupting switch send wrong data to most others, and never to each other. */
static bool are_clean_together(const shk_diagnosis_state_t *state, const bool *suspected) {
  double inside = 0;
  double across = 0;
  double corrupt_across = 0;
  for (size_t i = 0; i < state->survey.count; i++) {
    const shk_reading_t *reading = &state->survey.items[i];
    const bool corrupt = reading->corrupt[0] || reading->corrupt[1];
    if (suspected[reading->node[0]] && suspected[reading->node[1]]) {
      if (corrupt) {
        return false;
      }
      inside += reading->outcome == SHK_READING_DONE ? 1 : 0;
    } else if (suspected[reading->node[0]] || suspected[reading->node[1]]) {
      across++;
      corrupt_across += corrupt ? 1 : 0;
    }
  }
  return across > 0 && pow(1 - (corrupt_across / across), inside) < SHK_CHANCE_OF_CORRUPT;
}

static void regroup(shk_diagnosis_state_t *state, uint32_t *blamed, uint32_t count) {
  bool *suspected = shk_diagnosis_allocate(state, state->node_count, sizeof *suspected);
  if (suspected == NULL) {
    return;
  }
  for (uint32_t i = 0; i < count; i++) {
    suspected[blamed[i]] = true;
  }
  if (are_clean_together(state, suspected)) {
    shk_conclusion_t candidate = state->diagnosis->conclusions[state->diagnosis->count - 1];
    candidate.scope = SHK_BLAME_GROUP;
    candidate.nodes = blamed;
    candidate.node_count = count;
    candidate.ambiguous = 2 * count >= state->node_count;
    shk_diagnosis_retract(state, blamed, count);
    shk_diagnosis_conclude(state, &candidate);
  }
  free(suspected);
}

/* Wrong bytes can also break a transfer or slow it, so corruption replaces other conclusions. */
static void blame_nodes(shk_diagnosis_state_t *state) {
  uint32_t *blamed = shk_diagnosis_allocate(state, state->node_count, sizeof *blamed);
  if (blamed == NULL) {
    return;
  }
  uint32_t count = 0;
  for (uint32_t node = count_failure_count(state); state->nodes[node].failure_count >= 2;
       node = count_failure_count(state)) {
    shk_conclusion_t candidate = take_evidence(&state->corrupt, node);
    blamed[count] = node;
    candidate.nodes = &blamed[count++];
    candidate.node_count = 1;
    shk_diagnosis_retract(state, candidate.nodes, 1);
    shk_diagnosis_conclude(state, &candidate);
  }
  if (count >= 2 && !state->out_of_memory) {
    regroup(state, blamed, count);
  }
  free(blamed);
}

void shk_corruption_examine(shk_diagnosis_state_t *state) {
  if (state->corrupt.count == 0) {
    return;
  }
  merge_repeats(&state->corrupt);
  for (uint32_t turn = 0; turn < 2 * FOLLOW_UPS && state->node_count > 2; turn++) {
    follow_up(state, turn);
  }
  blame_nodes(state);
  while (state->corrupt.count > 0) {
    shk_reading_t reading = state->corrupt.items[0];
    shk_conclusion_t candidate = take_evidence(&state->corrupt, reading.node[0]);
    candidate.scope = SHK_BLAME_LINK;
    candidate.ambiguous = state->stopped && state->node_count > 2;
    candidate.nodes = reading.node;
    candidate.node_count = 2;
    shk_diagnosis_conclude(state, &candidate);
  }
}
