/* What a rank does for a suite that a dry run does too. */
#ifndef CLI_CHECKS_SUITE_STEP_H
#define CLI_CHECKS_SUITE_STEP_H

#include "cli/checks/suite/runner/accelerators.h"

SHK_BEGIN_DECLS

/* Those of this node, as its variables and SHAKEDOWN_SYSROOT have them. */
shk_status_t shk_rank_find_accelerators(const char *node, shk_accelerators_t *out,
                                        shk_error_t *error);

SHK_END_DECLS

#endif
