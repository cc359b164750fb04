/* Baseline comparisons that are already in saved runs. */
#ifndef CORE_ANALYSIS_BASELINE_SAVED_COMPARISONS_H
#define CORE_ANALYSIS_BASELINE_SAVED_COMPARISONS_H

#include "core/model/result.h"

SHK_BEGIN_DECLS

/* Removes the checks and notes of saved comparisons, before a new one. Their findings stay, as all
 * saved findings do. Returns whether any of those checks had failed. */
bool shk_saved_comparisons_drop(shk_result_t *result);

/* If a run is merged with its own baseline, adds a note on why repaired faults are still listed. */
void shk_merge_note_repairs(shk_result_t *result);

/* Whether the result is, or is a merge that includes, the run with that start time. */
bool shk_merge_has_run(const shk_result_t *result, const char *started);

SHK_END_DECLS

#endif
