/* The pingpong phase: pairs of nodes on each rail in turn, measured and diagnosed. */
#ifndef CLI_CHECKS_PINGPONG_PINGPONG_H
#define CLI_CHECKS_PINGPONG_PINGPONG_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

extern const shk_phase_t shk_pingpong_phase;

/* For another phase that has met a fault: has the invited hosts meet in pairs on a rail of the
 * network, and adds what that proves. Without `judges_speed`, nothing is called slow. */
void shk_pingpong_follow_up(shk_run_t *run, shk_check_t *check, uint32_t rail, const bool *selected,
                            bool judges_speed);

/* Keeps traffic on every rail until `end_ns`, among the hosts that nothing is held against. For
 * when they are busy with other work: it finds wrong data and failures, and never judges a speed.
 */
void shk_pingpong_under_load(shk_run_t *run, shk_check_t *check, int64_t end_ns);

SHK_END_DECLS

#endif
