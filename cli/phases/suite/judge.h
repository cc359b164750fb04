/* From what the tests did to findings. A node is accused only by comparison with others. */
#ifndef CLI_PHASES_SUITE_JUDGE_H
#define CLI_PHASES_SUITE_JUDGE_H

#include "cli/phases/suite/ledger.h"

SHK_BEGIN_DECLS

/* Judges tests `first` to `end` - 1, which are all closed. Adds their rows and findings to a result
 * that has the run's hosts, marks those, and fills in the check. */
void shk_suite_judge(const shk_ledger_t *ledger, uint32_t first, uint32_t end, shk_result_t *result,
                     shk_check_t *check);

SHK_END_DECLS

#endif
