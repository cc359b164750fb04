#include "cli/checks/suite/table.h"

#include <string.h>

#include "cli/allocate.h"

enum { WIDEST_NAME = 48, MOST_CASES_SHOWN = 5, MESSAGE_SIZE = 100, INDENT = 11 };

static const char *const labels[SHK_TEST_STATE_COUNT] = {
    NULL, "pass", "flaky", "FAIL", "TIMEOUT", "skipped", "NOT RUN", "BUSY", "UNFINISHED"};

/* Some of the nodes. */
typedef struct {
  uint32_t *nodes;
  uint32_t count;
} group_t;

static void add_cases(const shk_test_entry_t *entry, shk_text_t *out) {
  uint32_t count = 0;
  SHK_EACH (row, entry->row.cases) {
    if (row->status > SHK_TEST_STATUS_PASS && count++ < MOST_CASES_SHOWN) {
      char message[MESSAGE_SIZE];
      shk_format(message, sizeof message, "%s", row->message);
      shk_text_add(out, "%*s%-5s %s%s%s\n", INDENT + 2, "",
                   row->status == SHK_TEST_STATUS_FAIL ? "fail" : "flaky", row->name,
                   message[0] == '\0' ? "" : ": ", message);
    }
  }
  if (count > MOST_CASES_SHOWN) {
    shk_text_add(out, "%*sand %u more\n", INDENT + 2, "", count - MOST_CASES_SHOWN);
  }
}

/* The line shows the details of the group's first node. */
static void add_line(const shk_suite_results_t *results, uint32_t test, const group_t *group,
                     int width) {
  shk_result_t *result = &results->run->result;
  shk_text_t *out = &result->tables;
  const shk_test_entry_t *entry = shk_suite_results_entry(results, test, group->nodes[0]);
  const size_t count = entry->row.attempts.count;
  shk_text_add(out, "%-*s%-*s %7.1f s  %zu attempt%s", INDENT, labels[entry->state], width,
               results->plan.tests[test].name, entry->row.seconds, count, shk_plural(count));
  if (entry->row.devices != NULL) {
    shk_text_add(out, "%s  %s=%s", count == 1 ? " " : "", entry->row.variable, entry->row.devices);
  }
  if (results->node_count > 1) {
    shk_text_add(out, "  ");
    shk_result_list_hosts(result, group->nodes, group->count, true, out);
  }
  shk_text_add(out, "\n");
  if (entry->state != SHK_TEST_PASS) {
    shk_text_add(out, "%*s%s\n", INDENT + 2, "", entry->row.reason);
    add_cases(entry, out);
  }
  const char *log = count == 0 ? NULL : entry->row.attempts.items[count - 1].log;
  if (log != NULL && (entry->state == SHK_TEST_FAIL || entry->state == SHK_TEST_TIMEOUT)) {
    shk_text_add(out, "%*s%s/%s\n", INDENT + 2, "", result->folder, log);
  }
}

static void add_test(const shk_suite_results_t *results, uint32_t test, group_t *group, int width) {
  for (size_t state = SHK_TEST_PASS; state < SHK_TEST_STATE_COUNT; state++) {
    group->count = 0;
    for (uint32_t node = 0; node < results->node_count; node++) {
      if (shk_suite_results_entry(results, test, node)->state == state) {
        group->nodes[group->count++] = node;
      }
    }
    if (group->count > 0) {
      add_line(results, test, group, width);
    }
  }
}

static void note_cases(const shk_suite_results_t *results, uint32_t test) {
  shk_result_t *result = &results->run->result;
  const char *name = results->plan.tests[test].name;
  bool partial = false;
  const char *junit_error = NULL;
  for (uint32_t node = 0; node < results->node_count; node++) {
    const shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
    partial = partial || entry->row.cases_are_partial;
    junit_error = junit_error == NULL ? entry->row.junit_error : junit_error;
  }
  if (junit_error != NULL) {
    shk_result_note(result, "%s: its cases could not all be read: %s", name, junit_error);
  }
  if (partial) {
    shk_result_note(result, "%s: some cases are not listed, as the run has over %d", name,
                    SHK_MOST_CASES_KEPT);
  }
}

static bool have_the_same(const shk_suite_node_t *a, const shk_suite_node_t *b) {
  return a->accelerators != NULL && b->accelerators != NULL &&
         strcmp(a->accelerators, b->accelerators) == 0;
}

/* One note for each kind of node, when its first member is reached. */
static void note_accelerators(const shk_suite_results_t *results, uint32_t first, group_t *group) {
  group->count = 0;
  for (uint32_t node = 0; node < results->node_count; node++) {
    if (have_the_same(&results->nodes[node], &results->nodes[first])) {
      if (node < first) {
        return;
      }
      group->nodes[group->count++] = node;
    }
  }
  if (group->count > 0) {
    shk_text_t names = {0};
    shk_result_list_hosts(&results->run->result, group->nodes, group->count, true, &names);
    shk_result_note(&results->run->result, "%s: %s", shk_text_get(&names),
                    results->nodes[first].accelerators);
    shk_text_free(&names);
  }
}

void shk_suite_tabulate(const shk_suite_results_t *results) {
  group_t group = {.nodes = shk_pool_alloc(&results->run->result.pool, results->node_count,
                                           sizeof *group.nodes)};
  shk_require_memory(group.nodes != NULL);
  for (uint32_t node = 0; node < results->node_count; node++) {
    note_accelerators(results, node, &group);
  }
  size_t width = 0;
  for (uint32_t test = 0; test < results->plan.count; test++) {
    const size_t length = strlen(results->plan.tests[test].name);
    width = length <= WIDEST_NAME ? SHK_MAX(width, length) : width;
  }
  for (uint32_t test = 0; test < results->plan.count; test++) {
    add_test(results, test, &group, (int)width);
    note_cases(results, test);
  }
  shk_text_add(&results->run->result.tables, "\n");
}
