/* Runs a plan on this node, in its order. Tests of one device share a pool of all the devices, side
 * by side; any other has the node to itself. A rerun gets the same devices again. */
#ifndef CLI_CHECKS_SUITE_RUNNER_RUNNER_H
#define CLI_CHECKS_SUITE_RUNNER_RUNNER_H

#include "cli/checks/suite/runner/attempt.h"

SHK_BEGIN_DECLS

/* Start from {0}, and fill in `suite`. */
typedef struct shk_suite_runner {
  shk_suite_context_t suite;
  uint32_t next; /* the first test that has not begun */
  bool finished;
  uint32_t running;
  bool exclusive; /* what runs has the node to itself */
  /* Indexed by the first device that the test has. */
  struct {
    shk_attempt_t *attempt; /* NULL if it is free */
    uint32_t test;
    uint32_t devices;
    uint32_t reruns;
  } slots[SHK_MAX_ACCELERATORS];
} shk_suite_runner_t;

/* Starts the tests that can start, and polls the running ones for at most 50 ms. */
void shk_suite_runner_advance(shk_suite_runner_t *runner);

/* Ends the running tests within a second, and starts no more. Sends their output, but no
 * outcome. */
void shk_suite_runner_cancel(shk_suite_runner_t *runner);

/* Cancels, and frees the plan and the events. */
void shk_suite_runner_close(shk_suite_runner_t *runner);

SHK_END_DECLS

#endif
