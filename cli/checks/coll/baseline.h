/* A benchmark against the baseline, while its ranks can still repeat a trial. */
#ifndef CLI_CHECKS_COLL_BASELINE_H
#define CLI_CHECKS_COLL_BASELINE_H

#include "cli/checks/coll/session.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_trial_t trial;
  uint32_t party;
  const json_t *row; /* the result's */
} shk_past_trial_t;

/* Start from {.session = ..., .lineup = ..., .average = ...}. */
typedef struct {
  shk_session_t *session;
  shk_lineup_t *lineup;
  shk_average_t average;
  shk_past_trial_t *trials;
  size_t count;
  size_t capacity;
} shk_past_t;

/* These do nothing without a baseline. The first remembers what gave the result's latest row. */
void shk_past_keep(shk_past_t *past, const shk_trial_t *trial, uint32_t party);
void shk_past_judge_collectives(shk_past_t *past);
void shk_past_free(shk_past_t *past);

SHK_END_DECLS

#endif
