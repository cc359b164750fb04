/* The members of a saved result that no finding, check or host stands for, known or not. */
#ifndef CORE_ARCHIVE_SECTIONS_H
#define CORE_ARCHIVE_SECTIONS_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Lists are joined. Of anything else the first stays, and the later ones go under "merged". */
void shk_sections_merge(shk_result_t *result, const char *name, json_t *saved);

SHK_END_DECLS

#endif
