#include "cli/checks/suite/runner/verdict.h"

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

static bool was_cut_short(const shk_attempt_facts_t *facts, shk_suite_outcome_t *outcome) {
  const shk_command_exit_t *command_exit = facts->command_exit;
  if (command_exit->start_error.text[0] != '\0') {
    outcome->exited = false;
    return conclude(outcome, SHK_OUTCOME_NOT_STARTED, "%s", command_exit->start_error.text);
  }
  if (facts->timed_out) {
    return conclude(outcome, SHK_OUTCOME_TIMEOUT, "timed out after %s%s",
                    shk_duration_phrase(facts->test->timeout_ns).text,
                    command_exit->reaped ? "" : ", and SIGKILL did not end it");
  }
  if (!command_exit->reaped) {
    return conclude(outcome, SHK_OUTCOME_FAIL, "the process that watched it was killed");
  }
  return !outcome->exited &&
         conclude(outcome, SHK_OUTCOME_FAIL, "killed by signal %u", outcome->signal);
}

/* A failed case or a match of `fail` overrides the exit status, since some tests always exit 0. */
static bool reported_failure(const shk_attempt_facts_t *facts, shk_suite_outcome_t *outcome) {
  const shk_case_counts_t *cases = &facts->cases;
  const shk_search_t *fail = &facts->output->fail;
  if (cases->read && cases->counts[SHK_CASE_FAIL] > 0) {
    return conclude(outcome, SHK_OUTCOME_FAIL, "%u of %u case%s failed, first %s",
                    cases->counts[SHK_CASE_FAIL], cases->total, shk_plural(cases->total),
                    cases->first_failure);
  }
  char line[QUOTED_LINE_SIZE];
  shk_format(line, sizeof line, "%s", fail->found ? fail->line + strspn(fail->line, " \t") : "");
  return fail->found && conclude(outcome, SHK_OUTCOME_FAIL, "printed \"%s\"", line);
}

/* CUDA samples exit 2 when waived. So do most programs for bad usage, so the output must say
 * "waived" too. */
static bool tested_nothing(const shk_attempt_facts_t *facts, const char *command_exit,
                           shk_suite_outcome_t *outcome) {
  const shk_case_counts_t *cases = &facts->cases;
  const uint32_t status = outcome->exit_status;
  if (shk_suite_test_skips_on(facts->test, (uint8_t)status) ||
      (status == CUDA_SAMPLE_WAIVED && shk_test_output_ends_with(facts->output, "waiv"))) {
    return conclude(outcome, SHK_OUTCOME_SKIPPED, "%s", command_exit);
  }
  if (!cases->read || cases->counts[SHK_CASE_SKIPPED] < cases->total ||
      (status != 0 && status != PYTEST_FOUND_NO_TESTS)) {
    return false;
  }
  return conclude(outcome, SHK_OUTCOME_SKIPPED, "%s",
                  cases->total == 0 ? "it found no case to run" : "it skipped every case");
}

void shk_suite_decide(const shk_attempt_facts_t *facts, shk_suite_outcome_t *outcome) {
  const shk_command_exit_t *command_exit = facts->command_exit;
  outcome->exited = command_exit->reaped && WIFEXITED(command_exit->status);
  outcome->exit_status = outcome->exited ? (uint32_t)WEXITSTATUS(command_exit->status) : 0;
  outcome->signal =
      command_exit->reaped && !outcome->exited ? (uint32_t)WTERMSIG(command_exit->status) : 0;
  char line[QUOTED_LINE_SIZE];
  shk_test_output_last_line(facts->output, line, sizeof line);
  char how[SHK_ERROR_SIZE];
  shk_format(how, sizeof how, "exit status %u%s%s", outcome->exit_status,
             line[0] == '\0' ? "" : ": ", line);
  if (was_cut_short(facts, outcome) || reported_failure(facts, outcome) ||
      tested_nothing(facts, how, outcome)) {
    return;
  }
  if (outcome->exit_status != 0) {
    (void)conclude(outcome, SHK_OUTCOME_FAIL, "%s", how);
  } else if (facts->test->pass[0] != '\0' && !facts->output->pass.found) {
    (void)conclude(outcome, SHK_OUTCOME_FAIL, "never printed \"%s\"", facts->test->pass);
  } else {
    outcome->kind = SHK_OUTCOME_PASS;
  }
}
