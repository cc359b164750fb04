/* Round trips, each timed. They go in batches, with payloads filled before and checked after. */
#ifndef TRANSPORT_CHECKS_PINGPONG_LATENCY_H
#define TRANSPORT_CHECKS_PINGPONG_LATENCY_H

#include "transport/checks/pingpong/pair_test.h"

SHK_BEGIN_DECLS

/* Measures each size of the request, while the peer is in shk_latency_follow(). Both are told
 * whether so many trips stalled that the pair test is over. */
shk_status_t shk_latency_lead(shk_pair_test_t *test, bool *lossy);
shk_status_t shk_latency_follow(shk_pair_test_t *test, bool *lossy);

SHK_END_DECLS

#endif
