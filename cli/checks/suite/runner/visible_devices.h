/* The variables by which a scheduler, a container or the user has hidden some accelerators. */
#ifndef CLI_CHECKS_SUITE_RUNNER_VISIBLE_DEVICES_H
#define CLI_CHECKS_SUITE_RUNNER_VISIBLE_DEVICES_H

#include "cli/checks/suite/runner/accelerators.h"

SHK_BEGIN_DECLS

/* Narrows `names` and `count` to what the masks allow, in their order, and fills in `masks`. */
void shk_mask_apply(const shk_mask_variables_t *variables, shk_env_t env,
                    shk_accelerators_t *accelerators);

SHK_END_DECLS

#endif
