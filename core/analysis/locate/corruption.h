/* Finds the source of wrong data. It needs no confirming, and a clean retest does not clear it;
 * further pair tests only tell which end it comes from. */
#ifndef CORE_ANALYSIS_LOCATE_CORRUPTION_H
#define CORE_ANALYSIS_LOCATE_CORRUPTION_H

#include "core/analysis/locate/state.h"

SHK_BEGIN_DECLS

/* Explains every corrupt reading, even if the diagnosis has stopped. */
void shk_corruption_examine(shk_diagnosis_state_t *state);

SHK_END_DECLS

#endif
