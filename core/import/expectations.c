#include "core/import/expectations.h"

#include <stdlib.h>
#include <string.h>

#include "core/config/quote.h"
#include "core/import/duplicates.h"
#include "core/report/conclusions.h"
#include "core/report/members.h"
#include "core/report/nodes.h"
#include "core/report/sources.h"
#include "core/report/topology.h"

/* The members that hold the figure, in the rows of "pingpong" and of "nccl_tests". */
static const char *rail_key(shk_target_t figure) {
  return figure.is_rate ? "bandwidth_GBps" : "latency_us";
}

static const char *log_key(shk_target_t figure) {
  return figure.is_rate ? "best_busbw_GBps" : "shortest_time_us";
}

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

/* A finding of the cluster. The caller frees its hosts, which are NULL if memory ran out. */
static shk_finding_t slow_cluster(const json_t *hosts, const shk_host_table_t *host_table,
                                  shk_result_t *result) {
  shk_finding_t finding = {.kind = SHK_KIND_CLUSTER,
                           .fault = SHK_FAULT_SLOW,
                           .hosts = calloc(json_array_size(hosts) + 1, sizeof(uint32_t))};
  result->out_of_memory = result->out_of_memory || finding.hosts == NULL;
  for (size_t i = 0; finding.hosts != NULL && i < json_array_size(hosts); i++) {
    const char *label = json_string_value(json_array_get(hosts, i));
    finding.host_count +=
        shk_host_table_find(host_table, label, &finding.hosts[finding.host_count]) ? 1 : 0;
  }
  return finding;
}

static void compare(const json_t *row, shk_target_t figure, shk_finding_t finding,
                    shk_result_t *result) {
  finding.measured = shk_member_number(row, rail_key(figure));
  finding.expected = figure.expected;
  if (!falls_short(finding.measured, figure)) {
    return;
  }
  shk_copy_printable(finding.rail, sizeof finding.rail, shk_member_text(row, "rail"));
  shk_format(finding.unit, sizeof finding.unit, "%s", figure.unit);
  shk_format(finding.message, sizeof finding.message,
             "had a %s of %.4g %s as a rule, expected %.4g %s; saved figures may have been taken "
             "side by side",
             figure.name, finding.measured, figure.unit, figure.expected, figure.unit);
  if (!is_known(result, &finding)) {
    shk_result_add_finding(result, &finding);
  }
}

void shk_expectations_apply_to_run(const shk_expectations_t *expectations, const json_t *saved,
                                   const shk_host_table_t *host_table, shk_result_t *result) {
  const char *then = json_string_value(
      json_object_get(json_object_get(json_object_get(saved, "run"), "settings"), "expect"));
  if (expectations->expect_text == NULL ||
      (then != NULL && strcmp(then, expectations->expect_text) == 0)) {
    return;
  }
  const json_t *rails = json_object_get(saved, "pingpong");
  const shk_finding_t finding = slow_cluster(json_object_get(saved, "hosts"), host_table, result);
  for (size_t i = 0; finding.hosts != NULL && i < SHK_TARGET_COUNT * json_array_size(rails); i++) {
    compare(json_array_get(rails, i / SHK_TARGET_COUNT),
            shk_expect_target(&expectations->expect, i % SHK_TARGET_COUNT), finding, result);
  }
  free(finding.hosts);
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

static void count_nodes(uint32_t expected, shk_result_t *result) {
  shk_nodes_t nodes;
  if (!shk_nodes_gather(result, &nodes)) {
    result->out_of_memory = true;
  } else if (!is_known(result, &(shk_finding_t){.unit = "nodes"})) {
    shk_result_expect_nodes(result, nodes.names.count, expected);
  }
  shk_nodes_free(&nodes);
}

static bool has_figure(const json_t *rows, const char *key) {
  for (size_t i = 0; i < json_array_size(rows); i++) {
    if (shk_member_figure(json_array_get(rows, i), key) > 0) {
      return true;
    }
  }
  return false;
}

static bool was_measured(const shk_result_t *result, shk_target_t figure) {
  return has_figure(json_object_get(result->sections, "pingpong"), rail_key(figure)) ||
         has_figure(json_object_get(result->sections, "nccl_tests"), log_key(figure));
}

void shk_expectations_apply_to_all(const shk_expectations_t *expectations, shk_result_t *result) {
  count_nodes(expectations->expect.nodes, result);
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

static void compare_log(const json_t *log, shk_target_t figure, const shk_host_table_t *host_table,
                        shk_result_t *result) {
  const double measured = shk_member_figure(log, log_key(figure));
  /* One that was cut off may not have reached its large sizes. */
  if (!json_is_true(json_object_get(log, "finished")) || !falls_short(measured, figure)) {
    return;
  }
  shk_finding_t finding = slow_cluster(json_object_get(log, "hosts"), host_table, result);
  char text[SHK_ERROR_SIZE];
  finding.measured = measured;
  finding.expected = figure.expected;
  shk_format(finding.unit, sizeof finding.unit, "%s", figure.unit);
  const char *name = shk_member_text(log, "name");
  shk_target_describe_miss(&figure, strcmp(name, "unknown") == 0 ? "a collective" : name, measured,
                           text, sizeof text);
  shk_format_append(text, sizeof text, "; in %s", shk_member_text(log, "source"));
  shk_copy_printable(finding.message, sizeof finding.message, text);
  bool wanted = finding.hosts != NULL;
  for (size_t i = 0; wanted && i < result->finding_count; i++) {
    wanted = !shk_finding_merge_duplicate(&result->findings[i], &finding);
  }
  if (wanted) {
    shk_sources_add(result, &finding.files, json_object_get(log, "file"));
    shk_result_add_finding(result, &finding);
  }
  free(finding.hosts);
}

void shk_expectations_apply_to_logs(const shk_expectations_t *expectations,
                                    const shk_host_table_t *host_table, shk_result_t *result) {
  const json_t *logs = json_object_get(result->sections, "nccl_tests");
  for (size_t i = 0; i < SHK_TARGET_COUNT * json_array_size(logs); i++) {
    compare_log(json_array_get(logs, i / SHK_TARGET_COUNT),
                shk_expect_target(&expectations->expect, i % SHK_TARGET_COUNT), host_table, result);
  }
}
