/* Reading the run that --baseline names. */
#ifndef CLI_COORDINATOR_BASELINE_H
#define CLI_COORDINATOR_BASELINE_H

#include "cli/settings/settings.h"
#include "core/baseline/comparison.h"

SHK_BEGIN_DECLS

/* Into a comparison that starts from {0}; free it after a failure too. Refuses an --out that would
 * replace the baseline. */
shk_status_t shk_baseline_load(const shk_settings_t *settings, shk_comparison_t *comparison,
                               shk_error_t *error);

/* For a saved run whose result.json has no "node_figures": adds them from its pairs. */
shk_status_t shk_baseline_add_pairs(const char *path, shk_result_t *result, shk_error_t *error);

/* A new text that tells it from others, for --dry-run. */
json_t *shk_baseline_outline(const shk_comparison_t *comparison);

SHK_END_DECLS

#endif
