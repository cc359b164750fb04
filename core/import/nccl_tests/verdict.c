/* Turns an nccl-tests run into a verdict. A fault on one rank affects all, and the first to report
 * an error is seldom the cause. So a node is blamed only when no other can be the cause. */
#include <math.h>

#include "core/config/units.h"
#include "core/import/nccl_tests/test.h"
#include "core/report/formats.h"

static const char *name_of(const shk_nccl_test_t *test) {
  return test->name[0] == '\0' ? "a collective" : test->name;
}

static json_t *list_of(const shk_nameset_t *names) {
  json_t *list = json_array();
  for (uint32_t i = 0; i < names->count; i++) {
    (void)json_array_append_new(list, shk_json_text(names->names[i]));
  }
  return list;
}

static json_t *finding_of(const shk_nccl_test_t *test, const char *kind, json_t *subjects,
                          const char *fault, const char *message) {
  return json_pack("{s:s, s:o, s:s, s:o, s:{s:o}}", "kind", kind, "subjects", subjects, "fault",
                   fault, "message", shk_json_text(message), "evidence", "source",
                   shk_json_text(test->source));
}

static json_t *corruption_of(const shk_nccl_test_t *test) {
  const bool alone = test->nodes.count == 1 && !test->ranks_in_doubt;
  char message[SHK_ERROR_SIZE];
  shk_format(message, sizeof message, "%s gave wrong values", name_of(test));
  if (test->wrong > 0) {
    shk_format_append(message, sizeof message, ": %.6g, the first at %s", test->wrong,
                      shk_size_phrase(test->first_wrong_bytes).text);
  }
  shk_format_append(message, sizeof message, "; %s",
                    alone ? "all its ranks were on this node"
                          : "a log cannot tell whose fault that is, but shakedown check can");
  return finding_of(test, alone ? "node" : "cluster", list_of(&test->nodes), "corrupt", message);
}

static json_t *findings_of(const shk_nccl_test_t *test) {
  json_t *findings = json_array();
  bool whole = true;
  if (test->wrong > 0 || test->check_failed) {
    whole = json_array_append_new(findings, corruption_of(test)) == 0;
  }
  if (test->too_slow) {
    char message[SHK_ERROR_SIZE];
    shk_format(message, sizeof message,
               "%s's mean bus bandwidth is %.4g GB/s, under the least that the run was given",
               name_of(test), test->mean_bus_rate);
    json_t *slow = finding_of(test, "cluster", list_of(&test->timed_nodes), "slow", message);
    whole = json_array_append_new(findings, slow) == 0 && whole;
  }
  uint32_t index = 0;
  if (shk_nameset_find(&test->nodes, test->ecc_node, &index)) {
    json_t *broken = finding_of(test, "node", json_pack("[s]", test->ecc_node), "hardware",
                                "a GPU had an uncorrectable ECC error");
    whole = json_array_append_new(findings, broken) == 0 && whole;
  }
  if (!whole) {
    json_decref(findings);
    return NULL;
  }
  return findings;
}

/* Why the run does not show its nodes to be healthy, or NULL. */
static const char *find_gap(const shk_nccl_test_t *test) {
  if (test->failure[0] != '\0') {
    return test->failure;
  }
  if (!test->has_check_total || !test->has_mean) {
    return "the log ends before the test does";
  }
  if (json_array_size(test->rows) == 0) {
    return "the log has no rows under a table's head";
  }
  return test->timed_ranks == 1 && !test->ranks_in_doubt
             ? "one rank ran alone, so nothing was sent; was it built without MPI?"
             : NULL;
}

static json_t *check_of(const shk_nccl_test_t *test, const char *status, const char *reason) {
  char summary[sizeof((shk_check_t *)NULL)->summary];
  char text[SHK_ERROR_SIZE] = "";
  shk_format(summary, sizeof summary, "%s", test->name[0] == '\0' ? "nccl-tests" : test->name);
  if (test->timed_ranks > 0) {
    shk_format_append(summary, sizeof summary, ", %u rank%s", test->timed_ranks,
                      shk_plural(test->timed_ranks));
  }
  if (test->best_bus_rate > 0) {
    shk_format_append(summary, sizeof summary, ", bus bandwidth up to %s",
                      shk_rate_phrase(test->best_bus_rate * 1e9).text);
  }
  if (reason != NULL) {
    shk_format(text, sizeof text, "%s: %s", test->source, reason);
  }
  return json_pack("{s:s, s:s, s:o, s:o}", "name", "collectives", "status", status, "summary",
                   shk_json_text(summary), "reason", shk_json_text(text));
}

static json_t *notes_of(const shk_nccl_test_t *test) {
  json_t *notes = json_array();
  char text[SHK_ERROR_SIZE];
  if (!test->checked && json_array_size(test->rows) > 0) {
    shk_format(text, sizeof text, "%s: the data was not checked; -c 1 would", test->source);
    (void)json_array_append_new(notes, shk_json_text(text));
  }
  if (test->broken_rows > 0) {
    shk_format(text, sizeof text, "%s: %zu row%s could not be read", test->source,
               test->broken_rows, shk_plural(test->broken_rows));
    (void)json_array_append_new(notes, shk_json_text(text));
  }
  return notes;
}

static json_t *positive(double figure) {
  return figure > 0 && isfinite(figure) ? json_real(figure) : json_null();
}

static json_t *summary_of(const shk_nccl_test_t *test, bool finished) {
  /* clang-format off */
  return json_pack("{s:o, s:s, s:o, s:I, s:b, s:o, s:o, s:o}",
      "source", shk_json_text(test->source),
      "name", test->name[0] == '\0' ? "unknown" : test->name,
      "hosts", list_of(&test->timed_nodes),
      "ranks", (json_int_t)test->timed_ranks,
      "finished", (int)finished,
      "best_busbw_GBps", positive(test->best_bus_rate),
      "mean_busbw_GBps", positive(test->mean_bus_rate),
      "shortest_time_us", positive(test->shortest_us));
  /* clang-format on */
}

json_t *shk_nccl_test_result(const shk_nccl_test_t *test) {
  json_t *findings = findings_of(test);
  const char *gap = find_gap(test);
  const bool unexplained = json_array_size(findings) == 0 && test->own_fault[0] != '\0';
  const char *reason = unexplained ? test->own_fault : gap;
  const char *status = gap == NULL ? "pass" : "incomplete";
  status = json_array_size(findings) > 0 || unexplained ? "fail" : status;
  /* clang-format off */
  return json_pack("{s:i, s:s, s:o, s:o, s:o, s:o, s:[o], s:o, s:o, s:o, s:[o]}",
      "schema", SHK_SCHEMA,
      "verdict", status,
      "drill", shk_json_text(test->drill),
      "hosts", list_of(&test->nodes),
      "healthy", reason == NULL ? list_of(&test->nodes) : json_array(),
      "untested", reason == NULL ? json_array() : list_of(&test->nodes),
      "checks", check_of(test, status, reason),
      "findings", findings,
      "notes", notes_of(test),
      "collectives", test->rows == NULL ? json_array() : json_incref(test->rows),
      "nccl_tests", summary_of(test, gap == NULL));
  /* clang-format on */
}
