/* From the command line to a plan: a suite file or a folder, a command, or both. */
#ifndef CLI_CHECKS_SUITE_RUNNER_SOURCES_H
#define CLI_CHECKS_SUITE_RUNNER_SOURCES_H

#include "cli/checks/suite/runner/plan.h"

SHK_BEGIN_DECLS

/* Fills an empty plan, which must be freed after a failure too. Every test has a command. */
shk_status_t shk_suite_plan_make(const shk_settings_t *settings, shk_env_t env,
                                 shk_suite_plan_t *plan, shk_error_t *error);

SHK_END_DECLS

#endif
