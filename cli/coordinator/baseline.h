/* Reading the run that --baseline names. */
#ifndef CLI_COORDINATOR_BASELINE_H
#define CLI_COORDINATOR_BASELINE_H

#include "cli/settings/settings.h"
#include "core/analysis/baseline/comparison.h"

SHK_BEGIN_DECLS

/* Into a comparison that starts from {0}; free it after a failure too. Refuses an --out that would
 * replace the baseline. */
shk_status_t shk_baseline_load(const shk_settings_t *settings, shk_comparison_t *comparison,
                               shk_error_t *error);

/* A text that tells it from others, for --dry-run. */
const char *shk_baseline_outline(shk_pool_t *pool, const shk_comparison_t *comparison);

SHK_END_DECLS

#endif
