/* Finds what cannot be reached. Each failure costs a timeout, so a node that keeps failing is
 * tested during the survey, and left out of the rest of it. */
#ifndef CORE_ANALYSIS_LOCATE_REACHABILITY_H
#define CORE_ANALYSIS_LOCATE_REACHABILITY_H

#include "core/analysis/locate/state.h"

SHK_BEGIN_DECLS

/* Takes in one reading of the survey. */
void shk_reach_note(shk_diagnosis_state_t *state, const shk_reading_t *reading);

/* After a round: blames the nodes that keep failing, if they also fail with two that work. */
void shk_reach_examine_nodes(shk_diagnosis_state_t *state);

/* For a survey in which nothing has worked: tries once more, and concludes that nothing does. */
bool shk_reach_nothing_works(shk_diagnosis_state_t *state);

/* Whether more nodes have just failed than one bad node or link would explain. */
bool shk_reach_suggests_a_break(const shk_diagnosis_state_t *state);

/* Finds groups that are cut off together. They take no part in the rest of the survey. */
void shk_reach_examine_groups(shk_diagnosis_state_t *state);

/* Retries the failed pairs that nothing else has explained. */
void shk_reach_examine_links(shk_diagnosis_state_t *state);

SHK_END_DECLS

#endif
