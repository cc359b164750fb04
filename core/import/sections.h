/* Merges the members of saved results other than hosts, checks, findings and notes, including
 * unknown ones. */
#ifndef CORE_IMPORT_SECTIONS_H
#define CORE_IMPORT_SECTIONS_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

/* `results` is an array of [name, result]. Arrays are concatenated. For any other member the first
 * value stays, and later ones go under "merged". */
void shk_sections_merge(const json_t *results, shk_result_t *result);

SHK_END_DECLS

#endif
