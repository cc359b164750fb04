/* Tests the path between a set of nodes and the rest, with one pair or with many at once. */
#ifndef CORE_ANALYSIS_LOCATE_CROSSINGS_H
#define CORE_ANALYSIS_LOCATE_CROSSINGS_H

#include "core/analysis/locate/groups.h"
#include "core/analysis/locate/scores.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_node_group_t group;
  uint32_t load; /* how many of its nodes cross at once */
  /* What it is compared with: as many crossings of this group, or else pairs that cross nothing. */
  const shk_node_group_t *peer;
  float allowance; /* how many times slower than that it is meant to be */
} shk_crossing_t;

/* Has `load` of the group's nodes cross at once, and gives their median score outwards and inwards.
 * Each repeat takes other partners. Returns false if nothing was measured. */
bool shk_crossing_measure(shk_diagnosis_state_t *state, shk_symptom_t symptom,
                          shk_node_group_t group, uint32_t load, uint32_t repeat, float medians[2]);

/* Returns whether it is slow, and fills in the candidate's directions, figures and reference
 * peers. */
bool shk_crossing_confirm(shk_diagnosis_state_t *state, const shk_threshold_t *threshold,
                          const shk_crossing_t *crossing, shk_conclusion_t *candidate);

SHK_END_DECLS

#endif
