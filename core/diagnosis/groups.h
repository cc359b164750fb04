/* Sets of nodes that get on well with each other. When the same nodes fail with everyone else, the
 * fault is between them and the rest, and none of them is to blame. */
#ifndef CORE_DIAGNOSIS_GROUPS_H
#define CORE_DIAGNOSIS_GROUPS_H

#include "core/diagnosis/inquiry.h"

SHK_BEGIN_DECLS

typedef struct {
  uint32_t *nodes;
  uint32_t count;
} shk_group_t;

typedef struct {
  shk_group_t *groups; /* of two nodes or more, the largest first */
  uint32_t count;
  uint32_t *storage;
} shk_groups_t;

/* Makes each node a group of its own. */
void shk_groups_reset(shk_inquiry_t *inquiry);
void shk_groups_join(shk_inquiry_t *inquiry, const shk_reading_t *reading);
bool shk_groups_together(shk_inquiry_t *inquiry, uint32_t a, uint32_t b);

/* Fills the batch with neighbouring nodes of that standing that are not yet in one group. Turns 0
 * and 1 cover all next neighbours; 2 and 3 all that are two apart; 4 and 5, three; and so round. */
void shk_groups_seat_neighbours(shk_inquiry_t *inquiry, shk_standing_t standing, uint32_t turn);

/* The groups as they now are; none if memory runs out. */
shk_groups_t shk_groups_list(shk_inquiry_t *inquiry);
void shk_groups_free(shk_groups_t *groups);

SHK_END_DECLS

#endif
