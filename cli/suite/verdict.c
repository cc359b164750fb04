#include "cli/suite/verdict.h"

#include <string.h>
#include <sys/wait.h>

#include "core/config/units.h"

enum { CUDA_SAMPLE_WAIVED = 2, PYTEST_FOUND_NO_TESTS = 5, QUOTED_LINE_SIZE = 160 };

SHK_PRINTF(3, 4)
static bool conclude(shk_suite_outcome_t *outcome, shk_suite_outcome_kind_t kind,
                     const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  outcome->kind = kind;
  shk_vformat(outcome->reason, sizeof outcome->reason, format, arguments);
  va_end(arguments);
  return true;
}

static bool was_cut_short(const shk_testimony_t *testimony, shk_suite_outcome_t *outcome) {
  const shk_ending_t *ending = testimony->ending;
  if (ending->refusal.text[0] != '\0') {
    outcome->exited = false;
    return conclude(outcome, SHK_OUTCOME_UNABLE, "%s", ending->refusal.text);
  }
  if (testimony->timed_out) {
    return conclude(outcome, SHK_OUTCOME_TIMEOUT, "timed out after %s%s",
                    shk_duration_phrase(testimony->test->timeout_ns).text,
                    ending->reaped ? "" : ", and SIGKILL did not end it");
  }
  if (!ending->reaped) {
    return conclude(outcome, SHK_OUTCOME_FAIL, "the process that watched it was killed");
  }
  return !outcome->exited &&
         conclude(outcome, SHK_OUTCOME_FAIL, "killed by signal %u", outcome->signal);
}

/* These beat the exit status, since some tests exit 0 whatever they find. */
static bool reported_failure(const shk_testimony_t *testimony, shk_suite_outcome_t *outcome) {
  const shk_case_tally_t *cases = &testimony->cases;
  const shk_search_t *fail = &testimony->transcript->fail;
  if (cases->read && cases->counts[SHK_CASE_FAIL] > 0) {
    return conclude(outcome, SHK_OUTCOME_FAIL, "%u of %u case%s failed, first %s",
                    cases->counts[SHK_CASE_FAIL], cases->total, shk_plural(cases->total),
                    cases->first_failure);
  }
  char line[QUOTED_LINE_SIZE];
  shk_format(line, sizeof line, "%s", fail->found ? fail->line + strspn(fail->line, " \t") : "");
  return fail->found && conclude(outcome, SHK_OUTCOME_FAIL, "printed \"%s\"", line);
}

/* Exit status 2 is also what most programs give for bad usage, so it takes the word as well. */
static bool tested_nothing(const shk_testimony_t *testimony, const char *ending,
                           shk_suite_outcome_t *outcome) {
  const shk_case_tally_t *cases = &testimony->cases;
  const uint32_t status = outcome->exit_status;
  if (shk_suite_test_skips_on(testimony->test, (uint8_t)status) ||
      (status == CUDA_SAMPLE_WAIVED && shk_transcript_ends_with(testimony->transcript, "waiv"))) {
    return conclude(outcome, SHK_OUTCOME_SKIPPED, "%s", ending);
  }
  if (!cases->read || cases->counts[SHK_CASE_SKIPPED] < cases->total ||
      (status != 0 && status != PYTEST_FOUND_NO_TESTS)) {
    return false;
  }
  return conclude(outcome, SHK_OUTCOME_SKIPPED, "%s",
                  cases->total == 0 ? "it found no case to run" : "it skipped every case");
}

void shk_suite_decide(const shk_testimony_t *testimony, shk_suite_outcome_t *outcome) {
  const shk_ending_t *ending = testimony->ending;
  outcome->exited = ending->reaped && WIFEXITED(ending->status);
  outcome->exit_status = outcome->exited ? (uint32_t)WEXITSTATUS(ending->status) : 0;
  outcome->signal = ending->reaped && !outcome->exited ? (uint32_t)WTERMSIG(ending->status) : 0;
  char line[QUOTED_LINE_SIZE];
  shk_transcript_last_line(testimony->transcript, line, sizeof line);
  char how[SHK_ERROR_SIZE];
  shk_format(how, sizeof how, "exit status %u%s%s", outcome->exit_status,
             line[0] == '\0' ? "" : ": ", line);
  if (was_cut_short(testimony, outcome) || reported_failure(testimony, outcome) ||
      tested_nothing(testimony, how, outcome)) {
    return;
  }
  if (outcome->exit_status != 0) {
    (void)conclude(outcome, SHK_OUTCOME_FAIL, "%s", how);
  } else if (testimony->test->pass[0] != '\0' && !testimony->transcript->pass.found) {
    (void)conclude(outcome, SHK_OUTCOME_FAIL, "never printed \"%s\"", testimony->test->pass);
  } else {
    outcome->kind = SHK_OUTCOME_PASS;
  }
}
