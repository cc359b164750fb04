/* The comparisons that saved runs bring with them. */
#ifndef CORE_BASELINE_EARLIER_H
#define CORE_BASELINE_EARLIER_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Takes out their checks and notes, to make way for a new comparison. Their findings stand, as all
 * saved ones do; gives whether there were any. */
bool shk_earlier_forget(shk_result_t *result);

/* Where a run is merged with its own baseline, says why faults that were repaired are listed. */
void shk_earlier_note_repairs(shk_result_t *result);

/* Whether the result is of the run that started then, or merges it. */
bool shk_earlier_has_run(const shk_result_t *result, const char *started);

SHK_END_DECLS

#endif
