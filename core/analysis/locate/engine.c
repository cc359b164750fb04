#include "core/analysis/locate/engine.h"

#include <stdlib.h>

#include "core/analysis/compare.h"
#include "core/analysis/thresholds.h"

shk_criteria_t shk_criteria_make(const shk_expect_t *expect, bool one_node, bool one_machine,
                                 const shk_switches_t *switches) {
  return (shk_criteria_t){
      .bandwidth_tolerance = one_node ? SHK_TOLERANCE_WITHIN_A_NODE : SHK_TOLERANCE_BETWEEN_NODES,
      .latency_margin_ns =
          one_machine ? SHK_LATENCY_MARGIN_ON_ONE_MACHINE_NS : SHK_LATENCY_MARGIN_NS,
      .shares_cpus = one_machine,
      .expected_rate = expect->bytes_per_second,
      .expected_latency_ns = (double)expect->latency_ns,
      .oversubscription = expect->oversubscription,
      .switches = switches->count == 0 ? NULL : switches};
}

void *shk_engine_allocate(shk_engine_t *engine, size_t count, size_t size) {
  void *memory = calloc(SHK_MAX(count, 1U), size);
  engine->out_of_memory = engine->out_of_memory || memory == NULL;
  return memory;
}

/* A few nodes with a lower rating are compared with the rest, since a link that came up at the
 * wrong speed is rated lower too. */
static void sort_into_classes(shk_engine_t *engine) {
  const float *rated = engine->criteria->rated_speed;
  const uint32_t count = engine->node_count;
  float below = 0;
  for (uint8_t class = 1; rated != NULL && class < SHK_MOST_CLASSES;) {
    float lowest = 0;
    uint32_t alike = 0;
    for (uint32_t node = 0; node < count; node++) {
      if (rated[node] > below && (alike == 0 || rated[node] < lowest)) {
        lowest = rated[node];
        alike = 0;
      }
      alike += rated[node] > below && rated[node] == lowest ? 1 : 0;
    }
    if (alike == 0) {
      return;
    }
    below = lowest;
    if (shk_is_own_class(alike, count, false)) {
      for (uint32_t node = 0; node < count; node++) {
        engine->nodes[node].class = rated[node] > lowest ? class : engine->nodes[node].class;
      }
      class++;
    }
  }
}

void shk_engine_open(shk_engine_t *engine, uint32_t node_count, const shk_criteria_t *criteria,
                     size_t most_verdicts) {
  *engine = (shk_engine_t){.node_count = node_count, .criteria = criteria};
  engine->lists = shk_engine_allocate(engine, node_count, sizeof *engine->lists);
  engine->nodes = shk_engine_allocate(engine, node_count, sizeof *engine->nodes);
  engine->verdicts = shk_engine_allocate(engine, most_verdicts, sizeof *engine->verdicts);
  engine->marks = shk_engine_allocate(engine, 2 * (size_t)node_count, sizeof *engine->marks);
  engine->scratch = shk_engine_allocate(engine, SHK_SCRATCH_FOR_A_NODE * (size_t)node_count,
                                        sizeof *engine->scratch);
  for (uint32_t node = 0; node < node_count && !engine->out_of_memory; node++) {
    engine->lists[node] =
        (shk_observations_t){shk_engine_allocate(engine, 8, sizeof(shk_observation_t)), 0, 8};
  }
  if (!engine->out_of_memory) {
    sort_into_classes(engine);
    shk_partition_by_topology(engine);
  }
}

shk_verdict_t *shk_engine_add_verdict(shk_engine_t *engine, shk_metric_t metric) {
  const size_t nodes = engine->node_count;
  shk_verdict_t *verdict = &engine->verdicts[engine->verdict_count++];
  verdict->metric = metric;
  verdict->meets_expectation = true;
  verdict->sides = shk_engine_allocate(engine, 2 * nodes, sizeof *verdict->sides);
  verdict->part_of_node = shk_engine_allocate(engine, nodes, sizeof(uint32_t));
  verdict->was_proven = shk_engine_allocate(engine, nodes, sizeof(uint8_t));
  verdict->has_link = shk_engine_allocate(engine, nodes, sizeof(bool));
  for (size_t level = 0; level < SHK_COUNT_OF(verdict->part_of_group); level++) {
    verdict->part_of_group[level] = shk_engine_allocate(engine, nodes, sizeof(uint32_t));
  }
  return verdict;
}

void shk_engine_close(shk_engine_t *engine) {
  for (size_t i = 0; i < engine->verdict_count; i++) {
    shk_verdict_t *verdict = &engine->verdicts[i];
    free(verdict->sides);
    free(verdict->parts);
    free(verdict->part_of_node);
    free(verdict->has_link);
    shk_map_free(&verdict->links);
    free(verdict->was_proven);
    for (size_t level = 0; level < SHK_COUNT_OF(verdict->part_of_group); level++) {
      free(verdict->part_of_group[level]);
    }
    shk_partition_free(&verdict->groups);
  }
  for (uint32_t node = 0; engine->lists != NULL && node < engine->node_count; node++) {
    free(engine->lists[node].items);
  }
  for (size_t level = 0; level < SHK_MOST_LEVELS; level++) {
    shk_partition_free(&engine->levels[level]);
  }
  free(engine->lists);
  free(engine->nodes);
  free(engine->verdicts);
  free(engine->marks);
  free(engine->scratch);
}

double shk_counts_from(const shk_counts_t *counts, shk_grade_t grade) {
  double sum = 0;
  for (int worse = (int)grade; worse < SHK_GRADE_COUNT; worse++) {
    sum += counts->of[worse];
  }
  return sum;
}

void shk_diagnosis_free(shk_diagnosis_t *diagnosis) {
  for (size_t i = 0; i < diagnosis->count; i++) {
    free(diagnosis->conclusions[i].nodes);
  }
  free(diagnosis->conclusions);
  free(diagnosis->measured);
  *diagnosis = (shk_diagnosis_t){0};
}
