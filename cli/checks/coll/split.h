/* Splits the ranks by color, as MPI_Comm_split does, into groups that run a collective side by
 * side. */
#ifndef CLI_CHECKS_COLL_SPLIT_H
#define CLI_CHECKS_COLL_SPLIT_H

#include "cli/checks/coll/messages.h"
#include "cli/settings/sweep.h"

SHK_BEGIN_DECLS

#define SHK_NOT_A_MEMBER UINT32_MAX

typedef struct {
  uint64_t color;
  uint32_t rank;       /* in the whole run */
  uint32_t group;      /* an index into the split's `groups` */
  uint32_t group_rank; /* its rank within the group */
  shk_routes_t routes;
  shk_group_reply_t joined;
  shk_coll_result_t result; /* of the latest trial */
} shk_comm_member_t;

/* A group's members are adjacent, in the order of their ranks. */
typedef struct {
  shk_comm_member_t *members;
  shk_address_t *addresses;
  uint32_t size;
} shk_comm_group_t;

typedef struct {
  shk_comm_member_t *members;
  shk_address_t *addresses; /* one for each member */
  uint32_t count;
  shk_comm_group_t *groups; /* in the order of their colors */
  uint32_t group_count;
  uint32_t *member_of_rank; /* or SHK_NOT_A_MEMBER */
} shk_comm_split_t;

/* Ranks of one color become a group; those with SHK_NO_COLOR are left out. By default each sends to
 * the next of its group. */
void shk_comm_split_make(const uint64_t *colors, uint32_t ranks, shk_comm_split_t *split);
void shk_comm_split_free(shk_comm_split_t *split);

/* As SHK_ROUTING_BOXES says, for boxes of so many ranks. */
void shk_comm_split_route_boxes(shk_comm_split_t *split, uint32_t box);

/* Routes the listed pairs, for a split with one group. The list must not give a rank too many
 * routes. A pair with a rank that is not a member is left out. */
void shk_comm_split_route_pairs(shk_comm_split_t *split, const shk_ranklist_t *pairs);

SHK_END_DECLS

#endif
