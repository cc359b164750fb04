#include "core/analysis/locate/diagnosis.h"

#include <stdlib.h>

#include "core/analysis/locate/corruption.h"
#include "core/analysis/locate/loss.h"
#include "core/analysis/locate/reachability.h"
#include "core/analysis/locate/slowness.h"

/* In this many rounds, any two working nodes of up to four have been paired. */
enum { ROUNDS_WITHOUT_CONTACT = 3 };

static void survey_pairs(shk_diagnosis_state_t *state, const shk_pair_t *pairs, uint32_t count) {
  shk_batch_begin(state);
  for (uint32_t i = 0; i < count; i++) {
    const shk_reading_t pair = {.node = {pairs[i].node[0], pairs[i].node[1]}};
    if (shk_pair_is_clear(state, &pair)) {
      (void)shk_batch_add(state, pair.node[0], pair.node[1]);
    }
  }
  (void)shk_batch_measure(state, SHK_PAIR_TEST_SURVEY);
  for (size_t i = 0; i < state->batch_count; i++) {
    const shk_reading_t *reading = &state->batch[i];
    if (reading->outcome != SHK_READING_MISSED) {
      shk_readings_append(state, &state->survey, reading);
      shk_reach_note(state, reading);
    }
    state->diagnosis->pairs_done += reading->outcome == SHK_READING_DONE ? 1 : 0;
  }
}

static void survey(shk_diagnosis_state_t *state, const shk_schedule_t *schedule, bool serial) {
  shk_pair_t *pairs = shk_diagnosis_allocate(state, schedule->nodes / 2, sizeof *pairs);
  const uint32_t rounds = shk_schedule_rounds(schedule);
  bool sought_groups = false;
  for (uint32_t round = 0; round < rounds && pairs != NULL && !state->stopped; round++) {
    const uint32_t count = shk_schedule_round(schedule, round, pairs);
    const uint32_t at_once = serial ? 1 : count;
    for (uint32_t first = 0; first < count; first += at_once) {
      survey_pairs(state, pairs + first, at_once);
    }
    if (!sought_groups && shk_reach_suggests_a_break(state)) {
      shk_reach_examine_groups(state);
      sought_groups = true;
    }
    if (state->diagnosis->pairs_done > 0) {
      shk_reach_examine_nodes(state);
    } else if (round + 1 == SHK_MIN(rounds, (uint32_t)ROUNDS_WITHOUT_CONTACT) &&
               shk_reach_nothing_works(state)) {
      break;
    }
  }
  free(pairs);
}

/* Looks first for the faults that explain most. Latency follows bandwidth, since a slow link
 * lengthens it too. */
static void follow_up(shk_diagnosis_state_t *state) {
  shk_reach_examine_groups(state);
  shk_threshold_t bandwidth = shk_slow_nodes_examine(state, SHK_SYMPTOM_BANDWIDTH);
  shk_slow_switches_examine(state, &bandwidth);
  const shk_threshold_t latency = shk_slow_nodes_examine(state, SHK_SYMPTOM_LATENCY);
  shk_reach_examine_links(state);
  if (bandwidth.limit.reference == 0) { /* only the retries have worked */
    bandwidth = shk_slow_nodes_examine(state, SHK_SYMPTOM_BANDWIDTH);
  }
  shk_slow_links_examine(state, &bandwidth);
  shk_slow_links_examine(state, &latency);
  shk_loss_examine(state, &latency);
  shk_slow_cluster_examine(state, &bandwidth);
  shk_slow_cluster_examine(state, &latency);
  shk_corruption_examine(state);
  shk_diagnosis_drop_redundant_notes(state);
}

/* Leaf by leaf, and then those that the topology lacks. */
static void order_nodes(shk_diagnosis_state_t *state) {
  const shk_switches_t *switches = state->criteria->switches;
  uint32_t *order = state->order;
  uint32_t placed = 0;
  for (uint32_t i = 0; switches != NULL && i < switches->count; i++) {
    for (uint32_t k = 0; k < switches->items[i].host_count; k++) {
      const uint32_t node = switches->items[i].hosts[k];
      if (!state->nodes[node].set_aside) {
        state->nodes[node].set_aside = true;
        order[placed++] = node;
      }
    }
  }
  for (uint32_t node = 0; node < state->node_count; node++) {
    if (!state->nodes[node].set_aside) {
      order[placed++] = node;
    }
    state->nodes[node] = (shk_node_state_t){.good_partner = SHK_NO_NODE};
  }
}

shk_status_t shk_diagnose(const shk_schedule_t *schedule, bool serial,
                          const shk_criteria_t *criteria, const shk_prober_t *prober,
                          shk_diagnosis_t *out) {
  *out = (shk_diagnosis_t){0};
  const uint32_t count = schedule->nodes;
  shk_diagnosis_state_t state = {
      .node_count = count, .criteria = criteria, .prober = prober, .diagnosis = out};
  state.nodes = shk_diagnosis_allocate(&state, count, sizeof *state.nodes);
  state.batch = shk_diagnosis_allocate(&state, count / 2, sizeof *state.batch);
  out->measured = shk_diagnosis_allocate(&state, count, sizeof *out->measured);
  state.order = shk_diagnosis_allocate(&state, count, sizeof *state.order);
  if (count >= 2 && state.nodes != NULL && state.batch != NULL && out->measured != NULL &&
      state.order != NULL) {
    order_nodes(&state);
    survey(&state, schedule, serial);
    follow_up(&state);
  }
  out->finished = !state.stopped;
  free(state.nodes);
  free(state.order);
  free(state.batch);
  free(state.survey.items);
  free(state.corrupt.items);
  free(state.stalled.items);
  return state.out_of_memory ? SHK_ERR_NO_MEMORY : SHK_OK;
}

void shk_diagnosis_free(shk_diagnosis_t *diagnosis) {
  for (size_t i = 0; i < diagnosis->count; i++) {
    free(diagnosis->conclusions[i].nodes);
  }
  free(diagnosis->conclusions);
  free(diagnosis->measured);
  *diagnosis = (shk_diagnosis_t){0};
}
