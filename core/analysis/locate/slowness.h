/* The stages that look for something slow, from the largest part to the smallest. Each leaves the
 * next only what it could not explain. */
#ifndef CORE_ANALYSIS_LOCATE_SLOWNESS_H
#define CORE_ANALYSIS_LOCATE_SLOWNESS_H

#include "core/analysis/locate/scores.h"
#include "core/analysis/locate/state.h"

SHK_BEGIN_DECLS

/* Finds suspects in the survey, and examines groups and then nodes. Returns the threshold that it
 * used. */
shk_threshold_t shk_slow_nodes_examine(shk_diagnosis_state_t *state, shk_symptom_t symptom);

/* Finds the suspects that are fast among themselves. They are suspects no longer. Returns whether
 * any such group is slow with the rest. */
bool shk_slow_groups_examine(shk_diagnosis_state_t *state, const shk_threshold_t *threshold);

/* Adds to those groups the suspects that turn out to be fast with one. */
void shk_slow_groups_extend(shk_diagnosis_state_t *state, const shk_threshold_t *threshold);

/* Loads each switch of the topology, if there is one, and measures the bisection. */
void shk_slow_switches_examine(shk_diagnosis_state_t *state, const shk_threshold_t *threshold);

void shk_slow_links_examine(shk_diagnosis_state_t *state, const shk_threshold_t *threshold);

/* Compares the healthy pairs with what the user expects. */
void shk_slow_cluster_examine(shk_diagnosis_state_t *state, const shk_threshold_t *threshold);

SHK_END_DECLS

#endif
