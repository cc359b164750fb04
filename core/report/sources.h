/* The files that a merge's checks and findings came from: an array of names, or NULL. */
#ifndef CORE_REPORT_SOURCES_H
#define CORE_REPORT_SOURCES_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Adds a name, or each one of an array, unless it is there. Skips what is not a string. Sets the
 * result's `out_of_memory` on failure. */
void shk_sources_add(shk_result_t *result, json_t **files, json_t *names);

/* Appends "monday, tuesday". A run is named by its folder, and a long list is shortened. */
void shk_sources_show(const json_t *files, shk_text_t *out);

SHK_END_DECLS

#endif
