/* The collectives' phases. Neither keeps anything from one run of it to the next. */
#ifndef CLI_CHECKS_COLL_COLL_H
#define CLI_CHECKS_COLL_COLL_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* For `coll`: what its options ask for, with every rank, on one rail. */
extern const shk_phase_t shk_coll_phase;

/* For `check`: all_reduce and all2all on each rail, among the hosts that no finding has touched. */
extern const shk_phase_t shk_coll_smoke_test_phase;

SHK_END_DECLS

#endif
