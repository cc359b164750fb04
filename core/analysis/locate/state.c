#include "core/analysis/locate/state.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"

static void *stop_if_null(shk_diagnosis_state_t *state, void *memory) {
  if (memory == NULL) {
    state->stopped = true;
    state->out_of_memory = true;
  }
  return memory;
}

void *shk_diagnosis_allocate(shk_diagnosis_state_t *state, size_t count, size_t size) {
  return stop_if_null(state, calloc(SHK_MAX(count, 1U), size));
}

void shk_readings_append(shk_diagnosis_state_t *state, shk_readings_t *list,
                         const shk_reading_t *reading) {
  shk_reading_t *grown = stop_if_null(
      state, shk_array_reserve(list->items, &list->capacity, list->count + 1, sizeof *grown));
  if (grown != NULL) {
    list->items = grown;
    list->items[list->count++] = *reading;
  }
}

static bool is_present(const shk_diagnosis_state_t *state, uint32_t node) {
  return state->prober->is_present(state->prober->context, node);
}

bool shk_node_is_clear(const shk_diagnosis_state_t *state, uint32_t node) {
  return state->nodes[node].status == SHK_NODE_CLEAR && is_present(state, node);
}

bool shk_pair_is_clear(const shk_diagnosis_state_t *state, const shk_reading_t *reading) {
  return shk_node_is_clear(state, reading->node[0]) && shk_node_is_clear(state, reading->node[1]);
}

void shk_batch_begin(shk_diagnosis_state_t *state) {
  state->batch_count = 0;
  state->batch_number++;
}

bool shk_batch_can_add(const shk_diagnosis_state_t *state, uint32_t node) {
  return node != SHK_NO_NODE && state->nodes[node].last_batch != state->batch_number &&
         is_present(state, node);
}

const shk_reading_t *shk_batch_add(shk_diagnosis_state_t *state, uint32_t first, uint32_t second) {
  if (first == second || !shk_batch_can_add(state, first) || !shk_batch_can_add(state, second)) {
    return NULL;
  }
  state->nodes[first].last_batch = state->batch_number;
  state->nodes[second].last_batch = state->batch_number;
  shk_reading_t *reading = &state->batch[state->batch_count++];
  *reading = (shk_reading_t){.node = {first, second}};
  return reading;
}

bool shk_batch_measure(shk_diagnosis_state_t *state, shk_pair_test_kind_t purpose) {
  if (state->stopped || state->batch_count == 0) {
    return !state->stopped;
  }
  const shk_prober_t *prober = state->prober;
  if (!prober->measure(prober->context, purpose, state->batch, state->batch_count)) {
    state->stopped = true;
  }
  for (size_t i = 0; i < state->batch_count; i++) {
    const shk_reading_t *reading = &state->batch[i];
    if (reading->corrupt[0] || reading->corrupt[1]) {
      shk_readings_append(state, &state->corrupt, reading);
    }
    if (reading->stalls > 0) {
      shk_readings_append(state, &state->stalled, reading);
    }
    if (reading->outcome == SHK_READING_DONE) {
      state->diagnosis->measured[reading->node[0]] = true;
      state->diagnosis->measured[reading->node[1]] = true;
    }
  }
  return !state->stopped;
}

uint32_t shk_batch_find_partner(const shk_diagnosis_state_t *state, uint32_t node, uint32_t turn,
                                shk_node_test_fn *test) {
  for (int pass = 0; pass < 2; pass++) {
    uint32_t found = 0;
    for (uint32_t step = 2; step < 2 * state->node_count; step++) {
      /* Below node 0 this wraps round to a number that is out of range. */
      const uint32_t other = step % 2 == 0 ? node + (step / 2) : node - (step / 2);
      if (other < state->node_count && shk_batch_can_add(state, other) && test(state, other) &&
          found++ == turn) {
        return other;
      }
    }
    if (found == 0) {
      break;
    }
    turn %= found;
  }
  return SHK_NO_NODE;
}

static void change_node_status(shk_diagnosis_state_t *state, const shk_conclusion_t *conclusion) {
  if (conclusion->proof == SHK_PROOF_NONE || conclusion->scope == SHK_BLAME_LINK) {
    return;
  }
  for (uint32_t i = 0; i < conclusion->node_count; i++) {
    state->nodes[conclusion->nodes[i]].status =
        conclusion->scope == SHK_BLAME_NODE ? SHK_NODE_BLAMED : SHK_NODE_GROUPED;
  }
}

