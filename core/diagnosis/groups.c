#include "core/diagnosis/groups.h"

#include <stdlib.h>

enum { LONGEST_STRIDE = 3 };

void shk_groups_reset(shk_inquiry_t *inquiry) {
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    inquiry->nodes[node].group = node;
  }
}

/* A group's root is its lowest node. */
static uint32_t root_of(shk_inquiry_t *inquiry, uint32_t node) {
  shk_node_state_t *nodes = inquiry->nodes;
  while (nodes[node].group != node) {
    nodes[node].group = nodes[nodes[node].group].group;
    node = nodes[node].group;
  }
  return node;
}

void shk_groups_join(shk_inquiry_t *inquiry, const shk_reading_t *reading) {
  const uint32_t a = root_of(inquiry, reading->node[0]);
  const uint32_t b = root_of(inquiry, reading->node[1]);
  inquiry->nodes[SHK_MAX(a, b)].group = SHK_MIN(a, b);
}

bool shk_groups_together(shk_inquiry_t *inquiry, uint32_t a, uint32_t b) {
  return root_of(inquiry, a) == root_of(inquiry, b);
}

void shk_groups_seat_neighbours(shk_inquiry_t *inquiry, shk_standing_t standing, uint32_t turn) {
  const uint32_t stride = 1 + (turn / 2 % LONGEST_STRIDE);
  uint32_t recent[LONGEST_STRIDE] = {0};
  uint32_t seen = 0;
  shk_batch_begin(inquiry);
  for (uint32_t i = 0; i < inquiry->node_count; i++) {
    const uint32_t node = inquiry->order[i];
    if (inquiry->nodes[node].standing != standing) {
      continue;
    }
    uint32_t *earlier = &recent[seen % stride];
    if (seen >= stride && seen / stride % 2 != turn % 2 &&
        !shk_groups_together(inquiry, *earlier, node)) {
      (void)shk_batch_add(inquiry, *earlier, node);
    }
    *earlier = node;
    seen++;
  }
}

static int largest_first(const void *left, const void *right) {
  const shk_group_t *a = left;
  const shk_group_t *b = right;
  if (a->count != b->count) {
    return a->count > b->count ? -1 : 1;
  }
  return (a->nodes > b->nodes) - (a->nodes < b->nodes);
}

shk_groups_t shk_groups_list(shk_inquiry_t *inquiry) {
  const uint32_t node_count = inquiry->node_count;
  shk_groups_t list = {.groups = shk_inquiry_allocate(inquiry, node_count, sizeof *list.groups),
                       .storage = shk_inquiry_allocate(inquiry, node_count, sizeof *list.storage)};
  if (list.groups == NULL || list.storage == NULL) {
    return list;
  }
  for (uint32_t node = 0; node < node_count; node++) {
    list.groups[root_of(inquiry, node)].count++;
  }
  uint32_t *unused = list.storage;
  for (uint32_t root = 0; root < node_count; root++) {
    list.groups[root].nodes = unused;
    unused += list.groups[root].count;
    list.groups[root].count = 0;
  }
  for (uint32_t node = 0; node < node_count; node++) {
    shk_group_t *group = &list.groups[root_of(inquiry, node)];
    group->nodes[group->count++] = node;
  }
  qsort(list.groups, node_count, sizeof *list.groups, largest_first);
  while (list.count < node_count && list.groups[list.count].count >= 2) {
    list.count++;
  }
  return list;
}

void shk_groups_free(shk_groups_t *groups) {
  free(groups->groups);
  free(groups->storage);
  *groups = (shk_groups_t){0};
}
