/* Who cannot be reached. Each failure costs a timeout, so a node that keeps failing is looked into
 * during the survey, and takes no part in the rest of it. */
#ifndef CORE_DIAGNOSIS_REACH_H
#define CORE_DIAGNOSIS_REACH_H

#include "core/diagnosis/inquiry.h"

SHK_BEGIN_DECLS

/* Takes in one reading of the survey. */
void shk_reach_note(shk_inquiry_t *inquiry, const shk_reading_t *reading);

/* After a round: blames the nodes that keep failing, if they also fail with two that work. */
void shk_reach_examine_nodes(shk_inquiry_t *inquiry);

/* For a survey in which nothing has worked: tries once more, and concludes that nothing does. */
bool shk_reach_is_hopeless(shk_inquiry_t *inquiry);

/* Whether more nodes have just failed than one bad node or link would explain. */
bool shk_reach_suggests_a_break(const shk_inquiry_t *inquiry);

/* Finds groups that are cut off together. They take no part in the rest of the survey. */
void shk_reach_examine_groups(shk_inquiry_t *inquiry);

/* Retries the failed pairs that nothing else has explained. */
void shk_reach_examine_links(shk_inquiry_t *inquiry);

SHK_END_DECLS

#endif
