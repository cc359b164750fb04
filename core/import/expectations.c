#include "core/import/expectations.h"

#include <string.h>

#include "core/config/quote.h"
#include "core/report/conclusions.h"
#include "core/report/topology.h"

static bool is_known(const shk_result_t *result, const shk_finding_t *finding) {
  for (size_t i = 0; i < result->finding_count; i++) {
    const shk_finding_t *known = &result->findings[i];
    if (known->kind == SHK_KIND_CLUSTER && strcmp(known->unit, finding->unit) == 0 &&
        (known->rail[0] == '\0' || strcmp(known->rail, finding->rail) == 0)) {
      return true;
    }
  }
  return false;
}

static bool falls_short(double measured, shk_target_t figure) {
  return measured > 0 && shk_target_is_missed(&figure, measured);
}

static double of_rail(const shk_rail_row_t *row, shk_target_t figure) {
  return figure.is_rate ? row->bandwidth_GBps : row->latency_us;
}

static double of_log(const shk_nccl_test_row_t *row, shk_target_t figure) {
  return figure.is_rate ? row->best_busbw_GBps : row->shortest_time_us;
}

static void compare(const shk_saved_result_t *saved, const shk_rail_row_t *row, shk_target_t figure,
                    shk_result_t *result) {
  shk_finding_t finding = {.kind = SHK_KIND_CLUSTER,
                           .fault = SHK_FAULT_SLOW,
                           .hosts = saved->hosts,
                           .host_count = saved->result.host_count,
                           .measured = of_rail(row, figure),
                           .expected = figure.expected};
  if (!falls_short(finding.measured, figure)) {
    return;
  }
  shk_copy_printable(finding.rail, sizeof finding.rail, row->rail);
  shk_format(finding.unit, sizeof finding.unit, "%s", figure.unit);
  shk_format(finding.message, sizeof finding.message,
             "had a %s of %.4g %s as a rule, expected %.4g %s; saved figures may have been taken "
             "side by side",
             figure.name, finding.measured, figure.unit, figure.expected, figure.unit);
  if (!is_known(result, &finding)) {
    shk_result_add_finding(result, &finding);
  }
}

void shk_expectations_apply_to_run(const shk_expectations_t *expectations,
                                   const shk_saved_result_t *saved, shk_result_t *result) {
  if (expectations->expect_text == NULL ||
      strcmp(shk_run_setting(saved->result.metadata.run, "expect"), expectations->expect_text) ==
          0) {
    return;
  }
  SHK_EACH (rail, saved->result.rows.pingpong) {
    for (size_t i = 0; i < SHK_TARGET_COUNT; i++) {
      compare(saved, rail, shk_expect_target(&expectations->expect, i), result);
    }
  }
}

shk_status_t shk_expectations_name_switches(const shk_expectations_t *expectations,
                                            const shk_hostlist_t *nodes, size_t first,
                                            shk_result_t *result, shk_error_t *error) {
  for (size_t i = first; expectations->topology != NULL && i < result->finding_count; i++) {
    shk_finding_t *finding = &result->findings[i];
    if (finding->kind != SHK_KIND_SWITCH || finding->name[0] != '\0' || finding->host_count == 0) {
      continue;
    }
    shk_switches_t switches;
    SHK_TRY(shk_result_place_nodes(result, expectations->topology, nodes, finding->rail, &switches,
                                   error));
    shk_finding_t named = *finding;
    shk_finding_name_switch(result, &switches, &named);
    memcpy(finding->name, named.name, sizeof named.name);
    memcpy(finding->alternative, named.alternative, sizeof named.alternative);
    shk_switches_free(&switches);
  }
  return SHK_OK;
}

static bool was_measured(const shk_result_t *result, shk_target_t figure) {
  bool measured = false;
  SHK_EACH (rail, result->rows.pingpong) {
    measured = measured || of_rail(rail, figure) > 0;
  }
  SHK_EACH (test, result->rows.nccl_tests) {
    measured = measured || of_log(test, figure) > 0;
  }
  return measured;
}

void shk_expectations_apply_to_all(const shk_expectations_t *expectations, shk_result_t *result) {
  if (!is_known(result, &(shk_finding_t){.unit = "nodes"})) {
    shk_result_expect_nodes(result, (uint32_t)result->nodes.count, expectations->expect.nodes);
  }
  for (size_t i = 0; i < SHK_TARGET_COUNT; i++) {
    const shk_target_t figure = shk_expect_target(&expectations->expect, i);
    if (figure.expected > 0 && !was_measured(result, figure)) {
      shk_check_t check = {.name = "expect", .status = SHK_CHECK_INCOMPLETE};
      shk_format(check.reason, sizeof check.reason, "the files have no %s to compare with --expect",
                 figure.name);
      shk_result_add_check(result, &check);
    }
  }
}

static void compare_log(const shk_nccl_test_row_t *test, shk_target_t figure,
                        shk_result_t *result) {
  shk_finding_t finding = {.kind = SHK_KIND_CLUSTER,
                           .fault = SHK_FAULT_SLOW,
                           .measured = of_log(test, figure),
                           .expected = figure.expected};
  /* One that was cut off may not have reached its large sizes. */
  if (!test->finished || !falls_short(finding.measured, figure)) {
    return;
  }
  finding.hosts = shk_pool_alloc(&result->pool, test->hosts.count, sizeof *finding.hosts);
  for (size_t i = 0; finding.hosts != NULL && i < test->hosts.count; i++) {
    finding.hosts[finding.host_count] = shk_result_find_host(result, test->hosts.items[i]);
    finding.host_count += finding.hosts[finding.host_count] == SHK_NO_HOST ? 0 : 1;
  }
  char text[SHK_ERROR_SIZE];
  shk_format(finding.unit, sizeof finding.unit, "%s", figure.unit);
  shk_target_describe_miss(&figure,
                           strcmp(test->name, "unknown") == 0 ? "a collective" : test->name,
                           finding.measured, text, sizeof text);
  shk_format_append(text, sizeof text, "; in %s", test->source);
  shk_copy_printable(finding.message, sizeof finding.message, text);
  bool wanted = finding.hosts != NULL;
  for (size_t i = 0; wanted && i < result->finding_count; i++) {
    wanted = !shk_finding_merge_duplicate(&result->findings[i], &finding);
  }
  if (wanted) {
    shk_texts_add_once(&result->pool, &finding.files, test->record.file);
    shk_result_add_finding(result, &finding);
  }
}

void shk_expectations_apply_to_logs(const shk_expectations_t *expectations, shk_result_t *result) {
  SHK_EACH (test, result->rows.nccl_tests) {
    for (size_t i = 0; i < SHK_TARGET_COUNT; i++) {
      compare_log(test, shk_expect_target(&expectations->expect, i), result);
    }
  }
}
