#include "cli/checks/suite/results.h"

#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/checks/suite/logs.h"
#include "cli/checks/suite/runner/plan_variables.h"
#include "core/base/clock.h"

static const shk_test_status_t statuses[SHK_TEST_STATE_COUNT] = {
    [SHK_TEST_PASS] = SHK_TEST_STATUS_PASS,       [SHK_TEST_FLAKY] = SHK_TEST_STATUS_FLAKY,
    [SHK_TEST_FAIL] = SHK_TEST_STATUS_FAIL,       [SHK_TEST_TIMEOUT] = SHK_TEST_STATUS_TIMEOUT,
    [SHK_TEST_SKIPPED] = SHK_TEST_STATUS_SKIPPED, [SHK_TEST_NOT_STARTED] = SHK_TEST_STATUS_SKIPPED,
    [SHK_TEST_BUSY] = SHK_TEST_STATUS_SKIPPED,    [SHK_TEST_CUT_SHORT] = SHK_TEST_STATUS_SKIPPED,
};

static const shk_test_state_t state_of_outcome[] = {
    [SHK_OUTCOME_PASS] = SHK_TEST_PASS,
    [SHK_OUTCOME_FAIL] = SHK_TEST_FAIL,
    [SHK_OUTCOME_TIMEOUT] = SHK_TEST_TIMEOUT,
    [SHK_OUTCOME_SKIPPED] = SHK_TEST_SKIPPED,
    [SHK_OUTCOME_NOT_STARTED] = SHK_TEST_NOT_STARTED,
    [SHK_OUTCOME_BUSY] = SHK_TEST_BUSY,
};

shk_status_t shk_suite_results_open(shk_suite_results_t *results, shk_run_t *run,
                                    shk_error_t *error) {
  *results = (shk_suite_results_t){.run = run};
  SHK_TRY(shk_suite_plan_import(shk_env_process(), &results->plan, &results->digest, error));
  const uint32_t count = run->rank_map.single_node ? 1 : run->result.host_count;
  results->nodes = shk_allocate(count, sizeof *results->nodes);
  results->entries = shk_allocate((size_t)count * results->plan.count, sizeof *results->entries);
  results->closed = shk_allocate(results->plan.count, sizeof *results->closed);
  results->node_count = count;
  for (uint32_t node = 0; node < count; node++) {
    results->nodes[node].name = run->result.hosts[node].node;
  }
  return SHK_OK;
}

void shk_suite_results_free(shk_suite_results_t *results) {
  for (size_t i = 0; i < (size_t)results->node_count * results->plan.count; i++) {
    shk_nameset_free(&results->entries[i].cases.keys);
    shk_nameset_free(&results->entries[i].attempt_cases.keys);
    shk_text_free(&results->entries[i].tail);
  }
  for (uint32_t node = 0; node < results->node_count; node++) {
    free(results->nodes[node].accelerators);
  }
  free(results->nodes);
  free(results->entries);
  free(results->closed);
  shk_suite_plan_free(&results->plan);
}

shk_test_entry_t *shk_suite_results_entry(const shk_suite_results_t *results, uint32_t test,
                                          uint32_t node) {
  return &results->entries[((size_t)test * results->node_count) + node];
}

static const char *keep(const shk_suite_results_t *results, const char *text) {
  return shk_pool_text(&results->run->result.pool, text);
}

static shk_test_entry_t *entry_with_row(shk_suite_results_t *results, uint32_t test,
                                        uint32_t node) {
  shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
  if (entry->row.name == NULL) {
    shk_text_t command = {0};
    shk_suite_test_show(&results->plan.tests[test], &command);
    entry->row = (shk_test_row_t){.name = results->plan.tests[test].name,
                                  .host = results->run->result.hosts[node].label,
                                  .command = shk_pool_take(&results->run->result.pool, &command),
                                  .status = SHK_TEST_STATUS_SKIPPED,
                                  .reason = ""};
  }
  return entry;
}

static shk_log_t log_of(const shk_suite_results_t *results, uint32_t test, uint32_t node) {
  return (shk_log_t){results, test, node,
                     shk_suite_results_entry(results, test, node)->row.attempts.count + 1};
}

static void begin_attempt(shk_suite_results_t *results, uint32_t test, uint32_t node,
                          const char *devices) {
  shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
  entry->is_running = true;
  entry->began_ns = shk_clock_ns();
  if (devices[0] != '\0') {
    entry->row.variable = keep(results, results->nodes[node].variable);
    entry->row.devices = keep(results, devices);
  }
  shk_log_create(log_of(results, test, node));
}

static void end_attempt(shk_suite_results_t *results, uint32_t test, uint32_t node,
                        const shk_suite_outcome_t *outcome) {
  shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
  shk_pool_t *pool = &results->run->result.pool;
  const shk_attempt_row_t attempt = {
      .status = statuses[state_of_outcome[outcome->kind]],
      .reason = keep(results, outcome->reason),
      .exit_status = outcome->exited ? (int64_t)outcome->exit_status : SHK_NO_COUNT,
      .signal = outcome->signal != 0 ? (int64_t)outcome->signal : SHK_NO_COUNT,
      .seconds = shk_seconds(outcome->duration_ns),
      .log = shk_log_path(log_of(results, test, node)),
      .output = shk_tail_text(pool, &entry->tail)};
  SHK_APPEND(pool, &entry->row.attempts, attempt);
  entry->row.seconds += attempt.seconds;
  results->cases_kept -= shk_cases_merge(pool, &entry->cases, &entry->attempt_cases);
  entry->is_running = false;
  shk_text_free(&entry->tail);
}

