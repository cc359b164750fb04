/* Whether an attempt passed, from how it ended, what it printed and the cases that it reported. */
#ifndef CLI_SUITE_VERDICT_H
#define CLI_SUITE_VERDICT_H

#include "cli/suite/keeper.h"
#include "cli/suite/transcript.h"

SHK_BEGIN_DECLS

typedef struct {
  bool read; /* there was JUnit XML, surely its own, and whole or with a failure */
  uint32_t total;
  uint32_t counts[SHK_CASE_STATUS_COUNT];
  char first_failure[128];
} shk_case_tally_t;

typedef struct {
  const shk_suite_test_t *test;
  const shk_ending_t *ending;
  bool timed_out;
  const shk_transcript_t *transcript; /* closed */
  shk_case_tally_t cases;
} shk_testimony_t;

/* Fills in the kind, the reason, and the exit status or signal. */
void shk_suite_decide(const shk_testimony_t *testimony, shk_suite_outcome_t *outcome);

SHK_END_DECLS

#endif
