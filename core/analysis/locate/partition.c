/* Which nodes share a switch: from the topology, or else from the readings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/locate/engine.h"

enum { SWEEPS = 4, BINS = 128, BINS_IN_A_WINDOW = 2 };

/* The scores' histogram has bins this wide, on a log scale, from the best score down. */
#define BIN_WIDTH 0.012F
#define VALLEY_SHARE_OF_PEAKS 0.2

/* A node that is slow with everybody is still this much faster with its own leaf. */
#define CONTRAST_OF_A_LEAF 0.15F

void shk_partition_free(shk_partition_t *partition) {
  free(partition->group_of);
  free(partition->members);
  free(partition->first);
  *partition = (shk_partition_t){0};
}

/* Starts with each node labelled by its own number. */
static bool begin(shk_engine_t *engine, shk_partition_t *partition) {
  const uint32_t nodes = engine->node_count;
  shk_partition_free(partition);
  partition->group_of = shk_engine_allocate(engine, nodes, sizeof(uint32_t));
  partition->members = shk_engine_allocate(engine, nodes, sizeof(uint32_t));
  partition->first = shk_engine_allocate(engine, (size_t)nodes + 2, sizeof(uint32_t));
  for (uint32_t node = 0; partition->group_of != NULL && node < nodes; node++) {
    partition->group_of[node] = node;
  }
  return partition->group_of != NULL && partition->members != NULL && partition->first != NULL;
}

/* Turns the labels into group numbers, in the order of each group's first node. */
static void finish(const shk_engine_t *engine, shk_partition_t *partition) {
  uint32_t *number_of = engine->marks;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    uint32_t *number = &number_of[partition->group_of[node]];
    *number = *number == 0 ? ++partition->count : *number;
    partition->group_of[node] = *number - 1;
    partition->first[*number + 1]++;
  }
  memset(number_of, 0, engine->node_count * sizeof *number_of);
  for (uint32_t group = 0; group < partition->count; group++) {
    partition->first[group + 2] += partition->first[group + 1];
  }
  for (uint32_t node = 0; node < engine->node_count; node++) {
    partition->members[partition->first[partition->group_of[node] + 1]++] = node;
  }
}

void shk_partition_by_topology(shk_engine_t *engine) {
  const shk_switches_t *switches = engine->criteria->switches;
  for (uint32_t i = 0; switches != NULL && i < switches->count;) {
    shk_partition_t *level = &engine->levels[engine->level_count];
    if (!begin(engine, level)) {
      return;
    }
    const uint32_t height = switches->items[i].level;
    for (; i < switches->count && switches->items[i].level == height; i++) {
      for (uint32_t k = 0; k < switches->items[i].host_count; k++) {
        level->group_of[switches->items[i].hosts[k]] = switches->items[i].hosts[0];
      }
    }
    finish(engine, level);
    /* A level with one switch has no uplinks to blame, but one leaf shows that all are near. */
    engine->level_count += level->count > 1 || engine->level_count == 0 ? 1 : 0;
    if (level->count == 1 || engine->level_count == SHK_MOST_LEVELS) {
      return;
    }
  }
}

/* How much a reading speaks for its two nodes' being in one group, or against it. */
typedef struct {
  float (*weight)(const void *context, uint32_t node, const shk_observation_t *seen);
  const void *context;
} affinity_t;

/* The label that the node's readings speak for most; of two alike, the commoner. */
static uint32_t best_label(const shk_engine_t *engine, const uint32_t *labels, affinity_t affinity,
                           uint32_t node) {
  const shk_observations_t *list = &engine->lists[node];
  const uint32_t *sizes = engine->marks;
  float *sums = engine->scratch;
  for (size_t i = 0; i < list->count; i++) {
    const shk_observation_t *seen = &list->items[i];
    sums[labels[seen->partner]] += affinity.weight(affinity.context, node, seen);
  }
  uint32_t best = SHK_NO_NODE;
  float most = 0;
  for (size_t i = 0; i < list->count; i++) {
    const uint32_t label = labels[list->items[i].partner];
    if (sums[label] > most || (sums[label] == most && most > 0 && sizes[label] > sizes[best])) {
      best = label;
      most = sums[label];
    }
    sums[label] = 0;
  }
  return best;
}

