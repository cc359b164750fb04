/* The loaded rounds that a topology allows. A switch is judged against others of its level, since
 * a tree may be built with fewer uplinks than nodes. */
#include <math.h>
#include <stdlib.h>

#include "core/analysis/locate/crossings.h"
#include "core/analysis/locate/slowness.h"
#include "core/analysis/statistics.h"

enum { MOST_LOADED_IN_TURN = 16 };

typedef struct {
  shk_node_group_t group; /* its clear nodes */
  uint32_t load;          /* how many of them a test uses */
  float rate;             /* the median of its crossings under load, in the worse direction */
} loaded_t;

typedef struct {
  loaded_t *switches;
  uint32_t count;
  uint32_t *storage;
  uint32_t *switch_of; /* for each node; SHK_NO_NODE if it is under none of them */
  float *rates;        /* for each node: what it sent, and what it received */
  uint32_t nodes;
} level_t;

/* Every node sends to one in the other half of the tree. */
static void measure_bisection(shk_diagnosis_state_t *state) {
  uint32_t *clear = shk_diagnosis_allocate(state, state->node_count, sizeof *clear);
  uint32_t count = 0;
  for (uint32_t i = 0; i < state->node_count && clear != NULL; i++) {
    clear[count] = state->order[i];
    count += state->nodes[clear[count]].status == SHK_NODE_BLAMED ? 0 : 1;
  }
  shk_batch_begin(state);
  for (uint32_t i = 0; i < count / 2; i++) {
    (void)shk_batch_add(state, clear[i], clear[count - (count / 2) + i]);
  }
  free(clear);
  double sums[2] = {0};
  if (shk_batch_measure(state, SHK_PAIR_TEST_LOAD)) {
    for (size_t i = 0; i < 2 * state->batch_count; i++) {
      sums[i % 2] += shk_score(SHK_SYMPTOM_BANDWIDTH, &state->batch[i / 2], (int)(i % 2));
    }
    state->diagnosis->bisection_rate = fmin(sums[0], sums[1]);
    state->diagnosis->bisection_pairs = (uint32_t)state->batch_count;
  }
}

static void list_level(const shk_diagnosis_state_t *state, uint32_t height, level_t *level) {
  const shk_switches_t *switches = state->criteria->switches;
  level->count = 0;
  level->nodes = 0;
  for (uint32_t node = 0; node < state->node_count; node++) {
    level->switch_of[node] = SHK_NO_NODE;
  }
  for (uint32_t i = 0; i < switches->count; i++) {
    const shk_switch_t *entry = &switches->items[i];
    shk_node_group_t group = {.nodes = level->storage + level->nodes};
    for (uint32_t k = 0; k < entry->host_count && entry->level == height; k++) {
      const uint32_t node = entry->hosts[k];
      if (level->switch_of[node] == SHK_NO_NODE && shk_node_is_clear(state, node)) {
        level->switch_of[node] = level->count;
        group.nodes[group.count++] = node;
      }
    }
    if (group.count > 0) {
      level->nodes += group.count;
      level->switches[level->count++] = (loaded_t){.group = group, .load = group.count};
    }
  }
}

/* Every second switch spreads its nodes' partners over the switches in between. A bad switch then
 * slows all its own crossings and few of any other's, and all streams through a switch go one way
 * at a time. */
static void add_spread_pairs(shk_diagnosis_state_t *state, const level_t *level) {
  const uint32_t targets = level->count / 2;
  shk_batch_begin(state);
  for (uint32_t i = 0, step = 0; i < level->count; i += 2) {
    const shk_node_group_t group = level->switches[i].group;
    for (uint32_t k = 0; k < group.count; k++) {
      for (uint32_t tries = 0; tries < targets && shk_batch_can_add(state, group.nodes[k]);
           tries++) {
        const shk_node_group_t other = level->switches[1 + (2 * (step++ % targets))].group;
        for (uint32_t m = 0; m < other.count && shk_batch_can_add(state, group.nodes[k]); m++) {
          (void)shk_batch_add(state, group.nodes[k], other.nodes[m]);
        }
      }
    }
  }
}

static float loaded_rate(const level_t *level, shk_node_group_t group, float *scratch) {
  float medians[2];
  for (int side = 0; side < 2; side++) {
    size_t count = 0;
    for (uint32_t i = 0; i < group.count; i++) {
      scratch[count] = level->rates[(2 * (size_t)group.nodes[i]) + (size_t)side];
      count += scratch[count] > 0 ? 1 : 0;
    }
    medians[side] = shk_median(scratch, count);
  }
  return fminf(medians[0], medians[1]);
}

static void load_in_turn(shk_diagnosis_state_t *state, level_t *level) {
  for (uint32_t i = 0; i < level->count; i++) {
    loaded_t *own = &level->switches[i];
    float medians[2] = {0};
    (void)shk_crossing_measure(state, SHK_SYMPTOM_BANDWIDTH, own->group, own->load, 0, medians);
    own->rate = fminf(medians[0], medians[1]);
  }
}

