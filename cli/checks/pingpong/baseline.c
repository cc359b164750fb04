#include "cli/checks/pingpong/baseline.h"

#include <string.h>

#include "cli/checks/pingpong/prober.h"
#include "cli/coordinator/retest_command.h"
#include "core/analysis/baseline/comparison.h"

typedef struct {
  shk_rail_prober_t rail; /* open if `sides` is set */
  shk_prober_t prober;
  shk_ports_t *ports; /* for each rail */
} remeasure_t;

/* The series are this run's, so the rail is there. */
static uint32_t rail_of(const shk_network_t *network, const shk_figure_series_t *series) {
  uint32_t rail = 0;
  while (rail + 1 < network->rail_count &&
         strcmp(shk_network_rail(network, rail)->name, series->rail) != 0) {
    rail++;
  }
  return rail;
}

static void open_rail(remeasure_t *remeasure, uint32_t rail) {
  if (remeasure->rail.sides == NULL || remeasure->rail.rail != rail) {
    shk_rail_prober_close(&remeasure->rail);
    remeasure->rail.rail = rail;
    remeasure->rail.ports = &remeasure->ports[rail];
    shk_rail_prober_open(&remeasure->rail, &remeasure->prober);
  }
}

static double latency_us(const remeasure_t *remeasure, const shk_reading_t *reading,
                         uint64_t bytes) {
  const shk_sizes_t *sizes = &remeasure->rail.run->settings->sizes;
  const shk_pair_side_t *const sides[2] = {&remeasure->rail.sides[reading->node[0]],
                                           &remeasure->rail.sides[reading->node[1]]};
  for (uint32_t i = 0; i < sizes->count; i++) {
    if (sizes->bytes[i] == bytes) {
      return shk_leading_side(sides)->result.latencies[i].median_ns / 1e3;
    }
  }
  return 0;
}

static bool is_known_to_corrupt(const shk_result_t *result, const uint32_t ends[2]) {
  for (size_t i = 0; i < result->finding_count; i++) {
    const shk_finding_t *finding = &result->findings[i];
    for (uint32_t k = 0; k < finding->host_count && finding->fault == SHK_FAULT_CORRUPT; k++) {
      if (finding->hosts[k] == ends[0] || finding->hosts[k] == ends[1]) {
        return true;
      }
    }
  }
  return false;
}

static double measure(void *context, const shk_figure_series_t *series, const shk_figure_t *figure,
                      uint32_t partner) {
  remeasure_t *remeasure = context;
  shk_reading_t reading = {.node = {figure->host, partner}};
  if (partner == SHK_NO_HOST) {
    return 0;
  }
  open_rail(remeasure, rail_of(remeasure->rail.run->network, series));
  if (!remeasure->prober.measure(remeasure->prober.context, SHK_PAIR_TEST_CONFIRM, &reading, 1)) {
    return 0;
  }
  if (reading.corrupt[0] || reading.corrupt[1]) {
    shk_finding_t finding = {
        .kind = SHK_KIND_LINK, .fault = SHK_FAULT_CORRUPT, .hosts = reading.node, .host_count = 2};
    const char *incident = shk_rail_prober_incident(&remeasure->rail, reading.incident);
    shk_result_t *result = &remeasure->rail.run->result;
    shk_format(finding.rail, sizeof finding.rail, "%s", series->rail);
    shk_format(finding.message, sizeof finding.message, "delivers wrong data; %s",
               incident == NULL ? "seen in a retest" : incident);
    if (!is_known_to_corrupt(result, reading.node)) {
      shk_result_add_finding(result, &finding);
    }
  }
  if (reading.outcome != SHK_READING_DONE) {
    return 0;
  }
  return series->is_time ? latency_us(remeasure, &reading, series->bytes)
                         : reading.rate[series->direction == SHK_DIRECTION_TX ? 0 : 1] / 1e9;
}

static shk_value_t describe(void *context, const shk_figure_series_t *series,
                            const shk_figure_t *figure, shk_text_t *retest) {
  const remeasure_t *remeasure = context;
  shk_run_t *run = remeasure->rail.run;
  const shk_rail_t *rail = shk_network_rail(run->network, rail_of(run->network, series));
  const shk_retest_request_t request = {.kind = SHK_RETEST_PINGPONG_BASELINE,
                                        .transport = shk_network_traits(run->network),
                                        .rail = shk_rail_nic(rail)};
  shk_retest_write(run, &request, retest);
  return SHK_OBJECT(&run->result.pool, NULL,
                    shk_value_integer("rank", run->rank_map.rank_of_host[figure->host]));
}

void shk_pingpong_judge_baseline(shk_run_t *run, shk_ports_t *ports, int64_t pass_ns) {
  remeasure_t remeasure = {.rail = {.run = run, .pass_ns = pass_ns}, .ports = ports};
  shk_comparison_judge(run->comparison, &run->result, SHK_FAMILY_NETWORK,
                       &(shk_remeasure_t){measure, describe, &remeasure});
  shk_rail_prober_close(&remeasure.rail);
}
