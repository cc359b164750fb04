/* What went wrong in a pair test, in words for a finding. */
#ifndef CLI_CHECKS_PINGPONG_INCIDENTS_H
#define CLI_CHECKS_PINGPONG_INCIDENTS_H

#include "cli/checks/pingpong/prober.h"

/* Returns the reading's `incident`, which is 0 if there is nothing to tell. */
uint32_t shk_incident_record(shk_rail_prober_t *rail, shk_pair_test_kind_t purpose,
                             const shk_reading_t *reading, const shk_pair_side_t *const sides[2]);

#endif