void shk_diagnosis_conclude(shk_diagnosis_state_t *state, const shk_conclusion_t *conclusion) {
  shk_diagnosis_t *diagnosis = state->diagnosis;
  shk_conclusion_t *grown =
      stop_if_null(state, shk_array_reserve(diagnosis->conclusions, &state->conclusion_capacity,
                                            diagnosis->count + 1, sizeof *grown));
  if (grown == NULL) {
    return;
  }
  diagnosis->conclusions = grown;
  uint32_t *nodes = shk_diagnosis_allocate(state, conclusion->node_count, sizeof *nodes);
  if (nodes == NULL) {
    return;
  }
  memcpy(nodes, conclusion->nodes, conclusion->node_count * sizeof *nodes);
  grown[diagnosis->count] = *conclusion;
  grown[diagnosis->count++].nodes = nodes;
  change_node_status(state, conclusion);
}

void shk_conclusion_add_node(shk_diagnosis_state_t *state, shk_conclusion_t *group, uint32_t node) {
  uint32_t *grown =
      stop_if_null(state, reallocarray(group->nodes, (size_t)group->node_count + 1, sizeof *grown));
  if (grown != NULL) {
    group->nodes = grown;
    grown[group->node_count++] = node;
    state->nodes[node].status = SHK_NODE_GROUPED;
  }
}

static bool is_about(const shk_conclusion_t *conclusion, const uint32_t *nodes, uint32_t count) {
  if (conclusion->scope != SHK_BLAME_NODE && conclusion->scope != SHK_BLAME_LINK) {
    return false;
  }
  for (uint32_t i = 0; i < count; i++) {
    if (nodes[i] == conclusion->nodes[0] ||
        nodes[i] == conclusion->nodes[conclusion->node_count - 1]) {
      return true;
    }
  }
  return false;
}

void shk_diagnosis_retract(shk_diagnosis_state_t *state, const uint32_t *nodes, uint32_t count) {
  shk_diagnosis_t *diagnosis = state->diagnosis;
  size_t kept = 0;
  for (size_t i = 0; i < diagnosis->count; i++) {
    if (is_about(&diagnosis->conclusions[i], nodes, count)) {
      free(diagnosis->conclusions[i].nodes);
    } else {
      diagnosis->conclusions[kept++] = diagnosis->conclusions[i];
    }
  }
  diagnosis->count = kept;
}

void shk_diagnosis_drop_redundant_notes(shk_diagnosis_state_t *state) {
  shk_diagnosis_t *diagnosis = state->diagnosis;
  for (size_t i = 0; i < diagnosis->count; i++) {
    const shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    for (uint32_t k = 0; k < conclusion->node_count && conclusion->proof != SHK_PROOF_NONE; k++) {
      state->nodes[conclusion->nodes[k]].set_aside = true;
    }
  }
  size_t kept = 0;
  for (size_t i = 0; i < diagnosis->count; i++) {
    const shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    if (conclusion->proof == SHK_PROOF_NONE &&
        (state->stopped || state->nodes[conclusion->nodes[0]].set_aside ||
         state->nodes[conclusion->nodes[conclusion->node_count - 1]].set_aside)) {
      free(conclusion->nodes);
    } else {
      diagnosis->conclusions[kept++] = *conclusion;
    }
  }
  diagnosis->count = kept;
}

/* Prefers a reading with stalls: under packet loss, some pair tests fail before they have timed a
 * round trip. */
void shk_conclusion_add_evidence(shk_conclusion_t *conclusion, const shk_reading_t *reading) {
  if (reading->stalls > 0) {
    conclusion->lossy = true;
    conclusion->measured = reading->latency_ns;
  }
  if (reading->stalls > 0 || !conclusion->lossy) {
    conclusion->incident = reading->incident;
  }
}

void shk_conclusion_add_peer(shk_conclusion_t *conclusion, uint32_t node) {
  for (uint32_t i = 0; i < conclusion->reference_peer_count; i++) {
    if (conclusion->reference_peers[i] == node) {
      return;
    }
  }
  if (conclusion->reference_peer_count < SHK_MAX_REFERENCE_PEERS) {
    conclusion->reference_peers[conclusion->reference_peer_count++] = node;
    conclusion->partners++;
  }
}
