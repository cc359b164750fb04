/* Runs a command's phases on a cluster, from the launch to the verdict. */
#ifndef CLI_COORDINATOR_COORDINATOR_H
#define CLI_COORDINATOR_COORDINATOR_H

#include "cli/coordinator/run.h"
#include "cli/exit_status.h"

SHK_BEGIN_DECLS

typedef struct {
  const shk_phase_t *const *phases;  /* ending with NULL */
  const shk_phase_t *fallback_phase; /* looks for the cause when MPI breaks; may be NULL */
  bool saves_by_default;
  bool needs_no_pair; /* a lone node then gets one rank, unless the user says otherwise */
  /* Each may be NULL. `validate` refuses settings that do not suit the placement, before anything
   * starts. `preview` adds to an object what --dry-run shows beside the settings. */
  shk_status_t (*validate)(const shk_settings_t *settings, const shk_placement_t *placement,
                           shk_error_t *error);
  void (*preview)(const shk_settings_t *settings, const shk_placement_t *placement,
                  shk_pool_t *pool, shk_value_t *facts);
} shk_command_plan_t;

/* `arguments` is the command line, which is saved in the result; it ends with NULL. In an outer
 * launch, every process but rank 0 becomes a plain rank. */
shk_exit_t shk_coordinate(const shk_command_plan_t *plan, const shk_settings_t *settings,
                          const char *const *arguments);

SHK_END_DECLS

#endif
