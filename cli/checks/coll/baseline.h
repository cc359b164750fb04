/* Compares a benchmark with the baseline, while its ranks can still repeat a trial. */
#ifndef CLI_CHECKS_COLL_BASELINE_H
#define CLI_CHECKS_COLL_BASELINE_H

#include "cli/checks/coll/session.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_trial_t trial;
  uint32_t group;
  size_t row; /* its index in the result's collectives */
} shk_coll_baseline_trial_t;

/* Start from {.session = ..., .split = ..., .average = ...}. */
typedef struct {
  shk_session_t *session;
  shk_comm_split_t *split;
  shk_average_t average;
  SHK_LIST(shk_coll_baseline_trial_t) trials; /* in the result's pool */
} shk_coll_baseline_t;

/* These do nothing without a baseline. The first remembers what gave the result's latest row. */
void shk_coll_baseline_keep(shk_coll_baseline_t *baseline, const shk_trial_t *trial,
                            uint32_t group);
void shk_coll_baseline_judge(shk_coll_baseline_t *baseline);

SHK_END_DECLS

#endif
