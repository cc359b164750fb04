/* The ranks of one or more groups that run a collective side by side. */
#ifndef CLI_CHECKS_COLL_SPLIT_H
#define CLI_CHECKS_COLL_SPLIT_H

#include "cli/checks/coll/messages.h"
#include "cli/settings/sweep.h"

SHK_BEGIN_DECLS

#define SHK_NOT_PLAYING UINT32_MAX

typedef struct {
  uint64_t color;
  uint32_t rank;  /* in the whole run */
  uint32_t party; /* which of the lineup's */
  uint32_t seat;  /* its rank within that */
  shk_routes_t routes;
  shk_group_reply_t joined;
  shk_coll_result_t result; /* of the latest trial */
} shk_player_t;

/* One group. Its players are adjacent, in the order of their ranks. */
typedef struct {
  shk_player_t *players;
  shk_address_t *addresses;
  uint32_t size;
} shk_party_t;

typedef struct {
  shk_player_t *players;
  shk_address_t *addresses; /* one for each player */
  uint32_t count;
  shk_party_t *parties; /* in the order of their colors */
  uint32_t party_count;
  uint32_t *player_of_rank; /* or SHK_NOT_PLAYING */
} shk_lineup_t;

/* Ranks of one color become a party; those with SHK_NO_COLOR are left out. Each sends to the next
 * of its party, until it is told otherwise. Free the lineup after a failure too. */
shk_status_t shk_lineup_make(const uint64_t *colors, uint32_t ranks, shk_lineup_t *lineup);
void shk_lineup_free(shk_lineup_t *lineup);

/* As SHK_ROUTING_BOXES says, for boxes of so many ranks. */
void shk_lineup_route_boxes(shk_lineup_t *lineup, uint32_t box);

/* For a lineup of one party, and a list that gives no rank too many routes. A pair with a rank that
 * is not playing is left out. */
void shk_lineup_route_pairs(shk_lineup_t *lineup, const shk_ranklist_t *pairs);

SHK_END_DECLS

#endif
