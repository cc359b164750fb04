/* Sets of nodes that work well with each other. When such a set fails with all other nodes, the
 * fault is between it and the rest, and none of its nodes is to blame. */
#ifndef CORE_ANALYSIS_LOCATE_GROUPS_H
#define CORE_ANALYSIS_LOCATE_GROUPS_H

#include "core/analysis/locate/state.h"

SHK_BEGIN_DECLS

typedef struct {
  uint32_t *nodes;
  uint32_t count;
} shk_node_group_t;

typedef struct {
  shk_node_group_t *groups; /* of two nodes or more, the largest first */
  uint32_t count;
  uint32_t *storage;
} shk_node_groups_t;

/* Makes each node a group of its own. */
void shk_groups_reset(shk_diagnosis_state_t *state);
void shk_groups_join(shk_diagnosis_state_t *state, const shk_reading_t *reading);
bool shk_groups_together(shk_diagnosis_state_t *state, uint32_t a, uint32_t b);

/* Fills the batch with pairs of neighbouring nodes that have that status and are not yet in one
 * group. Turns 0 and 1 cover all adjacent nodes; 2 and 3, all that are two apart; 4 and 5, three
 * apart; then it repeats. */
void shk_groups_pair_neighbours(shk_diagnosis_state_t *state, shk_node_status_t status,
                                uint32_t turn);

/* The groups as they now are; none if memory runs out. */
shk_node_groups_t shk_groups_list(shk_diagnosis_state_t *state);
void shk_groups_free(shk_node_groups_t *groups);

SHK_END_DECLS

#endif
