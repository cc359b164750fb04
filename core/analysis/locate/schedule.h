/* Which nodes are paired in which round. No node is in two pairs of a round. */
#ifndef CORE_ANALYSIS_LOCATE_SCHEDULE_H
#define CORE_ANALYSIS_LOCATE_SCHEDULE_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_SCHEDULE_RING,   /* each node and the next, and the last and the first */
  SHK_SCHEDULE_ALL,    /* every pair once */
  SHK_SCHEDULE_SAMPLE, /* `rounds` random pairings, none with a pair of another */
} shk_schedule_kind_t;

typedef struct {
  shk_schedule_kind_t kind;
  uint32_t nodes;
  uint32_t rounds; /* of a sample */
  uint64_t seed;   /* of a sample */
} shk_schedule_t;

typedef struct {
  uint32_t node[2];
} shk_pair_t;

/* A sample has no more rounds than cover every pair, and enough for every node to be in one. */
uint32_t shk_schedule_rounds(const shk_schedule_t *schedule);
uint64_t shk_schedule_pairs(const shk_schedule_t *schedule);

/* `pairs` has room for half the nodes. Returns how many it got. */
uint32_t shk_schedule_round(const shk_schedule_t *schedule, uint32_t round, shk_pair_t *pairs);

/* A round robin, in which every two ranks are paired once. It has an odd number of rounds, and as
 * many slots: one for each rank or, of an even number, for each but the last. */
uint32_t shk_round_robin_rounds(uint32_t ranks);

/* Two ranks are paired if their slots add up to the round, modulo the slot count. The rank that
 * this pairs with itself gets the rank without a slot, if there is one. */
uint32_t shk_round_robin_partner(uint32_t ranks, uint32_t round, uint32_t rank);

SHK_END_DECLS

#endif
