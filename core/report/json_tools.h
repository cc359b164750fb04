/* Helpers for building JSON and writing it as text. */
#ifndef CORE_REPORT_JSON_TOOLS_H
#define CORE_REPORT_JSON_TOOLS_H

#include <jansson.h>

#include "core/base/text.h"

SHK_BEGIN_DECLS

/* Takes over the item. On a failure, or if either is NULL, frees both and returns NULL, so one
 * check at the end is enough. */
json_t *shk_json_push(json_t *array, json_t *item);

/* Appends the value as Jansson's flags say. NULL counts as a failed allocation. */
void shk_json_dump(const json_t *value, size_t flags, shk_text_t *out);

SHK_END_DECLS

#endif
