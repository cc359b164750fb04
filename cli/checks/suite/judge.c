#include "cli/checks/suite/judge.h"

#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/checks/suite/peers.h"
#include "cli/coordinator/retest_command.h"

enum { MOST_NAMED = 5 };

/* The tests that one node failed and other nodes passed. They make one finding. */
typedef struct {
  uint32_t failures;
  bool none_started; /* none of them could be started */
  char names[200];
  char first_reason[280];
  shk_value_t evidence;
} node_failures_t;

typedef struct {
  const shk_suite_results_t *results;
  shk_result_t *result;
  shk_check_t *check;
  node_failures_t *by_node;
  uint32_t totals[SHK_TEST_STATE_COUNT];
} judge_t;

static bool has_failed(shk_test_state_t state) {
  return state == SHK_TEST_FAIL || state == SHK_TEST_TIMEOUT;
}

static bool has_passed(shk_test_state_t state) {
  return state == SHK_TEST_PASS || state == SHK_TEST_FLAKY;
}

static void add_finding(const judge_t *judge, shk_finding_t *finding) {
  shk_text_t retest = {0};
  const shk_retest_request_t request = {
      .kind = SHK_RETEST_SUITE, .hosts = finding->hosts, .host_count = 1};
  shk_retest_write(judge->results->run, &request, &retest);
  finding->retest = retest.data;
  shk_result_add_finding(judge->result, finding);
  finding->retest = NULL;
  shk_text_free(&retest);
}

static shk_value_t evidence_of(const judge_t *judge, const shk_test_entry_t *entry) {
  const shk_test_row_t *row = &entry->row;
  const size_t attempts = row->attempts.count;
  return SHK_OBJECT(
      &judge->result->pool, NULL, shk_value_text("test", row->name),
      shk_value_integer("attempts", (int64_t)attempts),
      shk_value_text_if_any("variable", row->variable),
      shk_value_text_if_any("devices", row->devices),
      shk_value_text_if_any("log", attempts == 0 ? NULL : row->attempts.items[attempts - 1].log));
}

static void record_failure(const judge_t *judge, uint32_t test, uint32_t node, const char *name,
                           const char *reason) {
  const shk_test_entry_t *entry = shk_suite_results_entry(judge->results, test, node);
  node_failures_t *record = &judge->by_node[node];
  const bool first = record->failures++ == 0;
  record->none_started = (first || record->none_started) && entry->state == SHK_TEST_NOT_STARTED;
  if (first) {
    (void)shk_copy_text(record->first_reason, sizeof record->first_reason, reason);
    record->evidence = evidence_of(judge, entry);
  }
  if (record->failures <= MOST_NAMED) {
    shk_format_append(record->names, sizeof record->names, "%s%s", first ? "" : ", ", name);
  }
}

static void blame_node(const judge_t *judge, uint32_t node) {
  const node_failures_t *record = &judge->by_node[node];
  shk_finding_t finding = {.kind = SHK_KIND_NODE,
                           .fault = record->none_started ? SHK_FAULT_MISMATCH : SHK_FAULT_HARDWARE,
                           .hosts = &node,
                           .host_count = 1,
                           .evidence = record->evidence};
  char more[32] = "";
  if (record->failures > MOST_NAMED) {
    shk_format(more, sizeof more, " and %u more", record->failures - MOST_NAMED);
  }
  shk_format(finding.message, sizeof finding.message, "%s %s%s, unlike other nodes; %s%s",
             record->none_started ? "cannot run" : "fails", record->names, more,
             record->failures > 1 ? "the first: " : "", record->first_reason);
  add_finding(judge, &finding);
}

