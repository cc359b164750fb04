#include "cli/phases/suite/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "cli/phases/suite/cases.h"
#include "cli/phases/suite/logs.h"
#include "cli/suite/plan_variables.h"
#include "core/base/clock.h"

static const char *const statuses[SHK_STANDING_COUNT] = {
    [SHK_STANDING_PASS] = "pass",       [SHK_STANDING_FLAKY] = "flaky",
    [SHK_STANDING_FAIL] = "fail",       [SHK_STANDING_TIMEOUT] = "timeout",
    [SHK_STANDING_SKIPPED] = "skipped", [SHK_STANDING_UNABLE] = "skipped",
    [SHK_STANDING_BUSY] = "skipped",    [SHK_STANDING_CUT_SHORT] = "skipped",
};

static const shk_standing_t standings[] = {
    [SHK_OUTCOME_PASS] = SHK_STANDING_PASS,          [SHK_OUTCOME_FAIL] = SHK_STANDING_FAIL,
    [SHK_OUTCOME_TIMEOUT] = SHK_STANDING_TIMEOUT,    [SHK_OUTCOME_SKIPPED] = SHK_STANDING_SKIPPED,
    [SHK_OUTCOME_NOT_STARTED] = SHK_STANDING_UNABLE, [SHK_OUTCOME_BUSY] = SHK_STANDING_BUSY,
};

shk_status_t shk_ledger_open(shk_ledger_t *ledger, shk_run_t *run, shk_error_t *error) {
  *ledger = (shk_ledger_t){.run = run};
  SHK_TRY(shk_suite_plan_import(shk_env_process(), &ledger->plan, &ledger->digest, error));
  const uint32_t count = run->roster.single_node ? 1 : run->result.host_count;
  ledger->nodes = calloc(count, sizeof *ledger->nodes);
  ledger->entries = calloc((size_t)count * ledger->plan.count, sizeof *ledger->entries);
  ledger->closed = calloc(ledger->plan.count, sizeof *ledger->closed);
  if (ledger->nodes == NULL || ledger->entries == NULL || ledger->closed == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  ledger->node_count = count;
  for (uint32_t node = 0; node < count; node++) {
    ledger->nodes[node].name = run->result.hosts[node].node;
  }
  return SHK_OK;
}

void shk_ledger_free(shk_ledger_t *ledger) {
  for (size_t i = 0; i < (size_t)ledger->node_count * ledger->plan.count; i++) {
    json_decref(ledger->entries[i].row);
    json_decref(ledger->entries[i].cases);
    json_decref(ledger->entries[i].fresh);
    shk_text_free(&ledger->entries[i].tail);
  }
  for (uint32_t node = 0; node < ledger->node_count; node++) {
    free(ledger->nodes[node].accelerators);
  }
  free(ledger->nodes);
  free(ledger->entries);
  free(ledger->closed);
  shk_suite_plan_free(&ledger->plan);
}

shk_entry_t *shk_ledger_entry(const shk_ledger_t *ledger, uint32_t test, uint32_t node) {
  return &ledger->entries[((size_t)test * ledger->node_count) + node];
}

const char *shk_entry_text(const shk_entry_t *entry, const char *key) {
  const char *text = json_string_value(json_object_get(entry->row, key));
  return text == NULL ? "" : text;
}

static void set(shk_ledger_t *ledger, json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) != 0) {
    ledger->run->result.out_of_memory = true;
  }
}

static shk_entry_t *entry_with_row(shk_ledger_t *ledger, uint32_t test, uint32_t node) {
  shk_entry_t *entry = shk_ledger_entry(ledger, test, node);
  if (entry->row == NULL) {
    shk_text_t command = {0};
    shk_suite_test_show(&ledger->plan.tests[test], &command);
    entry->row = json_pack("{s:o, s:o, s:o, s:s, s:s, s:f, s:[], s:[]}", "name",
                           shk_json_text(ledger->plan.tests[test].name), "host",
                           shk_json_text(ledger->run->result.hosts[node].label), "command",
                           shk_json_text(shk_text_get(&command)), "status", "skipped", "reason", "",
                           "seconds", 0.0, "attempts", "cases");
    entry->cases = json_object();
    shk_text_free(&command);
  }
  return entry;
}

