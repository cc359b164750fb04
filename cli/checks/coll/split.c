#include "cli/checks/coll/split.h"

#include <stdlib.h>

#include "cli/allocate.h"

static int by_color_and_rank(const void *left, const void *right) {
  const shk_comm_member_t *a = left;
  const shk_comm_member_t *b = right;
  return a->color != b->color ? (a->color > b->color) - (a->color < b->color)
                              : (a->rank > b->rank) - (a->rank < b->rank);
}

static void route(shk_comm_member_t *sender, shk_comm_member_t *receiver) {
  sender->routes.to[sender->routes.send_count++] = receiver->group_rank;
  receiver->routes.from[receiver->routes.receive_count++] = sender->group_rank;
}

static void clear_routes(shk_comm_split_t *split) {
  for (uint32_t i = 0; i < split->count; i++) {
    split->members[i].routes = (shk_routes_t){0};
  }
}

static void place_members(shk_comm_split_t *split) {
  qsort(split->members, split->count, sizeof *split->members, by_color_and_rank);
  for (uint32_t i = 0; i < split->count; i++) {
    shk_comm_member_t *member = &split->members[i];
    if (i == 0 || member->color != split->members[i - 1].color) {
      split->groups[split->group_count++] =
          (shk_comm_group_t){.members = member, .addresses = &split->addresses[i]};
    }
    member->group = split->group_count - 1;
    member->group_rank = split->groups[member->group].size++;
    split->member_of_rank[member->rank] = i;
  }
  for (uint32_t i = 0; i < split->count; i++) {
    shk_comm_member_t *member = &split->members[i];
    const shk_comm_group_t *group = &split->groups[member->group];
    route(member,
          &group->members[member->group_rank + 1 < group->size ? member->group_rank + 1 : 0]);
  }
}

void shk_comm_split_make(const uint64_t *colors, uint32_t ranks, shk_comm_split_t *split) {
  size_t member_count = 0;
  for (uint32_t rank = 0; rank < ranks; rank++) {
    member_count += colors[rank] == SHK_NO_COLOR ? 0 : 1;
  }
  *split = (shk_comm_split_t){.members = shk_allocate(member_count, sizeof(shk_comm_member_t)),
                              .addresses = shk_allocate(member_count, sizeof(shk_address_t)),
                              .groups = shk_allocate(member_count, sizeof(shk_comm_group_t)),
                              .member_of_rank = shk_allocate(ranks, sizeof(uint32_t))};
  for (uint32_t rank = 0; rank < ranks; rank++) {
    split->member_of_rank[rank] = SHK_NOT_A_MEMBER;
    if (colors[rank] != SHK_NO_COLOR) {
      split->members[split->count++] = (shk_comm_member_t){.color = colors[rank], .rank = rank};
    }
  }
  place_members(split);
}

void shk_comm_split_free(shk_comm_split_t *split) {
  free(split->members);
  free(split->addresses);
  free(split->groups);
  free(split->member_of_rank);
  *split = (shk_comm_split_t){0};
}

void shk_comm_split_route_boxes(shk_comm_split_t *split, uint32_t box) {
  clear_routes(split);
  for (uint32_t i = 0; i < split->count; i++) {
    shk_comm_member_t *member = &split->members[i];
    const shk_comm_group_t *group = &split->groups[member->group];
    const uint32_t twin =
        (member->group_rank ^ 1U) < group->size ? member->group_rank ^ 1U : member->group_rank;
    route(member,
          &group->members[group->size > box ? (member->group_rank + box) % group->size : twin]);
  }
}

void shk_comm_split_route_pairs(shk_comm_split_t *split, const shk_ranklist_t *pairs) {
  clear_routes(split);
  for (uint32_t i = 0; i + 1 < pairs->count; i += 2) {
    const uint32_t sender = split->member_of_rank[pairs->ranks[i]];
    const uint32_t receiver = split->member_of_rank[pairs->ranks[i + 1]];
    if (sender != SHK_NOT_A_MEMBER && receiver != SHK_NOT_A_MEMBER) {
      route(&split->members[sender], &split->members[receiver]);
    }
  }
}