static void load_together(shk_diagnosis_state_t *state, level_t *level, float *scratch) {
  add_spread_pairs(state, level);
  (void)shk_batch_measure(state, SHK_PAIR_TEST_LOAD);
  for (size_t i = 0; i < 2 * (size_t)state->node_count; i++) {
    level->rates[i] = 0;
  }
  for (size_t i = 0; i < state->batch_count; i++) {
    const shk_reading_t *reading = &state->batch[i];
    for (int end = 0; end < 2; end++) {
      float *rates = &level->rates[2 * (size_t)reading->node[end]];
      rates[0] = shk_score(SHK_SYMPTOM_BANDWIDTH, reading, end);
      rates[1] = shk_score(SHK_SYMPTOM_BANDWIDTH, reading, 1 - end);
    }
  }
  for (uint32_t i = 0; i < level->count; i++) {
    level->switches[i].rate = loaded_rate(level, level->switches[i].group, scratch);
  }
}

/* The middle one of the others that have at least as many nodes to load them with, or NULL. */
static const loaded_t *find_peer(const level_t *level, const loaded_t *own, float *scratch) {
  size_t count = 0;
  for (uint32_t i = 0; i < level->count; i++) {
    const loaded_t *other = &level->switches[i];
    if (other != own && other->group.count >= own->load && other->rate > 0) {
      scratch[count++] = other->rate * (float)other->group.count;
    }
  }
  const float middle = shk_median(scratch, count);
  for (uint32_t i = 0; i < level->count && count > 0; i++) {
    const loaded_t *other = &level->switches[i];
    if (other != own && other->group.count >= own->load &&
        other->rate * (float)other->group.count >= middle) {
      return other;
    }
  }
  return NULL;
}

/* The largest switch is loaded with as many nodes as the next largest has. */
static void trim_largest(level_t *level) {
  loaded_t *largest = level->switches;
  uint32_t second = 0;
  for (loaded_t *other = largest + 1; other < level->switches + level->count; other++) {
    const uint32_t smaller = SHK_MIN(other->group.count, largest->group.count);
    second = SHK_MAX(second, smaller);
    largest = other->group.count > largest->group.count ? other : largest;
  }
  largest->load = second;
}

static void try_switch(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                       const level_t *level, const loaded_t *own, const loaded_t *peer) {
  shk_crossing_t crossing = {.group = own->group, .load = own->load, .allowance = 1};
  if (peer == NULL) {
    crossing.allowance = (float)state->criteria->oversubscription;
  } else {
    crossing.peer = &peer->group;
  }
  shk_conclusion_t candidate = {.scope = SHK_BLAME_GROUP,
                                .symptom = SHK_SYMPTOM_BANDWIDTH,
                                .proof = SHK_PROOF_UNDER_LOAD,
                                .nodes = own->group.nodes,
                                .node_count = own->group.count,
                                .ambiguous = level->count == 2};
  shk_conclusion_t alone = candidate;
  if (shk_crossing_confirm(state, threshold, &crossing, &candidate)) {
    alone.proof = SHK_PROOF_ALONE;
    crossing = (shk_crossing_t){.group = own->group, .load = 1, .allowance = 1};
    shk_diagnosis_conclude(
        state, shk_crossing_confirm(state, threshold, &crossing, &alone) ? &alone : &candidate);
  }
}

/* With only two switches, all crossings go through both. So they have no peer, and are tested as
 * one. */
static void examine_level(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                          level_t *level, float *scratch) {
  if (level->count <= MOST_LOADED_IN_TURN) {
    load_in_turn(state, level);
  } else {
    load_together(state, level, scratch);
  }
  if (level->count == 2) {
    const bool first_smaller = level->switches[0].group.count < level->switches[1].group.count;
    const loaded_t *own = &level->switches[first_smaller ? 0 : 1];
    if (own->group.count >= 2 && shk_score_is_suspect(&threshold->limit, own->rate)) {
      try_switch(state, threshold, level, own, NULL);
    }
    return;
  }
  trim_largest(level);
  for (uint32_t i = 0; i < level->count; i++) {
    const loaded_t *own = &level->switches[i];
    const loaded_t *peer = find_peer(level, own, scratch);
    if (peer == NULL || own->load < 2 || !shk_score_is_suspect(&threshold->limit, own->rate)) {
      continue;
    }
    shk_threshold_t carried = *threshold;
    carried.limit.reference = (double)peer->rate * peer->group.count;
    carried.limit.expected = 0;
    if (shk_score_is_suspect(&carried.limit, (double)own->rate * own->group.count)) {
      try_switch(state, threshold, level, own, peer);
    }
  }
}

void shk_slow_switches_examine(shk_diagnosis_state_t *state, const shk_threshold_t *threshold) {
  const shk_switches_t *switches = state->criteria->switches;
  if (switches == NULL || switches->count < 2) {
    return;
  }
  const size_t nodes = state->node_count;
  level_t level = {.switches = shk_diagnosis_allocate(state, switches->count, sizeof(loaded_t)),
                   .storage = shk_diagnosis_allocate(state, nodes, sizeof(uint32_t)),
                   .switch_of = shk_diagnosis_allocate(state, nodes, sizeof(uint32_t)),
                   .rates = shk_diagnosis_allocate(state, 2 * nodes, sizeof(float))};
  float *scratch = shk_diagnosis_allocate(state, nodes, sizeof *scratch);
  if (level.switches != NULL && level.storage != NULL && level.switch_of != NULL &&
      level.rates != NULL && scratch != NULL) {
    measure_bisection(state);
    for (uint32_t height = 0; height <= switches->items[switches->count - 1].level; height++) {
      list_level(state, height, &level);
      if (level.count >= 2) {
        examine_level(state, threshold, &level, scratch);
      }
    }
  }
  free(level.switches);
  free(level.storage);
  free(level.switch_of);
  free(level.rates);
  free(scratch);
}
