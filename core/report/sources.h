/* The files that a merge's checks and findings came from: an array of names, or NULL. */
#ifndef CORE_REPORT_SOURCES_H
#define CORE_REPORT_SOURCES_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Adds a name, or each one of an array, unless it is there. Whatever is no text is passed over.
 * It is the result that runs out of memory. */
void shk_sources_add(shk_result_t *result, json_t **files, json_t *names);

/* Appends "monday, tuesday": a run goes by its folder, and of many only the first are named. */
void shk_sources_show(const json_t *files, shk_text_t *out);

SHK_END_DECLS

#endif
