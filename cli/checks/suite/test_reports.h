/* A test's own result.json and report.html, beside its logs. */
#ifndef CLI_CHECKS_SUITE_TEST_REPORTS_H
#define CLI_CHECKS_SUITE_TEST_REPORTS_H

#include "cli/checks/suite/results.h"

SHK_BEGIN_DECLS

/* For a test that is closed on every node. Does nothing if the run saves no results. */
void shk_suite_save_test_report(const shk_suite_results_t *results, uint32_t test);

SHK_END_DECLS

#endif
