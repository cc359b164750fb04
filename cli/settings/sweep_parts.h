/* The parts of shk_sweep_resolve(). Each fills in its own fields of the sweep. */
#ifndef CLI_SETTINGS_SWEEP_PARTS_H
#define CLI_SETTINGS_SWEEP_PARTS_H

#include "cli/settings/sweep.h"

SHK_BEGIN_DECLS

/* `sizes_are_inputs` is at first what a size means if the user gave none. */
shk_status_t shk_sweep_resolve_sizes(const shk_settings_t *settings, shk_sweep_t *sweep,
                                     shk_error_t *error);

/* Also the roots, and how many groups there are. */
shk_status_t shk_sweep_resolve_groups(const shk_settings_t *settings, uint32_t ranks,
                                      shk_sweep_t *sweep, uint32_t *groups, shk_error_t *error);

SHK_END_DECLS

#endif
