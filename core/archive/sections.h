/* The members of a saved result that no finding, check or host stands for, known or not. */
#ifndef CORE_ARCHIVE_SECTIONS_H
#define CORE_ARCHIVE_SECTIONS_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Of an array of [name, result]. Lists are joined. Of anything else the first stays, and the later
 * ones go under "merged". */
void shk_sections_merge(const json_t *results, shk_result_t *result);

SHK_END_DECLS

#endif
