#include "core/import/wrong_leaves.h"

#include <string.h>

#include "core/analysis/wrong_leaf.h"

/* The smallest message shows a hop best. NULL if the rail has no latencies. */
static const shk_sample_set_t *latencies_of(const shk_measurements_t *measurements, uint32_t rail) {
  const shk_sample_set_t *best = NULL;
  for (size_t i = 0; i < measurements->sample_set_count; i++) {
    const shk_sample_set_t *set = &measurements->sample_sets[i];
    if (set->rail == rail && set->symptom == SHK_SYMPTOM_LATENCY &&
        (best == NULL || set->bytes < best->bytes)) {
      best = set;
    }
  }
  return best;
}

static bool is_long_latency_of(const shk_finding_t *finding, uint32_t node, const char *rail) {
  const bool is_direct = finding->kind == SHK_KIND_NODE || finding->kind == SHK_KIND_LINK;
  bool has_node = false;
  for (uint32_t i = 0; is_direct && i < finding->host_count; i++) {
    has_node = has_node || finding->hosts[i] == node;
  }
  return has_node && finding->fault == SHK_FAULT_SLOW &&
         strcmp(finding->metric, SHK_OF_LATENCY) == 0 && strcmp(finding->rail, rail) == 0;
}

static void blame(shk_result_t *result, const char *rail, const shk_switches_t *switches,
                  shk_wrong_leaf_t wrong) {
  for (size_t i = result->finding_count; i > 0; i--) {
    if (is_long_latency_of(&result->findings[i - 1], wrong.node, rail)) {
      shk_result_withdraw_finding(result, i - 1);
    }
  }
  const char *listed = switches->items[wrong.listed_leaf].name;
  const char *actual = switches->items[wrong.actual_leaf].name;
  shk_finding_t finding = {
      .kind = SHK_KIND_NODE, .fault = SHK_FAULT_MISMATCH, .hosts = &wrong.node, .host_count = 1};
  (void)shk_copy_text(finding.rail, sizeof finding.rail, rail);
  shk_format(finding.message, sizeof finding.message,
             "is %.2f us from the nodes of its leaf %s, and %.2f us from those of %s",
             wrong.to_listed_ns / 1e3, listed, wrong.to_actual_ns / 1e3, actual);
  shk_format(finding.cause, sizeof finding.cause,
             "it behaves as if cabled to %s, and the topology has it on %s", actual, listed);
  shk_result_add_finding(result, &finding);
}

static void judge_rail(const shk_sample_set_t *latencies, const char *rail,
                       const shk_topology_t *topology, const shk_hostlist_t *nodes,
                       shk_result_t *result) {
  shk_switches_t switches;
  /* A topology that does not fit was noted by the diagnosis. */
  if (shk_topology_switches(topology, nodes, rail, &switches, NULL) != SHK_OK) {
    return;
  }
  shk_wrong_leaves_t found;
  (void)shk_pool_check(&result->pool, shk_find_wrong_leaves(latencies->samples, latencies->count,
                                                            result->host_count, &switches, &found));
  for (size_t i = 0; i < found.count; i++) {
    blame(result, rail, &switches, found.items[i]);
  }
  shk_switches_free(&switches);
}

void shk_measurements_judge_leaves(const shk_measurements_t *measurements,
                                   const shk_topology_t *topology, shk_result_t *result) {
  shk_hostlist_t *nodes = topology == NULL ? NULL : shk_result_whole_nodes(result);
  if (topology == NULL || !shk_pool_check(&result->pool, nodes != NULL)) {
    return;
  }
  for (uint32_t rail = 0; rail < measurements->rails.count; rail++) {
    const shk_sample_set_t *latencies = latencies_of(measurements, rail);
    if (latencies != NULL) {
      judge_rail(latencies, measurements->rails.names[rail], topology, nodes, result);
    }
  }
  shk_hostlist_destroy(nodes);
}
