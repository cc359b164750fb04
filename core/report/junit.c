/* A result as JUnit XML. Its first case is the verdict, so only a pass leaves it free of failures
 * and errors. */
#include <stdlib.h>
#include <string.h>

#include "core/report/formats.h"
#include "core/report/json_words.h"
#include "core/report/junit_document.h"
#include "core/report/members.h"
#include "core/report/nodes.h"
#include "core/report/sources.h"

/* The strings of a test case that is being built. */
typedef struct {
  shk_text_t name;
  shk_text_t message;
  shk_text_t details;
} draft_t;

/* What the findings say of a node. */
typedef struct {
  draft_t draft;
  const char *fault;
  bool wanted; /* the user did not leave it out */
} node_case_t;

static void discard(shk_junit_t *junit, draft_t *draft) {
  junit->closed.text.failed = junit->closed.text.failed || draft->name.failed ||
                              draft->message.failed || draft->details.failed;
  shk_text_free(&draft->name);
  shk_text_free(&draft->message);
  shk_text_free(&draft->details);
}

static void add_verdict(shk_junit_t *junit, const shk_result_t *result) {
  static const shk_junit_outcome_t outcomes[] = {[SHK_VERDICT_PASS] = SHK_JUNIT_PASS,
                                                 [SHK_VERDICT_FAIL] = SHK_JUNIT_FAILURE,
                                                 [SHK_VERDICT_INCOMPLETE] = SHK_JUNIT_ERROR};
  const shk_verdict_t verdict = shk_result_verdict(result);
  shk_result_t plain = *result;
  plain.tables = (shk_text_t){0};
  plain.shows_files = true;
  draft_t draft = {0};
  shk_report_brief(result, &draft.message);
  shk_text_cut(&draft.message, strcspn(shk_text_get(&draft.message), "\n"));
  shk_report_text(&plain, &draft.details);
  shk_junit_add(junit, &(shk_junit_case_t){.class_name = "shakedown",
                                           .name = "verdict",
                                           .outcome = outcomes[verdict],
                                           .type = verdicts[verdict],
                                           .message = shk_text_get(&draft.message),
                                           .output = shk_text_get(&draft.details)});
  discard(junit, &draft);
}

/* Names a case after its source files, so that the name does not depend on the order of the merged
 * runs. */
static void add_sources(const json_t *files, shk_text_t *name) {
  if (files != NULL) {
    shk_text_add(name, " (");
    shk_sources_show(files, name);
    shk_text_add(name, ")");
  }
}

static void add_check(shk_junit_t *junit, const shk_check_t *check) {
  static const shk_junit_outcome_t outcomes[] = {[SHK_CHECK_PASS] = SHK_JUNIT_PASS,
                                                 [SHK_CHECK_FAIL] = SHK_JUNIT_FAILURE,
                                                 [SHK_CHECK_SKIPPED] = SHK_JUNIT_SKIPPED,
                                                 [SHK_CHECK_INCOMPLETE] = SHK_JUNIT_ERROR};
  const char *reason = check->reason[0] == '\0' ? check->summary : check->reason;
  draft_t draft = {0};
  shk_text_add(&draft.name, "%s", check->name);
  add_sources(check->files, &draft.name);
  shk_junit_add(junit, &(shk_junit_case_t){.class_name = "shakedown.checks",
                                           .name = shk_text_get(&draft.name),
                                           .seconds = check->seconds,
                                           .outcome = outcomes[check->status],
                                           .type = statuses[check->status],
                                           .message = reason,
                                           .output = check->summary});
  discard(junit, &draft);
}

static void summarise(const shk_result_t *result, const shk_finding_t *finding, shk_text_t *out) {
  shk_report_subject(result, finding, 0, out);
  shk_text_add(out, ": %s", finding->message);
}

static void describe(const shk_result_t *result, const shk_finding_t *finding, shk_text_t *out) {
  summarise(result, finding, out);
  shk_text_add(out, "\n");
  if (finding->unit[0] != '\0' && isfinite(finding->measured) && isfinite(finding->expected)) {
    shk_text_add(out, "measured: %.4g %s, expected: %.4g\n", finding->measured, finding->unit,
                 finding->expected);
  }
  if (finding->files != NULL) {
    shk_text_add(out, "from: ");
    shk_sources_show(finding->files, out);
    shk_text_add(out, "\n");
  }
  if (finding->retest != NULL) {
    shk_text_add(out, "retest: %s\n", finding->retest);
  }
  if (json_object_size(finding->evidence) > 0) {
    shk_text_add(out, "evidence: ");
    shk_json_append(finding->evidence, out);
  }
}

