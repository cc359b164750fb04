/* Turns the tests' results into findings. A node is blamed only by comparison with other nodes. */
#ifndef CLI_CHECKS_SUITE_JUDGE_H
#define CLI_CHECKS_SUITE_JUDGE_H

#include "cli/checks/suite/results.h"

SHK_BEGIN_DECLS

/* Judges tests `first` to `end` - 1, which must all be closed. Adds their rows and findings to
 * `result`, which has the run's hosts, marks those hosts, and fills in the check. */
void shk_suite_judge(const shk_suite_results_t *results, uint32_t first, uint32_t end,
                     shk_result_t *result, shk_check_t *check);

SHK_END_DECLS

#endif
