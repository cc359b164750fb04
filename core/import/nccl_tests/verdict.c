/* Turns an nccl-tests run into a verdict. A fault on one rank affects all, and the first to report
 * an error is seldom the cause. So a node is blamed only when no other can be the cause. */

#include <string.h>

#include "core/config/quote.h"
#include "core/config/units.h"
#include "core/import/nccl_tests/test.h"

enum { GPUS_OF_A_LARGE_NODE = 8 };

static const char *name_of(const shk_nccl_test_t *test) {
  return test->name[0] == '\0' ? "a collective" : test->name;
}

static shk_texts_t names_of(const shk_nameset_t *set) {
  return (shk_texts_t){.items = (const char **)set->names, .count = set->count};
}

static void add_finding(shk_nccl_test_t *test, shk_kind_t kind, shk_texts_t nodes,
                        shk_fault_t fault, const char *message) {
  shk_result_t *result = &test->result;
  shk_finding_t finding = {
      .kind = kind,
      .fault = fault,
      .hosts = shk_pool_alloc(&result->pool, nodes.count, sizeof(uint32_t)),
      .evidence = SHK_OBJECT(&result->pool, NULL, shk_value_text("source", test->source))};
  for (size_t i = 0; finding.hosts != NULL && i < nodes.count; i++) {
    finding.hosts[finding.host_count++] = shk_result_find_host(result, nodes.items[i]);
  }
  shk_format(finding.message, sizeof finding.message, "%s", message);
  if (!result->pool.out_of_memory) {
    shk_result_add_finding(result, &finding);
  }
}

static void add_corruption(shk_nccl_test_t *test) {
  const bool alone = test->nodes.count == 1 && !test->hosts_in_doubt;
  char message[SHK_ERROR_SIZE];
  shk_format(message, sizeof message, "%s gave wrong values", name_of(test));
  if (test->wrong > 0) {
    shk_format_append(message, sizeof message, ": %.6g, the first at %s", test->wrong,
                      shk_size_phrase(test->first_wrong_bytes).text);
  }
  shk_format_append(message, sizeof message, "; %s",
                    alone ? "all its ranks were on this node"
                          : "a log cannot tell whose fault that is, but shakedown check can");
  add_finding(test, alone ? SHK_KIND_NODE : SHK_KIND_CLUSTER, names_of(&test->nodes),
              SHK_FAULT_CORRUPT, message);
}

static void add_findings(shk_nccl_test_t *test) {
  if (test->wrong > 0 || test->check_failed) {
    add_corruption(test);
  }
  if (test->too_slow) {
    add_finding(test, SHK_KIND_CLUSTER, names_of(&test->timed_nodes), SHK_FAULT_SLOW,
                shk_pool_format(
                    &test->result.pool,
                    "%s's mean bus bandwidth is %.4g GB/s, under the least that the run was given",
                    name_of(test), test->mean_bus_rate));
  }
  const char *node = test->ecc_node;
  if (shk_result_find_host(&test->result, node) != SHK_NO_HOST) {
    add_finding(test, SHK_KIND_NODE, (shk_texts_t){.items = &node, .count = 1}, SHK_FAULT_HARDWARE,
                "a GPU had an uncorrectable ECC error");
  }
}

/* Why the run does not show its nodes to be healthy, or NULL. */
static const char *find_gap(const shk_nccl_test_t *test) {
  if (test->failure[0] != '\0') {
    return test->failure;
  }
  if (!test->has_check_total || !test->has_mean) {
    return "the log ends before the test does";
  }
  if (test->result.rows.collectives.count == 0) {
    return "the log has no rows under a table's head";
  }
  if (test->listed_ranks == 0) {
    return "the log names no node, since it has no 'Rank' lines";
  }
  return test->timed_ranks == 1 && !test->hosts_in_doubt
             ? "one rank ran alone, so nothing was sent; was it built without MPI?"
             : NULL;
}

static bool lacks_ranks(const shk_nccl_test_t *test) {
  return test->has_more_ranks ||
         (test->listed_ranks > 0 && test->highest_rank != test->listed_ranks - 1);
}

