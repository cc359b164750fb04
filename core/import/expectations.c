#include "core/import/expectations.h"

#include <string.h>

#include "core/config/quote.h"
#include "core/report/conclusions.h"
#include "core/report/topology.h"

static bool is_known(const shk_result_t *result, const shk_finding_t *finding) {
  for (size_t i = 0; i < result->finding_count; i++) {
    const shk_finding_t *known = &result->findings[i];
    if (known->kind == SHK_KIND_CLUSTER && strcmp(known->metric, finding->metric) == 0 &&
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
  shk_format(finding.metric, sizeof finding.metric, "%s",
             figure.is_rate ? SHK_OF_BANDWIDTH : SHK_OF_LATENCY);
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

void shk_expectations_count_nodes(const shk_expectations_t *expectations, shk_result_t *result) {
  if (!is_known(result, &(shk_finding_t){.metric = SHK_OF_NODES})) {
    shk_result_expect_nodes(result, (uint32_t)result->nodes.count, expectations->expect.nodes);
  }
}

/* Which hosts have a reading that was held to one expected figure. */
typedef struct {
  shk_result_t *result;
  shk_target_t figure;
  bool *has_reading;
} coverage_t;

static void cover(const coverage_t *coverage, const char *name) {
  const uint32_t host = shk_result_find_host(coverage->result, name);
  if (host != SHK_NO_HOST) {
    coverage->has_reading[host] = true;
  }
}

/* Of a rail's message sizes, only the largest is held to a bandwidth and the smallest to a latency.
 * An unknown size counts as the largest. */
static bool is_judged_size(const coverage_t *coverage, const shk_node_figures_row_t *row) {
  SHK_EACH (other, coverage->result->rows.node_figures) {
    const bool is_better = coverage->figure.is_rate ? (uint64_t)other->bytes > (uint64_t)row->bytes
                                                    : (uint64_t)other->bytes < (uint64_t)row->bytes;
    if (is_better && strcmp(other->metric, row->metric) == 0 &&
        strcmp(other->rail, row->rail) == 0 && strcmp(other->record.file, row->record.file) == 0) {
      return false;
    }
  }
  return true;
}

static void cover_by_pairs(const coverage_t *coverage) {
  SHK_EACH (row, coverage->result->rows.node_figures) {
    if ((strcmp(row->metric, "latency") == 0) == coverage->figure.is_rate) {
      continue;
    }
    const bool was_judged = is_judged_size(coverage, row);
    SHK_EACH (own, row->hosts) {
      if (own->median > 0 && (was_judged || !falls_short(own->median, coverage->figure))) {
        cover(coverage, own->host);
      }
    }
  }
}

/* A run that kept no figures by host measured all its hosts alike. */
static void cover_by_rails(const coverage_t *coverage, const shk_saved_result_t *saved) {
  bool has_figure = false;
  SHK_EACH (rail, saved->result.rows.pingpong) {
    has_figure = has_figure || of_rail(rail, coverage->figure) > 0;
  }
  if (has_figure && saved->result.rows.node_figures.count == 0 && saved->pairs == NULL) {
    for (uint32_t i = 0; i < saved->result.host_count; i++) {
      coverage->has_reading[saved->hosts[i]] = true;
    }
  }
}

static void cover_by_logs(const coverage_t *coverage) {
  SHK_EACH (test, coverage->result->rows.nccl_tests) {
    for (size_t i = 0;
         test->finished && of_log(test, coverage->figure) > 0 && i < test->hosts.count; i++) {
      cover(coverage, test->hosts.items[i]);
    }
  }
}

/* A node's reading stands for its ranks too. */
static bool lacks_reading(const coverage_t *coverage, uint32_t host) {
  const shk_result_t *result = coverage->result;
  const uint32_t node = shk_result_find_host(result, result->hosts[host].node);
  const bool by_node = node != SHK_NO_HOST && coverage->has_reading[node] &&
                       strcmp(result->hosts[node].label, result->hosts[host].node) == 0;
  return !coverage->has_reading[host] && !by_node;
}

static void leave_rest_untested(const coverage_t *coverage, uint32_t *lacking) {
  shk_result_t *result = coverage->result;
  uint32_t count = 0;
  bool any_has = false;
  for (uint32_t host = 0; host < result->host_count; host++) {
    any_has = any_has || coverage->has_reading[host];
    if (lacks_reading(coverage, host) && shk_result_host_state(result, host) == SHK_HOST_HEALTHY) {
      result->hosts[host].missed = true;
      lacking[count++] = host;
    }
  }
  if (any_has && count == 0) {
    return;
  }
  shk_text_t names = {0};
  shk_result_list_hosts(result, lacking, any_has ? count : 0, true, &names);
  shk_check_t check = {.name = "expect", .status = SHK_CHECK_INCOMPLETE};
  shk_format(check.reason, sizeof check.reason, "the files have no %s to compare with --expect%s%s",
             coverage->figure.name, any_has ? " for " : "", shk_text_get(&names));
  shk_result_add_check(result, &check);
  shk_text_free(&names);
}

void shk_expectations_require_readings(const shk_expectations_t *expectations,
                                       const shk_saved_results_t *all, shk_result_t *result) {
  for (size_t i = 0; i < SHK_TARGET_COUNT; i++) {
    coverage_t coverage = {.result = result, .figure = shk_expect_target(&expectations->expect, i)};
    if (coverage.figure.expected <= 0) {
      continue;
    }
    coverage.has_reading = shk_pool_alloc(&result->pool, result->host_count, sizeof(bool));
    uint32_t *lacking = shk_pool_alloc(&result->pool, result->host_count, sizeof *lacking);
    if (coverage.has_reading == NULL || lacking == NULL) {
      return;
    }
    cover_by_pairs(&coverage);
    cover_by_logs(&coverage);
    SHK_EACH (saved, *all) {
      cover_by_rails(&coverage, saved);
    }
    leave_rest_untested(&coverage, lacking);
  }
}
