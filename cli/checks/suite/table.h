/* What the terminal shows of a suite: a line for each test and outcome, and notes. */
#ifndef CLI_CHECKS_SUITE_TABLE_H
#define CLI_CHECKS_SUITE_TABLE_H

#include "cli/checks/suite/results.h"

SHK_BEGIN_DECLS

/* Adds them to the run's result, once every test is closed. */
void shk_suite_tabulate(const shk_suite_results_t *results);

SHK_END_DECLS

#endif
