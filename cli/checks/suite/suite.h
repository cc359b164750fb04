/* Runs the tests that the launch carried on every node, and compares the nodes. */
#ifndef CLI_CHECKS_SUITE_SUITE_H
#define CLI_CHECKS_SUITE_SUITE_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* The plan must be in the environment (cli/checks/suite/runner/plan_variables.h) before any rank
 * starts. */
extern const shk_phase_t shk_suite_phase;

SHK_END_DECLS

#endif