static bool passes_on_most(const shk_suite_results_t *results, uint32_t test, const char *key) {
  uint32_t others = 0;
  for (uint32_t node = 0; node < results->node_count && 2 * others <= results->node_count; node++) {
    const shk_cases_t *cases = &shk_suite_results_entry(results, test, node)->cases;
    uint32_t index = 0;
    const bool ran = shk_nameset_find(&cases->keys, key, &index);
    others += ran && cases->items[index].status == SHK_TEST_STATUS_PASS ? 0 : 1;
  }
  return 2 * others < results->node_count;
}

/* For each case, whether it passes on most nodes. */
typedef SHK_DICT(shk_answer_t) answers_t;

/* A case that fails everywhere must not hide one that fails on one node. */
static void compare_cases(const judge_t *judge, uint32_t test, uint32_t node, answers_t *known) {
  const shk_cases_t *cases = &shk_suite_results_entry(judge->results, test, node)->cases;
  SHK_EACH (row, *cases) {
    const char *key = cases->keys.names[row - cases->items];
    shk_answer_t *passes =
        row->status == SHK_TEST_STATUS_FAIL ? SHK_DICT_AT(&judge->result->pool, known, key) : NULL;
    if (passes != NULL && *passes == SHK_UNSAID) {
      *passes = passes_on_most(judge->results, test, key) ? SHK_YES : SHK_NO;
    }
    if (passes != NULL && *passes == SHK_YES) {
      record_failure(judge, test, node, row->name, row->message);
    }
  }
}

static bool is_blamed(const shk_suite_results_t *results, uint32_t test, uint32_t node,
                      uint32_t passed) {
  const shk_test_state_t state = shk_suite_results_entry(results, test, node)->state;
  if (state == SHK_TEST_NOT_STARTED) {
    return 2 * passed > results->node_count;
  }
  return has_failed(state) && passed > 0 && shk_suite_fails_unlike_peers(results, test, node);
}

/* For a failure that comparison does not pin on a node. The cause may be the test itself, or
 * something that the nodes share. */
static void blame_no_node(const judge_t *judge, uint32_t test, uint32_t passed) {
  const shk_suite_results_t *results = judge->results;
  uint32_t *hosts = shk_pool_alloc(&judge->result->pool, results->node_count, sizeof *hosts);
  shk_require_memory(hosts != NULL);
  shk_finding_t finding = {.kind = SHK_KIND_CLUSTER, .fault = SHK_FAULT_MISMATCH, .hosts = hosts};
  answers_t known = {0};
  /* Nodes may have overwritten each other's XML at a path of the test's own. */
  const bool cases_are_sure = results->plan.tests[test].junit[0] == '\0';
  for (uint32_t node = 0; node < results->node_count; node++) {
    if (has_failed(shk_suite_results_entry(results, test, node)->state) &&
        !is_blamed(results, test, node, passed)) {
      hosts[finding.host_count++] = node;
    }
  }
  for (uint32_t i = 0; i < finding.host_count && cases_are_sure && passed == 0; i++) {
    compare_cases(judge, test, hosts[i], &known);
  }
  shk_nameset_free(&known.keys);
  const shk_test_entry_t *entry = shk_suite_results_entry(results, test, hosts[0]);
  if (results->node_count == 1) {
    (void)shk_copy_text(finding.name, sizeof finding.name, results->nodes[0].name);
  }
  const char *where = passed == 0 ? " on every node that ran it"
                                  : " on some nodes, and no node like them passes it steadily";
  shk_format(finding.message, sizeof finding.message, "test %s fails%s; %s",
             results->plan.tests[test].name, results->node_count == 1 ? "" : where,
             entry->row.reason);
  finding.evidence = evidence_of(judge, entry);
  add_finding(judge, &finding);
}

