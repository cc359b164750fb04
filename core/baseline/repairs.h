/* What became of the baseline's findings, and of its hardware. */
#ifndef CORE_BASELINE_REPAIRS_H
#define CORE_BASELINE_REPAIRS_H

#include "core/baseline/matches.h"

SHK_BEGIN_DECLS

/* Sets the section's "repaired", "persisting" and "not_retested". A drill's findings were no
 * faults, and are in none. */
void shk_repairs_sort(const shk_result_t *before, shk_result_t *now, json_t *section);

/* Notes the nodes whose inventory has another outline than it had, and returns how many nodes both
 * runs took stock of. */
size_t shk_inventories_compare(const shk_result_t *before, shk_result_t *now);

SHK_END_DECLS

#endif
