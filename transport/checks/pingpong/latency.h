/* Round trips, each timed. They go in batches, with payloads filled before and checked after. */
#ifndef TRANSPORT_CHECKS_PINGPONG_LATENCY_H
#define TRANSPORT_CHECKS_PINGPONG_LATENCY_H

#include "transport/checks/pingpong/meeting.h"

SHK_BEGIN_DECLS

/* Measures each size of the request, while the peer is in shk_latency_follow(). */
shk_status_t shk_latency_lead(shk_meeting_t *meeting);
shk_status_t shk_latency_follow(shk_meeting_t *meeting);

SHK_END_DECLS

#endif