/* Joins two groups if all that is known between them speaks for it. Moving single nodes leaves a
 * sparsely measured group in pieces. */
static void join_groups(shk_engine_t *engine, shk_partition_t *partition, affinity_t affinity) {
  float *sums = engine->scratch;
  uint32_t *joined = partition->members;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    joined[node] = node;
  }
  for (uint32_t node = 0; node < engine->node_count; node++) {
    const shk_observations_t *list = &engine->lists[node];
    for (int pass = 0; pass < 3; pass++) {
      for (size_t i = 0; i < list->count; i++) {
        const shk_observation_t *seen = &list->items[i];
        uint32_t ends[2] = {partition->group_of[node], partition->group_of[seen->partner]};
        float *sum = &sums[ends[1]];
        if (pass == 0) {
          *sum += affinity.weight(affinity.context, node, seen);
        } else if (pass == 1 && *sum > 0) {
          for (int end = 0; end < 2; end++) {
            while (joined[ends[end]] != ends[end]) {
              ends[end] = joined[ends[end]] = joined[joined[ends[end]]];
            }
          }
          joined[ends[0]] = ends[1];
        } else if (pass == 2) {
          *sum = 0;
        }
      }
    }
  }
  for (uint32_t node = 0; node < engine->node_count; node++) {
    uint32_t *label = &partition->group_of[node];
    while (joined[*label] != *label) {
      *label = joined[*label];
    }
  }
}

/* Label propagation. With `leftovers_only`, just the nodes that are in no group yet may move. */
static void propagate(shk_engine_t *engine, shk_partition_t *partition, affinity_t affinity,
                      bool leftovers_only) {
  uint32_t *labels = partition->group_of;
  uint32_t *sizes = engine->marks;
  memset(engine->scratch, 0, engine->node_count * sizeof *engine->scratch);
  for (uint32_t node = 0; node < engine->node_count; node++) {
    sizes[labels[node]]++;
  }
  bool moved = true;
  for (int sweep = 0; sweep < SWEEPS && moved; sweep++) {
    moved = false;
    for (uint32_t node = 0; node < engine->node_count; node++) {
      const uint32_t label = leftovers_only && sizes[labels[node]] > 1
                                 ? SHK_NO_NODE
                                 : best_label(engine, labels, affinity, node);
      if (label != SHK_NO_NODE && label != labels[node]) {
        sizes[labels[node]]--;
        sizes[labels[node] = label]++;
        moved = true;
      }
    }
  }
  memset(sizes, 0, engine->node_count * sizeof *sizes);
}

static float score_of(shk_metric_t metric, const shk_observation_t *seen) {
  return fmaxf(shk_observation_score(seen, metric, 0), shk_observation_score(seen, metric, 1));
}

/* The score between the best cluster of scores and the next, or 0 if they are all one. */
static float find_valley(const shk_engine_t *engine, shk_metric_t metric) {
  float best = 0;
  double bins[BINS + BINS_IN_A_WINDOW] = {0};
  for (int pass = 0; pass < 2; pass++) {
    for (uint32_t node = 0; node < engine->node_count; node++) {
      const shk_observations_t *list = &engine->lists[node];
      for (size_t i = 0; i < list->count; i += 1 + (list->count / BINS)) {
        const float score = score_of(metric, &list->items[i]);
        best = fmaxf(best, score);
        if (pass == 1 && score > 0) {
          bins[(int)fminf(logf(best / score) / BIN_WIDTH, BINS)] += 0.5;
        }
      }
    }
  }
  double later_peak[BINS + 1] = {0};
  for (int bin = 0; bin < BINS; bin++) {
    bins[bin] += bins[bin + 1];
  }
  for (int bin = BINS - 1; bin >= 0; bin--) {
    later_peak[bin] = fmax(later_peak[bin + 1], bins[bin]);
  }
  double peak = 0;
  int first = -1;
  for (int bin = 0; bin < BINS; bin++) {
    peak = fmax(peak, bins[bin]);
    const double lower_peak = fmin(peak, later_peak[bin]);
    const bool is_valley = lower_peak >= 3 && bins[bin] <= VALLEY_SHARE_OF_PEAKS * lower_peak;
    if (first >= 0 && bins[bin] > fmin(peak, later_peak[first]) / 2) {
      return best * expf(-BIN_WIDTH * ((float)(first + bin) / 2));
    }
    first = first < 0 && is_valley ? bin : first;
  }
  return 0;
}

