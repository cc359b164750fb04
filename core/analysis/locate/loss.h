/* Packet loss. A pair test that keeps stalling fails, so the other stages treat loss as a break.
 * But loss is random: a lossy node may pass some pair tests, and so look like a few lossy links;
 * and where all nodes lose packets, any may look like the cause. */
#ifndef CORE_ANALYSIS_LOCATE_LOSS_H
#define CORE_ANALYSIS_LOCATE_LOSS_H

#include "core/analysis/locate/scores.h"
#include "core/analysis/locate/state.h"

SHK_BEGIN_DECLS

/* Checks the conclusions that rest on stalls against all the stalls that were seen, and against the
 * nodes that were not blamed. Those that hold become conclusions about latency. */
void shk_loss_examine(shk_diagnosis_state_t *state, const shk_threshold_t *latency);

SHK_END_DECLS

#endif
