/* result.json, back into a result. Its findings were confirmed when it was made, and stand. */
#ifndef CORE_ARCHIVE_SAVED_RESULT_H
#define CORE_ARCHIVE_SAVED_RESULT_H

#include "core/archive/roll.h"

SHK_BEGIN_DECLS

/* Checks its schema, and puts its hosts on the roll. The error names the file. */
shk_status_t shk_saved_result_enrol(const char *name, const json_t *saved, shk_roll_t *roll,
                                    shk_error_t *error);

/* Start with the first two, after the roll was called into the result. */
typedef struct {
  const shk_roll_t *roll;
  shk_result_t *result;
  shk_nameset_t checks; /* those that were merged so far; the caller frees it */
  json_t *file;         /* of several, the name of the one in hand; else NULL */
} shk_merger_t;

/* Adds what was saved, but for its sections, and for the checks, findings and notes that the result
 * already has. */
shk_status_t shk_saved_result_merge(shk_merger_t *merger, const char *name, const json_t *saved,
                                    shk_error_t *error);

SHK_END_DECLS

#endif
