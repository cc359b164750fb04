#include "cli/checks/suite/results.h"

#include <stdlib.h>
#include <string.h>

#include "cli/checks/suite/cases.h"
#include "cli/checks/suite/logs.h"
#include "cli/checks/suite/runner/plan_variables.h"
#include "core/base/clock.h"

static const char *const statuses[SHK_TEST_STATE_COUNT] = {
    [SHK_TEST_PASS] = "pass",       [SHK_TEST_FLAKY] = "flaky",
    [SHK_TEST_FAIL] = "fail",       [SHK_TEST_TIMEOUT] = "timeout",
    [SHK_TEST_SKIPPED] = "skipped", [SHK_TEST_NOT_STARTED] = "skipped",
    [SHK_TEST_BUSY] = "skipped",    [SHK_TEST_CUT_SHORT] = "skipped",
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
  results->nodes = calloc(count, sizeof *results->nodes);
  results->entries = calloc((size_t)count * results->plan.count, sizeof *results->entries);
  results->closed = calloc(results->plan.count, sizeof *results->closed);
  if (results->nodes == NULL || results->entries == NULL || results->closed == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  results->node_count = count;
  for (uint32_t node = 0; node < count; node++) {
    results->nodes[node].name = run->result.hosts[node].node;
  }
  return SHK_OK;
}

void shk_suite_results_free(shk_suite_results_t *results) {
  for (size_t i = 0; i < (size_t)results->node_count * results->plan.count; i++) {
    json_decref(results->entries[i].row);
    json_decref(results->entries[i].cases);
    json_decref(results->entries[i].attempt_cases);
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

const char *shk_test_entry_text(const shk_test_entry_t *entry, const char *key) {
  const char *text = json_string_value(json_object_get(entry->row, key));
  return text == NULL ? "" : text;
}

static void set(shk_suite_results_t *results, json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) != 0) {
    results->run->result.out_of_memory = true;
  }
}

static shk_test_entry_t *entry_with_row(shk_suite_results_t *results, uint32_t test,
                                        uint32_t node) {
  shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
  if (entry->row == NULL) {
    shk_text_t command = {0};
    shk_suite_test_show(&results->plan.tests[test], &command);
    entry->row = json_pack("{s:o, s:o, s:o, s:s, s:s, s:f, s:[], s:[]}", "name",
                           shk_json_text(results->plan.tests[test].name), "host",
                           shk_json_text(results->run->result.hosts[node].label), "command",
                           shk_json_text(shk_text_get(&command)), "status", "skipped", "reason", "",
                           "seconds", 0.0, "attempts", "cases");
    entry->cases = json_object();
    shk_text_free(&command);
  }
  return entry;
}

size_t shk_test_entry_attempts(const shk_test_entry_t *entry) {
  return json_array_size(json_object_get(entry->row, "attempts"));
}

static shk_log_t log_of(const shk_suite_results_t *results, uint32_t test, uint32_t node) {
  return (shk_log_t){results, test, node,
                     shk_test_entry_attempts(shk_suite_results_entry(results, test, node)) + 1};
}

static void begin_attempt(shk_suite_results_t *results, uint32_t test, uint32_t node,
                          const char *devices) {
  shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
  entry->attempt_cases = json_object();
  entry->began_ns = shk_clock_ns();
  if (devices[0] != '\0') {
    set(results, entry->row, "variable", shk_json_text(results->nodes[node].variable));
    set(results, entry->row, "devices", shk_json_text(devices));
  }
  shk_log_create(log_of(results, test, node));
}

static void end_attempt(shk_suite_results_t *results, uint32_t test, uint32_t node,
                        const shk_suite_outcome_t *outcome) {
  shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
  const double seconds = shk_seconds(outcome->duration_ns);
  /* clang-format off */
  json_t *attempt = json_pack("{s:s, s:o, s:o*, s:o*, s:f, s:o*, s:o}",
      "status", statuses[state_of_outcome[outcome->kind]],
      "reason", shk_json_text(outcome->reason),
      "exit_status", outcome->exited ? json_integer(outcome->exit_status) : NULL,
      "signal", outcome->signal != 0 ? json_integer(outcome->signal) : NULL,
      "seconds", seconds,
      "log", shk_log_path(log_of(results, test, node)),
      "output", shk_tail_json(&entry->tail));
  /* clang-format on */
  if (json_array_append_new(json_object_get(entry->row, "attempts"), attempt) != 0) {
    results->run->result.out_of_memory = true;
  }
  set(results, entry->row, "seconds",
      json_real(json_real_value(json_object_get(entry->row, "seconds")) + seconds));
  results->cases_kept -= shk_cases_merge(entry->cases, entry->attempt_cases);
  json_decref(entry->attempt_cases);
  entry->attempt_cases = NULL;
  shk_text_free(&entry->tail);
}

static void close_entry(shk_suite_results_t *results, uint32_t test, shk_test_entry_t *entry,
                        shk_test_state_t state, const char *reason) {
  entry->state = state;
  const bool unconfirmed = state == SHK_TEST_CUT_SHORT && entry->failure != SHK_TEST_OPEN;
  set(results, entry->row, "status", json_string(statuses[unconfirmed ? entry->failure : state]));
  set(results, entry->row, "reason", shk_json_text(reason));
  set(results, entry->row, "cases", shk_cases_list(entry->cases));
  results->closed[test]++;
}

/* A failure stays if the rerun was skipped or could not start. */
static void conclude(shk_suite_results_t *results, uint32_t test, shk_test_entry_t *entry,
                     const shk_suite_outcome_t *outcome) {
  shk_test_state_t state = state_of_outcome[outcome->kind];
  const bool failed_before = entry->failure != SHK_TEST_OPEN;
  char reason[SHK_ERROR_SIZE];
  shk_format(reason, sizeof reason, "%s",
             failed_before ? shk_test_entry_text(entry, "reason") : outcome->reason);
  if (state == SHK_TEST_PASS && failed_before) {
    state = SHK_TEST_FLAKY;
    shk_format(reason, sizeof reason, "passed on attempt %zu; before that: %s",
               shk_test_entry_attempts(entry), shk_test_entry_text(entry, "reason"));
  } else if (state == SHK_TEST_PASS && shk_cases_have_flaky(entry->cases)) {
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
  if (entry->attempt_cases != NULL) {
    end_attempt(results, test, node, outcome);
  }
  if (outcome->junit_error.text[0] != '\0' && json_object_get(entry->row, "junit_error") == NULL) {
    set(results, entry->row, "junit_error", shk_json_text(outcome->junit_error.text));
  }
  if (outcome->kind == SHK_OUTCOME_FAIL || outcome->kind == SHK_OUTCOME_TIMEOUT) {
    entry->failure = state_of_outcome[outcome->kind];
    set(results, entry->row, "reason", shk_json_text(outcome->reason));
  }
  if (outcome->is_last) {
    conclude(results, test, entry, outcome);
  }
}

static void take_case(shk_suite_results_t *results, shk_test_entry_t *entry,
                      const shk_test_case_t *item) {
  const size_t most = item->status > SHK_CASE_PASS ? 2 * SHK_MOST_CASES_KEPT : SHK_MOST_CASES_KEPT;
  if (results->cases_kept < most || shk_cases_contain(entry->cases, item)) {
    results->cases_kept += shk_cases_add(entry->attempt_cases, item);
  } else {
    set(results, entry->row, "cases_are_partial", json_true());
  }
}

bool shk_suite_results_add_event(shk_suite_results_t *results, uint32_t node,
                                 const shk_event_t *event) {
  const uint32_t test = event->test;
  if (test >= results->plan.count) {
    return false;
  }
  shk_test_entry_t *entry = entry_with_row(results, test, node);
  const bool runs = entry->attempt_cases != NULL;
  if (entry->state != SHK_TEST_OPEN || shk_test_entry_attempts(entry) > SHK_MAX_RERUNS) {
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
  const bool began = entry->attempt_cases != NULL || shk_test_entry_attempts(entry) > 0;
  shk_format(outcome.reason, sizeof outcome.reason, "%s before this %s", why,
             began ? "ended" : "began");
  if (entry->attempt_cases != NULL) {
    outcome.duration_ns = shk_clock_ns() - entry->began_ns;
    end_attempt(results, test, node, &outcome);
  }
  if (entry->failure != SHK_TEST_OPEN) {
    shk_format(outcome.reason, sizeof outcome.reason, "%s; %s before its reruns ended",
               shk_test_entry_text(entry, "reason"), why);
  }
  close_entry(results, test, entry, SHK_TEST_CUT_SHORT, outcome.reason);
}
