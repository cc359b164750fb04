/* The "node_figures" of result.json: what the pairs, which are too many to keep there, say of each
 * host. docs/baselines.md has the shape. */
#ifndef CORE_BASELINE_NODE_FIGURES_H
#define CORE_BASELINE_NODE_FIGURES_H

#include "core/archive/measurements.h"

SHK_BEGIN_DECLS

/* Adds a row for each rail, figure and size. The samples number their hosts as `roll` does; or,
 * if that is NULL, as the result does, which is so once they have been judged. */
void shk_node_figures_add(shk_result_t *result, const shk_measurements_t *measurements,
                          const shk_roll_t *roll);

SHK_END_DECLS

#endif