size_t shk_entry_attempts(const shk_entry_t *entry) {
  return json_array_size(json_object_get(entry->row, "attempts"));
}

static shk_log_t log_of(const shk_ledger_t *ledger, uint32_t test, uint32_t node) {
  return (shk_log_t){ledger, test, node,
                     shk_entry_attempts(shk_ledger_entry(ledger, test, node)) + 1};
}

static void begin_attempt(shk_ledger_t *ledger, uint32_t test, uint32_t node, const char *devices) {
  shk_entry_t *entry = shk_ledger_entry(ledger, test, node);
  entry->fresh = json_object();
  entry->began_ns = shk_clock_ns();
  if (devices[0] != '\0') {
    set(ledger, entry->row, "variable", shk_json_text(ledger->nodes[node].variable));
    set(ledger, entry->row, "devices", shk_json_text(devices));
  }
  shk_log_create(log_of(ledger, test, node));
}

static void end_attempt(shk_ledger_t *ledger, uint32_t test, uint32_t node,
                        const shk_suite_outcome_t *outcome) {
  shk_entry_t *entry = shk_ledger_entry(ledger, test, node);
  const double seconds = shk_seconds(outcome->duration_ns);
  /* clang-format off */
  json_t *attempt = json_pack("{s:s, s:o, s:o*, s:o*, s:f, s:o*, s:o}",
      "status", statuses[standings[outcome->kind]],
      "reason", shk_json_text(outcome->reason),
      "exit_status", outcome->exited ? json_integer(outcome->exit_status) : NULL,
      "signal", outcome->signal != 0 ? json_integer(outcome->signal) : NULL,
      "seconds", seconds,
      "log", shk_log_path(log_of(ledger, test, node)),
      "output", shk_tail_json(&entry->tail));
  /* clang-format on */
  if (json_array_append_new(json_object_get(entry->row, "attempts"), attempt) != 0) {
    ledger->run->result.out_of_memory = true;
  }
  set(ledger, entry->row, "seconds",
      json_real(json_real_value(json_object_get(entry->row, "seconds")) + seconds));
  ledger->cases_kept -= shk_cases_merge(entry->cases, entry->fresh);
  json_decref(entry->fresh);
  entry->fresh = NULL;
  shk_text_free(&entry->tail);
}

static void settle(shk_ledger_t *ledger, uint32_t test, shk_entry_t *entry, shk_standing_t standing,
                   const char *reason) {
  entry->standing = standing;
  const bool unconfirmed =
      standing == SHK_STANDING_CUT_SHORT && entry->failure != SHK_STANDING_OPEN;
  set(ledger, entry->row, "status", json_string(statuses[unconfirmed ? entry->failure : standing]));
  set(ledger, entry->row, "reason", shk_json_text(reason));
  set(ledger, entry->row, "cases", shk_cases_list(entry->cases));
  ledger->closed[test]++;
}

/* A failure that a rerun could not repeat, because it skipped or did not start, stands. */
static void conclude(shk_ledger_t *ledger, uint32_t test, shk_entry_t *entry,
                     const shk_suite_outcome_t *outcome) {
  shk_standing_t standing = standings[outcome->kind];
  const bool failed_before = entry->failure != SHK_STANDING_OPEN;
  char reason[SHK_ERROR_SIZE];
  shk_format(reason, sizeof reason, "%s",
             failed_before ? shk_entry_text(entry, "reason") : outcome->reason);
  if (standing == SHK_STANDING_PASS && failed_before) {
    standing = SHK_STANDING_FLAKY;
    shk_format(reason, sizeof reason, "passed on attempt %zu; before that: %s",
               shk_entry_attempts(entry), shk_entry_text(entry, "reason"));
  } else if (standing == SHK_STANDING_PASS && shk_cases_have_flaky(entry->cases)) {
    standing = SHK_STANDING_FLAKY;
    shk_format(reason, sizeof reason, "some cases passed only when it ran them again");
  } else if (failed_before) {
    standing = entry->failure;
  }
  settle(ledger, test, entry, standing, reason);
}

