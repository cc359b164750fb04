/* Whether an attempt passed, from how it ended, what it printed and the cases that it reported. */
#ifndef CLI_CHECKS_SUITE_RUNNER_VERDICT_H
#define CLI_CHECKS_SUITE_RUNNER_VERDICT_H

#include "cli/checks/suite/runner/subreaper.h"
#include "cli/checks/suite/runner/test_output.h"

SHK_BEGIN_DECLS

typedef struct {
  bool read; /* JUnit XML was read that is surely its own, and is complete or has a failure */
  uint32_t total;
  uint32_t counts[SHK_CASE_STATUS_COUNT];
  char first_failure[128];
} shk_case_counts_t;

typedef struct {
  const shk_suite_test_t *test;
  const shk_command_exit_t *command_exit;
  bool timed_out;
  const shk_test_output_t *output; /* closed */
  shk_case_counts_t cases;
} shk_attempt_facts_t;

/* Fills in the kind, the reason, and the exit status or signal. */
void shk_suite_decide(const shk_attempt_facts_t *facts, shk_suite_outcome_t *outcome);

SHK_END_DECLS

#endif
