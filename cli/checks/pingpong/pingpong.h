/* The pingpong phase: pairs of nodes on each rail in turn, measured and diagnosed. */
#ifndef CLI_CHECKS_PINGPONG_PINGPONG_H
#define CLI_CHECKS_PINGPONG_PINGPONG_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

extern const shk_phase_t shk_pingpong_phase;

/* For another phase that has seen a fault: tests the selected hosts in pairs on one rail, and adds
 * the findings. Without `judges_speed`, nothing is called slow. */
void shk_pingpong_follow_up(shk_run_t *run, shk_check_t *check, uint32_t rail, const bool *selected,
                            bool judges_speed);

/* Keeps traffic on every rail until `end_ns`, among the hosts with no finding. They are busy with
 * other work meanwhile, so this finds wrong data and failures, but never judges speed. */
void shk_pingpong_under_load(shk_run_t *run, shk_check_t *check, int64_t end_ns);

SHK_END_DECLS

#endif
