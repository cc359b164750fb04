/* The rails against the baseline, while pairs can still be measured alone. */
#ifndef CLI_CHECKS_PINGPONG_BASELINE_H
#define CLI_CHECKS_PINGPONG_BASELINE_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

typedef void shk_write_retest_fn(const shk_run_t *run, const char *nic, shk_text_t *command);

void shk_pingpong_judge_baseline(shk_run_t *run, int64_t pass_ns,
                                 shk_write_retest_fn *write_retest);

SHK_END_DECLS

#endif