/* Adds the finding to the case of each of its nodes. Returns whether it blames any node. */
static bool add_to_nodes(const shk_result_t *result, const shk_finding_t *finding,
                         const shk_nodes_t *nodes, node_case_t *node_cases) {
  const bool direct = finding->kind != SHK_KIND_SWITCH && finding->kind != SHK_KIND_CLUSTER;
  uint32_t last = SHK_NO_NODE;
  for (uint32_t i = 0; direct && i < finding->host_count; i++) {
    const uint32_t node = nodes->of_host[finding->hosts[i]];
    if (node == SHK_NO_NODE || node == last) {
      continue;
    }
    node_case_t *node_case = &node_cases[node];
    if (node_case->fault == NULL) {
      node_case->fault = faults[finding->fault];
      summarise(result, finding, &node_case->draft.message);
    }
    describe(result, finding, &node_case->draft.details);
    last = node;
  }
  return last != SHK_NO_NODE;
}

static void add_finding(shk_junit_t *junit, const shk_result_t *result,
                        const shk_finding_t *finding) {
  draft_t draft = {0};
  shk_report_subject(result, finding, 0, &draft.name);
  describe(result, finding, &draft.details);
  shk_junit_add(junit, &(shk_junit_case_t){.class_name = "shakedown.cluster",
                                           .name = shk_text_get(&draft.name),
                                           .outcome = SHK_JUNIT_FAILURE,
                                           .type = faults[finding->fault],
                                           .message = finding->message,
                                           .details = shk_text_get(&draft.details)});
  discard(junit, &draft);
}

static void add_node(shk_junit_t *junit, const char *name, shk_host_state_t state,
                     const node_case_t *node_case) {
  shk_junit_case_t entry = {.class_name = "shakedown.nodes", .name = name};
  if (state == SHK_HOST_FAULTY) {
    entry.outcome = SHK_JUNIT_FAILURE;
    entry.type = node_case->fault == NULL ? "faulty" : node_case->fault;
    entry.message =
        node_case->fault == NULL ? "is faulty" : shk_text_get(&node_case->draft.message);
    entry.details = shk_text_get(&node_case->draft.details);
  } else if (state == SHK_HOST_AFFECTED) {
    entry.outcome = SHK_JUNIT_SKIPPED;
    entry.message = "is not at fault itself, but affected by a fault of a switch or the cluster";
  } else if (state == SHK_HOST_UNTESTED) {
    entry.outcome = node_case->wanted ? SHK_JUNIT_ERROR : SHK_JUNIT_SKIPPED;
    entry.type = "untested";
    entry.message = node_case->wanted ? "was not tested to the end" : "was left out";
  }
  shk_junit_add(junit, &entry);
}

static void add_findings(shk_junit_t *junit, const shk_result_t *result, const shk_nodes_t *nodes,
                         node_case_t *node_cases) {
  for (size_t i = 0; i < result->finding_count; i++) {
    if (!add_to_nodes(result, &result->findings[i], nodes, node_cases)) {
      add_finding(junit, result, &result->findings[i]);
    }
  }
  shk_junit_close_suite(junit, "cluster");
  for (uint32_t host = 0; host < result->host_count; host++) {
    if (nodes->of_host[host] != SHK_NO_NODE && !result->hosts[host].left_out &&
        shk_result_host_state(result, host) == SHK_HOST_UNTESTED) {
      node_cases[nodes->of_host[host]].wanted = true;
    }
  }
  for (uint32_t node = 0; node < nodes->names.count; node++) {
    add_node(junit, nodes->names.names[node], nodes->states[node], &node_cases[node]);
    discard(junit, &node_cases[node].draft);
  }
  shk_junit_close_suite(junit, "nodes");
}

/* A row of "tests", or one of its cases. */
static shk_junit_case_t case_of(const json_t *row, const char *class_name, const char *message) {
  static const struct {
    const char *status;
    shk_junit_outcome_t outcome;
    const char *message;
  } outcomes[] = {{"pass", SHK_JUNIT_PASS, NULL},
                  {"flaky", SHK_JUNIT_FLAKY, "passed only when it was run again"},
                  {"fail", SHK_JUNIT_FAILURE, "failed"},
                  {"timeout", SHK_JUNIT_FAILURE, "timed out"},
                  {"skipped", SHK_JUNIT_SKIPPED, "skipped"}};
  shk_junit_case_t entry = {.class_name = class_name,
                            .name = shk_member_text(row, "name"),
                            .seconds = shk_member_figure(row, "seconds"),
                            .outcome = SHK_JUNIT_ERROR,
                            .type = shk_member_text(row, "status"),
                            .message = message};
  for (size_t i = 0; i < SHK_COUNT_OF(outcomes); i++) {
    if (strcmp(entry.type, outcomes[i].status) == 0) {
      entry.outcome = outcomes[i].outcome;
      entry.message = message[0] == '\0' ? outcomes[i].message : message;
    }
  }
  entry.output = entry.outcome == SHK_JUNIT_FLAKY ? "flaky: passed only when it was run again" : "";
  return entry;
}