static void take_outcome(shk_ledger_t *ledger, uint32_t test, uint32_t node,
                         const shk_suite_outcome_t *outcome) {
  shk_entry_t *entry = shk_ledger_entry(ledger, test, node);
  if (entry->fresh != NULL) {
    end_attempt(ledger, test, node, outcome);
  }
  if (outcome->junit_error.text[0] != '\0' && json_object_get(entry->row, "junit_error") == NULL) {
    set(ledger, entry->row, "junit_error", shk_json_text(outcome->junit_error.text));
  }
  if (outcome->kind == SHK_OUTCOME_FAIL || outcome->kind == SHK_OUTCOME_TIMEOUT) {
    entry->failure = standings[outcome->kind];
    set(ledger, entry->row, "reason", shk_json_text(outcome->reason));
  }
  if (outcome->is_last) {
    conclude(ledger, test, entry, outcome);
  }
}

static void take_case(shk_ledger_t *ledger, shk_entry_t *entry, const shk_junit_case_t *item) {
  const size_t most = item->status > SHK_CASE_PASS ? 2 * SHK_MOST_CASES_KEPT : SHK_MOST_CASES_KEPT;
  if (ledger->cases_kept < most || shk_cases_know(entry->cases, item)) {
    ledger->cases_kept += shk_cases_add(entry->fresh, item);
  } else {
    set(ledger, entry->row, "cases_are_partial", json_true());
  }
}

bool shk_ledger_take(shk_ledger_t *ledger, uint32_t node, const shk_event_t *event) {
  const uint32_t test = event->test;
  if (test >= ledger->plan.count) {
    return false;
  }
  shk_entry_t *entry = entry_with_row(ledger, test, node);
  const bool runs = entry->fresh != NULL;
  if (entry->standing != SHK_STANDING_OPEN || shk_entry_attempts(entry) > SHK_MAX_RERUNS) {
    return false;
  }
  if (event->kind == SHK_EVENT_BEGAN && !runs) {
    begin_attempt(ledger, test, node, event->as.devices);
  } else if (event->kind == SHK_EVENT_OUTPUT && runs) {
    shk_log_append(log_of(ledger, test, node), event->as.output.bytes, event->as.output.size);
    shk_tail_add(&entry->tail, event->as.output.bytes, event->as.output.size);
  } else if (event->kind == SHK_EVENT_CASE && runs) {
    take_case(ledger, entry, &event->as.item);
  } else if (event->kind == SHK_EVENT_ENDED) {
    take_outcome(ledger, test, node, &event->as.outcome);
  } else {
    return false;
  }
  return true;
}

void shk_ledger_cut_short(shk_ledger_t *ledger, uint32_t test, uint32_t node, const char *why) {
  shk_entry_t *entry = entry_with_row(ledger, test, node);
  shk_suite_outcome_t outcome = {.kind = SHK_OUTCOME_SKIPPED};
  const bool began = entry->fresh != NULL || shk_entry_attempts(entry) > 0;
  shk_format(outcome.reason, sizeof outcome.reason, "%s before this %s", why,
             began ? "ended" : "began");
  if (entry->fresh != NULL) {
    outcome.duration_ns = shk_clock_ns() - entry->began_ns;
    end_attempt(ledger, test, node, &outcome);
  }
  if (entry->failure != SHK_STANDING_OPEN) {
    shk_format(outcome.reason, sizeof outcome.reason, "%s; %s before its reruns ended",
               shk_entry_text(entry, "reason"), why);
  }
  settle(ledger, test, entry, SHK_STANDING_CUT_SHORT, outcome.reason);
}
