/* The settings as resolved, for --dry-run and for the record of a run. */
#ifndef CLI_COORDINATOR_DRY_RUN_H
#define CLI_COORDINATOR_DRY_RUN_H

#include <jansson.h>

#include "cli/exit_status.h"
#include "cli/launch/placement.h"

SHK_BEGIN_DECLS

/* A new object of each option that has a value. */
json_t *shk_settings_json(const shk_settings_t *settings);

/* Takes over `facts`, an object of more to show, which may be NULL. */
shk_exit_t shk_dry_run(const shk_settings_t *settings, const shk_placement_t *placement,
                       json_t *facts);

SHK_END_DECLS

#endif
