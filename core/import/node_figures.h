/* The "node_figures" of result.json: a summary for each host of its pair measurements, which are
 * too many to keep there. docs/baselines.md has the format. */
#ifndef CORE_IMPORT_NODE_FIGURES_H
#define CORE_IMPORT_NODE_FIGURES_H

#include "core/import/measurements.h"

SHK_BEGIN_DECLS

/* Adds a row for each rail, metric and size. The samples' hosts are the result's. */
void shk_node_figures_add(shk_result_t *result, const shk_measurements_t *measurements);

SHK_END_DECLS

#endif
