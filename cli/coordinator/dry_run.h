/* The settings as resolved, for --dry-run and for the record of a run. */
#ifndef CLI_COORDINATOR_DRY_RUN_H
#define CLI_COORDINATOR_DRY_RUN_H

#include "cli/exit_status.h"
#include "cli/launch/placement.h"
#include "core/model/value.h"

SHK_BEGIN_DECLS

/* An object of each option that has a value. */
shk_value_t shk_settings_value(shk_pool_t *pool, const shk_settings_t *settings);

/* `facts` is an object of more to show, in the pool. */
shk_exit_t shk_dry_run(const shk_settings_t *settings, const shk_placement_t *placement,
                       shk_pool_t *pool, shk_value_t *facts);

SHK_END_DECLS

#endif
