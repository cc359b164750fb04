/* What became of the baseline's findings, and of its hardware. */
#ifndef CORE_ANALYSIS_BASELINE_REPAIRS_H
#define CORE_ANALYSIS_BASELINE_REPAIRS_H

#include "core/analysis/baseline/matches.h"

SHK_BEGIN_DECLS

/* Sets the row's `repaired`, `persisting` and `not_retested`, which borrow from `before`. A drill's
 * findings were no faults, and are in none. */
void shk_repairs_classify(const shk_result_t *before, shk_result_t *now, shk_baseline_row_t *row);

/* Notes the nodes whose inventory changed, and returns how many nodes are in both inventories. */
size_t shk_inventories_compare(const shk_result_t *before, shk_result_t *now);

SHK_END_DECLS

#endif