static void close_entry(shk_suite_results_t *results, uint32_t test, shk_test_entry_t *entry,
                        shk_test_state_t state, const char *reason) {
  entry->state = state;
  const bool unconfirmed = state == SHK_TEST_CUT_SHORT && entry->failure != SHK_TEST_OPEN;
  entry->row.status = statuses[unconfirmed ? entry->failure : state];
  entry->row.reason = keep(results, reason);
  entry->row.cases.items = entry->cases.items;
  entry->row.cases.count = entry->cases.count;
  results->closed[test]++;
}

static bool has_flaky_case(const shk_test_entry_t *entry) {
  bool found = false;
  SHK_EACH (row, entry->cases) {
    found = found || row->status == SHK_TEST_STATUS_FLAKY;
  }
  return found;
}

/* A failure stays if the rerun was skipped or could not start. */
static void conclude(shk_suite_results_t *results, uint32_t test, shk_test_entry_t *entry,
                     const shk_suite_outcome_t *outcome) {
  shk_test_state_t state = state_of_outcome[outcome->kind];
  const bool failed_before = entry->failure != SHK_TEST_OPEN;
  char reason[SHK_ERROR_SIZE];
  shk_format(reason, sizeof reason, "%s", failed_before ? entry->row.reason : outcome->reason);
  if (state == SHK_TEST_PASS && failed_before) {
    state = SHK_TEST_FLAKY;
    shk_format(reason, sizeof reason, "passed on attempt %zu; before that: %s",
               entry->row.attempts.count, entry->row.reason);
  } else if (state == SHK_TEST_PASS && has_flaky_case(entry)) {
    state = SHK_TEST_FLAKY;
    shk_format(reason, sizeof reason, "some cases passed only when it ran them again");
  } else if (failed_before) {
    state = entry->failure;
  }
  close_entry(results, test, entry, state, reason);
}

static void take_outcome(shk_suite_results_t *results, uint32_t test, uint32_t node,
                         const shk_suite_outcome_t *outcome) {
  shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
  if (entry->is_running) {
    end_attempt(results, test, node, outcome);
  }
  if (outcome->junit_error.text[0] != '\0' && entry->row.junit_error == NULL) {
    entry->row.junit_error = keep(results, outcome->junit_error.text);
  }
  if (outcome->kind == SHK_OUTCOME_FAIL || outcome->kind == SHK_OUTCOME_TIMEOUT) {
    entry->failure = state_of_outcome[outcome->kind];
    entry->row.reason = keep(results, outcome->reason);
  }
  if (outcome->is_last) {
    conclude(results, test, entry, outcome);
  }
}

static void take_case(shk_suite_results_t *results, shk_test_entry_t *entry,
                      const shk_test_case_t *item) {
  const size_t most = item->status > SHK_CASE_PASS ? 2 * SHK_MOST_CASES_KEPT : SHK_MOST_CASES_KEPT;
  if (results->cases_kept < most || shk_cases_contain(&entry->cases, item)) {
    results->cases_kept += shk_cases_add(&results->run->result.pool, &entry->attempt_cases, item);
  } else {
    entry->row.cases_are_partial = true;
  }
}

bool shk_suite_results_add_event(shk_suite_results_t *results, uint32_t node,
                                 const shk_event_t *event) {
  const uint32_t test = event->test;
  if (test >= results->plan.count) {
    return false;
  }
  shk_test_entry_t *entry = entry_with_row(results, test, node);
  const bool runs = entry->is_running;
  if (entry->state != SHK_TEST_OPEN || entry->row.attempts.count > SHK_MAX_RERUNS) {
    return false;
  }
  if (event->kind == SHK_EVENT_BEGAN && !runs) {
    begin_attempt(results, test, node, event->as.devices);
  } else if (event->kind == SHK_EVENT_OUTPUT && runs) {
    shk_log_append(log_of(results, test, node), event->as.output.bytes, event->as.output.size);
    shk_tail_add(&entry->tail, event->as.output.bytes, event->as.output.size);
  } else if (event->kind == SHK_EVENT_CASE && runs) {
    take_case(results, entry, &event->as.item);
  } else if (event->kind == SHK_EVENT_ENDED) {
    take_outcome(results, test, node, &event->as.outcome);
  } else {
    return false;
  }
  return true;
}

void shk_suite_results_cut_short(shk_suite_results_t *results, uint32_t test, uint32_t node,
                                 const char *why) {
  shk_test_entry_t *entry = entry_with_row(results, test, node);
  shk_suite_outcome_t outcome = {.kind = SHK_OUTCOME_SKIPPED};
  const bool began = entry->is_running || entry->row.attempts.count > 0;
  shk_format(outcome.reason, sizeof outcome.reason, "%s before this %s", why,
             began ? "ended" : "began");
  if (entry->is_running) {
    outcome.duration_ns = shk_clock_ns() - entry->began_ns;
    end_attempt(results, test, node, &outcome);
  }
  if (entry->failure != SHK_TEST_OPEN) {
    shk_format(outcome.reason, sizeof outcome.reason, "%s; %s before its reruns ended",
               entry->row.reason, why);
  }
  close_entry(results, test, entry, SHK_TEST_CUT_SHORT, outcome.reason);
}
