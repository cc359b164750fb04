/* One run of one test, told as news from its start to its outcome. */
#ifndef CLI_SUITE_ATTEMPT_H
#define CLI_SUITE_ATTEMPT_H

#include "cli/suite/news.h"
#include "gpu/inventory/affinity.h"

SHK_BEGIN_DECLS

typedef struct shk_attempt shk_attempt_t;

/* What the attempts on a node share. It outlives them. */
typedef struct {
  shk_suite_plan_t plan;
  shk_accelerators_t accelerators;
  const shk_affinity_t *affinity;
  shk_env_t env;
  bool has_peers;
  shk_news_t news;
} shk_bench_t;

/* `devices` is the value of the visibility variable, or "" to leave that alone. */
shk_status_t shk_attempt_start(shk_bench_t *bench, uint32_t test, const char *devices,
                               shk_attempt_t **out, shk_error_t *error);

/* It is readable when there is something to tend to, other than the timeout. */
int shk_attempt_descriptor(const shk_attempt_t *attempt);

/* Never blocks. Passes on some output, and enforces the timeout. True once it has ended. */
bool shk_attempt_tend(shk_attempt_t *attempt);

/* Has it ended within a moment. */
void shk_attempt_cancel(shk_attempt_t *attempt);

/* For one that has ended: passes on its cases, and judges it. */
void shk_attempt_conclude(shk_attempt_t *attempt, shk_suite_outcome_t *outcome);

/* Ends it if it still runs. Accepts NULL. */
void shk_attempt_free(shk_attempt_t *attempt);

SHK_END_DECLS

#endif
