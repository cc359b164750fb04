/* A plan in the environment, which is how launchers carry it to the ranks.
 *
 * A rank runs only what it was started with: the control connection carries no command. */
#ifndef CLI_CHECKS_SUITE_RUNNER_PLAN_VARIABLES_H
#define CLI_CHECKS_SUITE_RUNNER_PLAN_VARIABLES_H

#include "cli/checks/suite/runner/plan.h"

SHK_BEGIN_DECLS

#define SHK_PLAN_VARIABLE_PREFIX "SHAKEDOWN_SUITE_PLAN_"

enum { SHK_MAX_PLAN_BYTES = 256 << 10 };

/* Appends "NAME=value" entries. SHK_ERR_INVALID if the plan is too large. */
shk_status_t shk_suite_plan_export(shk_suite_plan_t *plan, shk_words_t *entries,
                                   shk_error_t *error);

/* Fills an empty plan; free it after a failure too. Equal plans have equal digests. */
shk_status_t shk_suite_plan_import(shk_env_t env, shk_suite_plan_t *plan, uint64_t *digest,
                                   shk_error_t *error);

SHK_END_DECLS

#endif