static void describe_attempts(const json_t *test, shk_text_t *out) {
  const json_t *attempts = json_object_get(test, "attempts");
  if (shk_member_text(test, "variable")[0] != '\0') {
    shk_text_add(out, "%s=%s ", shk_member_text(test, "variable"),
                 shk_member_text(test, "devices"));
  }
  shk_text_add(out, "%s\n", shk_member_text(test, "command"));
  for (size_t i = 0; i < json_array_size(attempts); i++) {
    const json_t *attempt = json_array_get(attempts, i);
    shk_text_add(out, "--- attempt %zu: %s %s\n%s\n", i + 1, shk_member_text(attempt, "status"),
                 shk_member_text(attempt, "log"), shk_member_text(attempt, "output"));
  }
}

static void add_test(shk_junit_t *junit, const json_t *test) {
  const char *host = shk_member_text(test, "host");
  draft_t draft = {0};
  shk_text_add(&draft.name, "shakedown.tests%s%s", host[0] == '\0' ? "" : ".", host);
  if (shk_member_text(test, "file")[0] != '\0') {
    shk_text_add(&draft.details, "from: %s\n", shk_member_text(test, "file"));
  }
  describe_attempts(test, &draft.details);
  shk_junit_case_t entry =
      case_of(test, shk_text_get(&draft.name), shk_member_text(test, "reason"));
  if (entry.outcome == SHK_JUNIT_PASS) {
    entry.output = shk_text_get(&draft.details);
  } else if (entry.outcome != SHK_JUNIT_SKIPPED) {
    shk_text_add(&draft.message, "%s\n%s", entry.message, shk_text_get(&draft.details));
    entry.details = shk_text_get(&draft.message);
  }
  shk_junit_add(junit, &entry);
  discard(junit, &draft);
}

static void add_cases(shk_junit_t *junit, const json_t *test) {
  const json_t *cases = json_object_get(test, "cases");
  const char *host = shk_member_text(test, "host");
  draft_t draft = {0};
  shk_text_add(&draft.name, "%s%s%s", host, host[0] == '\0' ? "" : ".",
               shk_member_text(test, "name"));
  const size_t stem = draft.name.length;
  for (size_t i = 0; i < json_array_size(cases); i++) {
    const json_t *row = json_array_get(cases, i);
    const char *class_name = shk_member_text(row, "class");
    shk_text_add(&draft.name, "%s%s", class_name[0] == '\0' ? "" : ".", class_name);
    const shk_junit_case_t entry =
        case_of(row, shk_text_get(&draft.name), shk_member_text(row, "message"));
    shk_junit_add(junit, &entry);
    shk_text_cut(&draft.name, stem);
  }
  shk_junit_close_suite(junit, stem == 0 ? "cases" : shk_text_get(&draft.name));
  discard(junit, &draft);
}

static void add_tests(shk_junit_t *junit, const json_t *tests) {
  for (size_t i = 0; i < json_array_size(tests); i++) {
    add_test(junit, json_array_get(tests, i));
  }
  shk_junit_close_suite(junit, "tests");
  for (size_t i = 0; i < json_array_size(tests); i++) {
    add_cases(junit, json_array_get(tests, i));
  }
}

void shk_report_junit(const shk_result_t *result, shk_text_t *out) {
  shk_nodes_t nodes = {0};
  node_case_t *node_cases = calloc((size_t)result->host_count + 1, sizeof *node_cases);
  if (node_cases == NULL || !shk_nodes_gather(result, &nodes)) {
    out->failed = true;
    free(node_cases);
    return;
  }
  shk_junit_t junit = {0};
  add_verdict(&junit, result);
  for (size_t i = 0; i < result->check_count; i++) {
    add_check(&junit, &result->checks[i]);
  }
  const double seconds = junit.suite.seconds;
  shk_junit_close_suite(&junit, "checks");
  add_findings(&junit, result, &nodes, node_cases);
  add_tests(&junit, json_object_get(result->sections, "tests"));
  shk_junit_finish(&junit, seconds, out);
  shk_nodes_free(&nodes);
  free(node_cases);
}
