/* Runs one test once, and reports its start, output, cases and outcome as events. */
#ifndef CLI_CHECKS_SUITE_RUNNER_ATTEMPT_H
#define CLI_CHECKS_SUITE_RUNNER_ATTEMPT_H

#include "cli/checks/suite/runner/events.h"
#include "gpu/node/affinity.h"

SHK_BEGIN_DECLS

typedef struct shk_attempt shk_attempt_t;

/* What all the attempts on a node share. It outlives them. */
typedef struct {
  shk_suite_plan_t plan;
  shk_accelerators_t accelerators;
  const shk_affinity_t *affinity;
  shk_env_t env;
  bool has_peers;
  shk_event_queue_t events;
} shk_suite_context_t;

/* `devices` is the value of the visibility variable, or "" to leave that alone. */
shk_status_t shk_attempt_start(shk_suite_context_t *suite, uint32_t test, const char *devices,
                               shk_attempt_t **out, shk_error_t *error);

/* A descriptor to poll. It is readable when the test has output, but not when it times out. */
int shk_attempt_descriptor(const shk_attempt_t *attempt);

/* Never blocks. Forwards some output, and enforces the timeout. True once the test has ended. */
bool shk_attempt_poll(shk_attempt_t *attempt);

/* Asks the test to stop, and kills it after a short grace period. */
void shk_attempt_cancel(shk_attempt_t *attempt);

/* Call once the attempt has ended. Sends its JUnit cases as events, and fills in the outcome. */
void shk_attempt_finish(shk_attempt_t *attempt, shk_suite_outcome_t *outcome);

/* Ends it if it still runs. Accepts NULL. */
void shk_attempt_free(shk_attempt_t *attempt);

SHK_END_DECLS

#endif
