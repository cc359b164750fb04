/* Compares the rails with the baseline, while slow pairs can still be measured again. */
#ifndef CLI_CHECKS_PINGPONG_BASELINE_H
#define CLI_CHECKS_PINGPONG_BASELINE_H

#include "cli/checks/pingpong/ports.h"
#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* `ports` has those of each rail. */
void shk_pingpong_judge_baseline(shk_run_t *run, shk_ports_t *ports, int64_t pass_ns);

SHK_END_DECLS

#endif
