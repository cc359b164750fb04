/* Lost packets. A meeting that keeps stalling fails, so the other stages find its cause as they
 * find a break. But loss is a matter of chance, where a break is not: a lossy node may get through
 * a meeting, and so seem to be a few lossy links, and where all lose packets any may seem the
 * cause. */
#ifndef CORE_DIAGNOSIS_LOSS_H
#define CORE_DIAGNOSIS_LOSS_H

#include "core/diagnosis/inquiry.h"
#include "core/diagnosis/trial.h"

SHK_BEGIN_DECLS

/* Holds the conclusions that rest on stalls against all the stalls that were seen, and against
 * the nodes that were not accused. Those that stand become ones of latency. */
void shk_loss_examine(shk_inquiry_t *inquiry, const shk_yardstick_t *latency);

SHK_END_DECLS

#endif
