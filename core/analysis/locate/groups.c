#include "core/analysis/locate/groups.h"

#include <stdlib.h>

enum { LONGEST_STRIDE = 3 };

void shk_groups_reset(shk_diagnosis_state_t *state) {
  for (uint32_t node = 0; node < state->node_count; node++) {
    state->nodes[node].group = node;
  }
}

/* A group's root is its lowest node. */
static uint32_t root_of(shk_diagnosis_state_t *state, uint32_t node) {
  shk_node_state_t *nodes = state->nodes;
  while (nodes[node].group != node) {
    nodes[node].group = nodes[nodes[node].group].group;
    node = nodes[node].group;
  }
  return node;
}

void shk_groups_join(shk_diagnosis_state_t *state, const shk_reading_t *reading) {
  const uint32_t a = root_of(state, reading->node[0]);
  const uint32_t b = root_of(state, reading->node[1]);
  state->nodes[SHK_MAX(a, b)].group = SHK_MIN(a, b);
}

bool shk_groups_together(shk_diagnosis_state_t *state, uint32_t a, uint32_t b) {
  return root_of(state, a) == root_of(state, b);
}

void shk_groups_pair_neighbours(shk_diagnosis_state_t *state, shk_node_status_t status,
                                uint32_t turn) {
  const uint32_t stride = 1 + (turn / 2 % LONGEST_STRIDE);
  uint32_t recent[LONGEST_STRIDE] = {0};
  uint32_t seen = 0;
  shk_batch_begin(state);
  for (uint32_t i = 0; i < state->node_count; i++) {
    const uint32_t node = state->order[i];
    if (state->nodes[node].status != status) {
      continue;
    }
    uint32_t *earlier = &recent[seen % stride];
    if (seen >= stride && seen / stride % 2 != turn % 2 &&
        !shk_groups_together(state, *earlier, node)) {
      (void)shk_batch_add(state, *earlier, node);
    }
    *earlier = node;
    seen++;
  }
}

static int largest_first(const void *left, const void *right) {
  const shk_node_group_t *a = left;
  const shk_node_group_t *b = right;
  if (a->count != b->count) {
    return a->count > b->count ? -1 : 1;
  }
  return (a->nodes > b->nodes) - (a->nodes < b->nodes);
}

shk_node_groups_t shk_groups_list(shk_diagnosis_state_t *state) {
  const uint32_t node_count = state->node_count;
  shk_node_groups_t list = {
      .groups = shk_diagnosis_allocate(state, node_count, sizeof *list.groups),
      .storage = shk_diagnosis_allocate(state, node_count, sizeof *list.storage)};
  if (list.groups == NULL || list.storage == NULL) {
    return list;
  }
  for (uint32_t node = 0; node < node_count; node++) {
    list.groups[root_of(state, node)].count++;
  }
  uint32_t *unused = list.storage;
  for (uint32_t root = 0; root < node_count; root++) {
    list.groups[root].nodes = unused;
    unused += list.groups[root].count;
    list.groups[root].count = 0;
  }
  for (uint32_t node = 0; node < node_count; node++) {
    shk_node_group_t *group = &list.groups[root_of(state, node)];
    group->nodes[group->count++] = node;
  }
  qsort(list.groups, node_count, sizeof *list.groups, largest_first);
  while (list.count < node_count && list.groups[list.count].count >= 2) {
    list.count++;
  }
  return list;
}

void shk_groups_free(shk_node_groups_t *groups) {
  free(groups->groups);
  free(groups->storage);
  *groups = (shk_node_groups_t){0};
}
