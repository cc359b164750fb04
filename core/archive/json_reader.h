/* result.json, back into a result. Its findings were confirmed when it was made, and stand. */
#ifndef CORE_ARCHIVE_JSON_READER_H
#define CORE_ARCHIVE_JSON_READER_H

#include "core/archive/roll.h"

SHK_BEGIN_DECLS

/* The caller releases *out, which is NULL after a failure. The error names the file and line. */
shk_status_t shk_json_parse(const char *name, const shk_text_t *text, json_t **out,
                            shk_error_t *error);

/* Checks its schema, and puts its hosts on the roll. The error names the file. */
shk_status_t shk_saved_result_enrol(const char *name, const json_t *saved, shk_roll_t *roll,
                                    shk_error_t *error);

/* After the roll was called into `result`: adds all that was saved, but for the checks, findings
 * and notes that the result already has. */
shk_status_t shk_saved_result_merge(const char *name, json_t *saved, const shk_roll_t *roll,
                                    shk_result_t *result, shk_error_t *error);

SHK_END_DECLS

#endif