typedef struct {
  const shk_engine_t *engine;
  shk_metric_t metric;
  float line;
  float *means; /* of each node's scores, on a log scale */
} distance_t;

/* Other work lengthens many a latency on one leaf, and nothing shortens one between two. */
static float is_close(const void *context, uint32_t node, const shk_observation_t *seen) {
  const distance_t *distance = context;
  (void)node;
  const float score = score_of(distance->metric, seen);
  return score > distance->line ? 1 : (score > 0 ? -0.4F : 0);
}

static float is_closer_than_usual(const void *context, uint32_t node,
                                  const shk_observation_t *seen) {
  const distance_t *distance = context;
  const float score = score_of(distance->metric, seen);
  return score > 0 ? logf(score) - distance->means[node] - (CONTRAST_OF_A_LEAF / 2) : 0;
}

static void place_leftovers(shk_engine_t *engine, shk_partition_t *leaves, distance_t *distance) {
  distance->means = engine->scratch + engine->node_count;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    const shk_observations_t *list = &engine->lists[node];
    float sum = 0;
    float count = 0;
    for (size_t i = 0; i < list->count; i += 1 + (list->count / BINS)) {
      const float score = score_of(distance->metric, &list->items[i]);
      sum += score > 0 ? logf(score) : 0;
      count += score > 0 ? 1 : 0;
    }
    /* A few readings cannot show a contrast. */
    distance->means[node] =
        2 * count >= (float)SHK_MIN(engine->node_count, BINS) ? sum / count : INFINITY;
  }
  propagate(engine, leaves, (affinity_t){is_closer_than_usual, distance}, true);
}

void shk_partition_by_distance(shk_engine_t *engine, shk_metric_t metric) {
  shk_partition_t *leaves = &engine->levels[0];
  distance_t distance = {engine, metric, find_valley(engine, metric), NULL};
  if (distance.line == 0) {
    return;
  }
  engine->level_count = 0;
  if (!begin(engine, leaves)) {
    return;
  }
  const affinity_t affinity = {is_close, &distance};
  propagate(engine, leaves, affinity, false);
  join_groups(engine, leaves, affinity);
  if (!engine->is_live) {
    place_leftovers(engine, leaves, &distance);
  }
  finish(engine, leaves);
  leaves->is_inferred = true;
  leaves->metric = metric;
  uint32_t groups = 0;
  for (uint32_t group = 0; group < leaves->count; group++) {
    groups += shk_group_size(leaves, group) > 1 ? 1 : 0;
  }
  engine->level_count = groups >= 2 ? 1 : 0;
}

/* A node's weights add up to nothing, so it joins the nodes that it does best with. */
static float is_well(const void *context, uint32_t node, const shk_observation_t *seen) {
  const shk_side_t *sides = &((const shk_verdict_t *)context)->sides[2 * (size_t)node];
  const float bad = (float)(sides[0].bad + sides[1].bad);
  const float share = (bad + 0.5F) / (bad + (float)(sides[0].good + sides[1].good) + 1);
  const int grade = shk_worse_grade(seen);
  if (grade >= SHK_GRADE_LOW) {
    return ((const shk_verdict_t *)context)->is_crowded[shk_condition_of(seen)] ? 0 : share - 1;
  }
  return grade == SHK_GRADE_GOOD ? share : 0;
}

void shk_partition_by_grades(shk_engine_t *engine, shk_verdict_t *verdict) {
  if (begin(engine, &verdict->groups)) {
    propagate(engine, &verdict->groups, (affinity_t){is_well, verdict}, false);
    /* Other errors come by chance, so that one good reading shows little. */
    if (verdict->metric == SHK_METRIC_FAILURE || verdict->metric == SHK_METRIC_BANDWIDTH) {
      join_groups(engine, &verdict->groups, (affinity_t){is_well, verdict});
    }
    finish(engine, &verdict->groups);
    verdict->groups.is_inferred = true;
    verdict->groups.metric = verdict->metric;
  }
}