static void add_check(shk_nccl_test_t *test, shk_check_status_t status, const char *reason) {
  shk_check_t check = {.name = "collectives", .status = status};
  shk_format(check.summary, sizeof check.summary, "%s",
             test->name[0] == '\0' ? "nccl-tests" : test->name);
  if (test->timed_ranks > 0) {
    shk_format_append(check.summary, sizeof check.summary, ", %u rank%s%s", test->timed_ranks,
                      shk_plural(test->timed_ranks), lacks_ranks(test) ? " listed" : "");
  }
  if (test->best_bus_rate > 0) {
    shk_format_append(check.summary, sizeof check.summary, ", bus bandwidth up to %s",
                      shk_rate_phrase(test->best_bus_rate * 1e9).text);
  }
  if (reason != NULL) {
    const bool is_open = test->result.host_count > 0 && test->result.finding_count == 0;
    shk_text_t text = {0};
    shk_text_add(&text, "%s: %s%s", test->source, reason, is_open ? "; it ran on " : "");
    if (is_open) {
      shk_result_list_nodes(&test->result, SHK_HOST_UNTESTED, true, &text);
    }
    shk_copy_printable(check.reason, sizeof check.reason, shk_pool_take(&test->result.pool, &text));
  }
  shk_result_add_check(&test->result, &check);
}

static void add_notes(shk_nccl_test_t *test) {
  if (!test->checked && test->result.rows.collectives.count > 0) {
    shk_result_note(&test->result, "%s: the data was not checked; -c 1 would", test->source);
  }
  if (lacks_ranks(test)) {
    shk_result_note(&test->result,
                    "%s: not all the ranks are listed, so the test may have had more nodes",
                    test->source);
  }
  if (test->broken_rows > 0) {
    shk_result_note(&test->result, "%s: %zu row%s could not be read", test->source,
                    test->broken_rows, shk_plural(test->broken_rows));
  }
}

/* Among a few GPUs of a node, the speed depends on which they are: on one socket, or on two. */
static const char *describe_gpus(shk_nccl_test_t *test) {
  const bool are_few = test->nodes.count == 1 && test->devices.count < GPUS_OF_A_LARGE_NODE;
  shk_text_t text = {0};
  shk_text_add(&text, "%s", test->gpu);
  for (uint32_t i = 0; are_few && i < test->devices.count; i++) {
    const char *place = test->devices.names[i];
    shk_text_add(&text, "%s%s", i == 0 ? ":" : ",", place + strcspn(place, " "));
  }
  return shk_pool_take(&test->result.pool, &text);
}

shk_result_t shk_nccl_test_take_result(shk_nccl_test_t *test) {
  shk_result_t *result = &test->result;
  for (uint32_t i = 0; i < test->nodes.count; i++) {
    shk_result_add_host(result, test->nodes.names[i], test->nodes.names[i]);
  }
  test->hosts_in_doubt = test->hosts_in_doubt || lacks_ranks(test);
  SHK_EACH (timed, result->rows.collectives) {
    timed->ranks = lacks_ranks(test) ? SHK_NO_COUNT : timed->ranks;
  }
  add_findings(test);
  const char *gap = find_gap(test);
  const bool unexplained = result->finding_count == 0 && test->own_fault[0] != '\0';
  const char *reason = unexplained ? test->own_fault : gap;
  const shk_check_status_t status = gap == NULL ? SHK_CHECK_PASS : SHK_CHECK_INCOMPLETE;
  add_check(test, result->finding_count > 0 || unexplained ? SHK_CHECK_FAIL : status, reason);
  add_notes(test);
  for (uint32_t host = 0; host < result->host_count; host++) {
    result->hosts[host].measured = reason == NULL;
    result->hosts[host].missed = reason != NULL;
  }
  shk_copy_printable(result->drill, sizeof result->drill,
                     shk_pool_text(&result->pool, test->drill));
  const shk_nccl_test_row_t row = {.source = test->source,
                                   .name = test->name[0] == '\0' ? SHK_NCCL_NO_NAME : test->name,
                                   .hosts = names_of(&test->timed_nodes),
                                   .ranks = test->timed_ranks,
                                   .finished = gap == NULL,
                                   .best_busbw_GBps = shk_figure_if_any(test->best_bus_rate),
                                   .mean_busbw_GBps = shk_figure_if_any(test->mean_bus_rate),
                                   .shortest_time_us = shk_figure_if_any(test->shortest_us),
                                   .gpu = describe_gpus(test),
                                   .hosts_in_doubt = test->hosts_in_doubt};
  SHK_ADD_ROW(result, nccl_tests, &row);
  const shk_result_t taken = *result;
  *result = (shk_result_t){0};
  return taken;
}
