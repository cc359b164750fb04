/* The pingpong phase: pairs of nodes on each rail in turn, measured and diagnosed. */
#ifndef CLI_PHASES_PINGPONG_PINGPONG_H
#define CLI_PHASES_PINGPONG_PINGPONG_H

#include "cli/run/run.h"

SHK_BEGIN_DECLS

extern const shk_phase_t shk_pingpong_phase;

SHK_END_DECLS

#endif
