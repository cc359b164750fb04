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

/* A merge keeps the first run's member in its place, and each later one's in a row of "merged".
 * A place may lack the member. */
size_t shk_earlier_count_places(const shk_result_t *result);
const json_t *shk_earlier_member_at(const shk_result_t *result, size_t place, const char *key);

SHK_END_DECLS

#endif
