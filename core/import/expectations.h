/* Applies the --expect and --topology of `report` to saved results. */
#ifndef CORE_IMPORT_EXPECTATIONS_H
#define CORE_IMPORT_EXPECTATIONS_H

#include "core/analysis/expect.h"
#include "core/config/topology.h"
#include "core/import/merge.h"

SHK_BEGIN_DECLS

/* What the user expects. Zero or NULL where nothing was given. */
typedef struct {
  const shk_topology_t *topology;
  shk_expect_t expect;
  const char *expect_text; /* as the user wrote it */
} shk_expectations_t;

/* Compares the median figures of a saved run's rails with the expected ones. Skips a run that had
 * the same --expect, since it could measure pairs alone and so judged better. */
void shk_expectations_apply_to_run(const shk_expectations_t *expectations,
                                   const shk_saved_result_t *saved, shk_result_t *result);

/* Names the switches of the findings from `first` on. `nodes` are the result's first hosts. */
shk_status_t shk_expectations_name_switches(const shk_expectations_t *expectations,
                                            const shk_hostlist_t *nodes, size_t first,
                                            shk_result_t *result, shk_error_t *error);

void shk_expectations_count_nodes(const shk_expectations_t *expectations, shk_result_t *result);

/* Leaves untested each host that has no reading of an expected figure. Call it when the result has
 * the `node_figures` of all its pairs. */
void shk_expectations_require_readings(const shk_expectations_t *expectations,
                                       const shk_saved_results_t *all, shk_result_t *result);

SHK_END_DECLS

#endif
