/* The "node_figures" of result.json: a summary for each host of its pair measurements, which are
 * too many to keep there. docs/baselines.md has the format. */
#ifndef CORE_BASELINE_NODE_FIGURES_H
#define CORE_BASELINE_NODE_FIGURES_H

#include "core/import/measurements.h"

SHK_BEGIN_DECLS

/* Adds a row for each rail, metric and size. The samples' host numbers are indexes into
 * `host_table`. Pass NULL once they have been judged, which renumbers them to the result's
 * hosts. */
void shk_node_figures_add(shk_result_t *result, const shk_measurements_t *measurements,
                          const shk_host_table_t *host_table);

SHK_END_DECLS

#endif