/* Returns whether the test failed on the node without the node being blamed. */
static bool judge_entry(const judge_t *judge, uint32_t test, uint32_t node, uint32_t passed) {
  const shk_suite_results_t *results = judge->results;
  const shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
  const char *name = results->plan.tests[test].name;
  const char *reason = entry->row.reason;
  const bool blamed = is_blamed(results, test, node, passed);
  shk_host_t *host = &judge->result->hosts[node];
  host->measured = host->measured || has_passed(entry->state) || has_failed(entry->state);
  host->missed =
      host->missed || entry->state == SHK_TEST_CUT_SHORT || entry->state == SHK_TEST_BUSY;
  if (blamed) {
    record_failure(judge, test, node, name, reason);
  } else if (entry->state == SHK_TEST_NOT_STARTED) {
    shk_check_give_up(judge->check, "%s, on %s: %s", name, host->label, reason);
  }
  SHK_ADD_ROW(judge->result, tests, &entry->row);
  return has_failed(entry->state) && !blamed;
}

static void judge_test(judge_t *judge, uint32_t test) {
  uint32_t passed = 0;
  uint32_t busy = 0;
  for (uint32_t node = 0; node < judge->results->node_count; node++) {
    const shk_test_state_t state = shk_suite_results_entry(judge->results, test, node)->state;
    passed += has_passed(state) ? 1 : 0;
    busy += state == SHK_TEST_BUSY ? 1 : 0;
    judge->totals[state]++;
  }
  /* Where only some are busy, those are untested and the others keep their verdict. */
  if (busy == judge->results->node_count) {
    shk_check_give_up(judge->check, "%s was skipped, %s", judge->results->plan.tests[test].name,
                      shk_suite_results_entry(judge->results, test, 0)->row.reason);
  }
  bool unexplained = false;
  for (uint32_t node = 0; node < judge->results->node_count; node++) {
    unexplained = judge_entry(judge, test, node, passed) || unexplained;
  }
  if (unexplained) {
    blame_no_node(judge, test, passed);
  }
}

static void summarise(const judge_t *judge, uint32_t first, uint32_t tests) {
  static const char *const words[SHK_TEST_STATE_COUNT] = {
      NULL,      "passed",          "flaky", "failed",    "timed out",
      "skipped", "could not start", "busy",  "unfinished"};
  shk_check_t *check = judge->check;
  const uint32_t nodes = judge->results->node_count;
  shk_format(check->summary, sizeof check->summary, "%u test%s", tests, shk_plural(tests));
  if (nodes > 1) {
    shk_format_append(check->summary, sizeof check->summary, " on %u nodes", nodes);
  }
  const char *gap = ":";
  for (size_t i = SHK_TEST_PASS; i < SHK_TEST_STATE_COUNT; i++) {
    if (judge->totals[i] > 0) {
      shk_format_append(check->summary, sizeof check->summary, "%s %u %s", gap, judge->totals[i],
                        words[i]);
      gap = ",";
    }
  }
  if (judge->totals[SHK_TEST_SKIPPED] == tests * nodes && check->status == SHK_CHECK_PASS) {
    shk_check_skip(check, "%s%s", tests * nodes > 1 ? "every test was skipped; the first: " : "",
                   shk_suite_results_entry(judge->results, first, 0)->row.reason);
  }
}

void shk_suite_judge(const shk_suite_results_t *results, uint32_t first, uint32_t end,
                     shk_result_t *result, shk_check_t *check) {
  judge_t judge = {.results = results, .result = result, .check = check};
  judge.by_node = shk_allocate(results->node_count, sizeof *judge.by_node);
  for (uint32_t test = first; test < end; test++) {
    judge_test(&judge, test);
  }
  for (uint32_t node = 0; node < results->node_count; node++) {
    if (judge.by_node[node].failures > 0) {
      blame_node(&judge, node);
    }
  }
  /* In a single-node run, the other ranks share the verdict of the first. */
  for (uint32_t host = results->node_count; host < result->host_count; host++) {
    result->hosts[host].measured = result->hosts[0].measured;
    result->hosts[host].blame = SHK_MAX(result->hosts[host].blame, result->hosts[0].blame);
  }
  free(judge.by_node);
  summarise(&judge, first, end - first);
}
