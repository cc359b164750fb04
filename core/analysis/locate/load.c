/* What a switch's uplinks carry when all its nodes cross at once. A tree may be built with fewer
 * uplinks than nodes, so a switch is judged only against its like, or against --expect. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/confirm.h"
#include "core/analysis/locate/live.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

enum { MOST_LOADED_IN_TURN = 4, MOST_SUSPECTS = 2 };

typedef struct {
  shk_live_t *live;
  uint32_t number;
  const shk_partition_t *level;
  uint32_t suspect; /* a group whose flows do not count for another, or SHK_NO_NODE */
  uint32_t load;    /* how many of a switch's nodes cross at once */
} loading_t;

/* The median and the best tenth of the flows outwards and inwards, and their sum. */
typedef struct {
  float mean[2];
  float best[2];
  float total;
} carried_t;

static uint32_t parent_of(const loading_t *loading, uint32_t node) {
  return loading->number + 1 < loading->live->engine.level_count ? loading->level[1].group_of[node]
                                                                 : 0;
}

static int class_of(const loading_t *loading, uint32_t node) {
  return loading->live->engine.nodes[node].class;
}

static uint32_t first_node(const loading_t *loading, uint32_t group) {
  return loading->level->members[loading->level->first[group]];
}

/* 0 for a switch with nodes of several classes, which is like no other. */
static uint32_t usable_size(const loading_t *loading, uint32_t group) {
  uint32_t count = 0;
  for (uint32_t i = loading->level->first[group]; i < loading->level->first[group + 1]; i++) {
    const uint32_t node = loading->level->members[i];
    if (class_of(loading, node) != class_of(loading, first_node(loading, group))) {
      return 0;
    }
    count += shk_node_takes_part(loading->live, node) ? 1 : 0;
  }
  return count;
}

/* Partners are spread over the other switches, so that these carry little. */
static carried_t load_group(const loading_t *loading, uint32_t group) {
  shk_live_t *live = loading->live;
  const shk_partition_t *level = loading->level;
  const int class = class_of(loading, first_node(loading, group));
  uint32_t count = 0;
  for (uint32_t node = 0; node < live->engine.node_count; node++) {
    live->nodes[count] = node;
    count += level->group_of[node] != group && class_of(loading, node) == class &&
                     shk_node_takes_part(live, node)
                 ? 1
                 : 0;
  }
  shk_live_shuffle(live, live->nodes, count);
  for (uint32_t i = level->first[group]; i < level->first[group + 1] && count > 0; i++) {
    if (live->batch_count < loading->load && shk_node_takes_part(live, level->members[i]) &&
        !shk_pair_is_broken(live, level->members[i], live->nodes[count - 1])) {
      (void)shk_batch_add(live, level->members[i], live->nodes[--count]);
    }
  }
  const size_t readings = shk_batch_measure(live, SHK_PAIR_TEST_LOAD, SHK_TAKEN_UNDER_LOAD);
  carried_t carried = {{0}, {0}, 0};
  for (int side = 0; side < 2 && readings > 0; side++) {
    size_t flows = 0;
    float sum = 0;
    for (const shk_reading_t *reading = live->batch; reading < live->batch + readings; reading++) {
      if (reading->outcome == SHK_READING_DONE &&
          level->group_of[reading->node[1]] != loading->suspect) {
        sum += live->engine.scratch[flows++] = reading->rate[side];
      }
    }
    carried.mean[side] = sum / (float)SHK_MAX(flows, 1U);
    carried.total += sum / 2;
    carried.best[side] = shk_quantile(live->engine.scratch, flows, SHK_QUANTILE_AT_BEST);
  }
  return carried;
}

/* Every node sends to one in the other half of the tree. */
static void measure_bisection(shk_live_t *live) {
  const shk_partition_t *leaves = &live->engine.levels[0];
  uint32_t count = 0;
  for (uint32_t i = 0; i < live->engine.node_count; i++) {
    live->nodes[count] = leaves->members[i];
    count += shk_node_takes_part(live, leaves->members[i]) ? 1 : 0;
  }
  for (uint32_t i = 0; i < count / 2; i++) {
    shk_batch_add_in_turn(live, (uint32_t[]){live->nodes[i], live->nodes[count - (count / 2) + i]},
                          2);
  }
  const size_t readings = shk_batch_measure(live, SHK_PAIR_TEST_LOAD, SHK_TAKEN_UNDER_LOAD);
  double sums[2] = {0};
  for (size_t i = 0; i < 2 * readings; i++) {
    const shk_reading_t *reading = &live->batch[i / 2];
    sums[i % 2] += reading->outcome == SHK_READING_DONE ? reading->rate[i % 2] : 0;
  }
  live->report.diagnosis->bisection_rate = fmin(sums[0], sums[1]);
  live->report.diagnosis->bisection_pairs = (uint32_t)readings;
}

/* Every node crosses at once, to any other switch under its parent. Adds what each group's flows
 * got on average. A bad switch slows all its own flows, and few of any other's. */
static void load_together(const loading_t *loading, float *carried) {
  shk_live_t *live = loading->live;
  const shk_partition_t *level = loading->level;
  uint32_t count = 0;
  for (uint32_t node = 0; node < live->engine.node_count; node++) {
    live->nodes[count] = node;
    count += shk_node_takes_part(live, node) ? 1 : 0;
  }
  shk_live_shuffle(live, live->nodes, count);
  for (uint32_t i = 0; i < count; i++) {
    const uint32_t node = live->nodes[i];
    for (uint32_t k = i + 1; k < count && live->last_batch[node] != live->batch_number; k++) {
      const uint32_t other = live->nodes[k];
      if (level->group_of[other] != level->group_of[node] &&
          parent_of(loading, other) == parent_of(loading, node) &&
          class_of(loading, other) == class_of(loading, node)) {
        shk_batch_add_in_turn(live, (uint32_t[]){node, other}, 2);
      }
    }
  }
  const size_t readings = shk_batch_measure(live, SHK_PAIR_TEST_LOAD, SHK_TAKEN_UNDER_LOAD);
  float *flows = carried + level->count;
  for (size_t i = 0; i < 2 * readings; i++) {
    const shk_reading_t *reading = &live->batch[i / 2];
    const uint32_t group = level->group_of[reading->node[i % 2]];
    if (reading->outcome == SHK_READING_DONE) {
      carried[group] +=
          (((reading->rate[0] + reading->rate[1]) / 2) - carried[group]) / ++flows[group];
    }
  }
}

static void conclude_slow(const loading_t *loading, uint32_t group, const shk_confirm_t sides[2]) {
  shk_live_t *live = loading->live;
  shk_conclusion_t conclusion = {.scope = SHK_BLAME_GROUP,
                                 .symptom = SHK_SYMPTOM_BANDWIDTH,
                                 .proof = SHK_PROOF_UNDER_LOAD,
                                 .nodes = loading->level->members + loading->level->first[group],
                                 .node_count = shk_group_size(loading->level, group),
                                 .sending = true,
                                 .receiving = true,
                                 .ambiguous = loading->suspect == SHK_NO_NODE,
                                 .measured = sides[0].measured,
                                 .expected = sides[0].reference};
  if (sides[0].state == SHK_CONFIRM_CONFIRMED && sides[1].state == SHK_CONFIRM_CONFIRMED) {
    shk_report_add(&live->report, &conclusion);
  }
}

/* Loads the switch in turn with a peer. Routes that are only uneven slow some flows, or one
 * direction. So even its best flows must be slower than the peer's usual ones, or than was
 * expected, both ways. */
static void try_switch(const loading_t *loading, uint32_t group, uint32_t peer) {
  shk_live_t *live = loading->live;
  const shk_criteria_t *criteria = live->engine.criteria;
  const double alone = live->engine.verdicts[SHK_METRIC_BANDWIDTH].reference;
  const shk_limit_t limit = {
      .rule = SHK_RULE_UNDER_LOAD, .reference = alone, .tolerance = criteria->bandwidth_tolerance};
  shk_confirm_t sides[2] = {{.state = SHK_CONFIRM_OPEN}, {.state = SHK_CONFIRM_OPEN}};
  for (int repeat = 0; repeat < SHK_CONFIRM_MAX_REPEATS &&
                       (sides[0].state == SHK_CONFIRM_OPEN || sides[1].state == SHK_CONFIRM_OPEN);
       repeat++) {
    const carried_t own = load_group(loading, group);
    const carried_t other = peer == SHK_NO_NODE ? own : load_group(loading, peer);
    for (int side = 0; side < 2 && own.total > 0 && other.total > 0; side++) {
      shk_confirm_add(
          &sides[side], &limit, own.best[side],
          peer == SHK_NO_NODE ? (float)(alone / criteria->oversubscription) : other.mean[side]);
      if (sides[side].measured >= pow(limit.tolerance, SHK_GOOD_UP_TO) * sides[side].reference &&
          sides[side].repeats >= 3) {
        return;
      }
    }
  }
  conclude_slow(loading, group, sides);
}

/* The middle one of the others that have as many nodes to load them with. With only one other
 * switch, all crossings go through both, and there is none. */
static uint32_t find_peer(const loading_t *loading, uint32_t group, const float *carried) {
  const int class = class_of(loading, first_node(loading, group));
  uint32_t *groups = loading->live->nodes;
  float *rates = loading->live->engine.scratch;
  uint32_t count = 0;
  uint32_t siblings = 0;
  for (uint32_t other = 0; other < loading->level->count; other++) {
    if (other != group && class_of(loading, first_node(loading, other)) == class) {
      siblings += usable_size(loading, other) > 0 ? 1 : 0;
      groups[count] = other;
      rates[count] = carried[other];
      /* A much larger leaf that was inferred may be two real ones. */
      const bool is_alike =
          !loading->level->is_inferred ||
          4 * shk_group_size(loading->level, other) <= 5 * shk_group_size(loading->level, group);
      count +=
          is_alike && usable_size(loading, other) >= loading->load && carried[other] > 0 ? 1 : 0;
    }
  }
  const float middle = shk_median(rates, count);
  for (uint32_t i = 0; i < count && siblings >= 2; i++) {
    if (carried[groups[i]] == middle) {
      return groups[i];
    }
  }
  return SHK_NO_NODE;
}

static void compare_switches(loading_t *loading, float *carried) {
  const shk_engine_t *engine = &loading->live->engine;
  const uint32_t count = loading->level->count;
  const double suspect_share = pow(engine->criteria->bandwidth_tolerance, SHK_SUSPECT_FROM);
  memset(carried, 0, 2 * (size_t)count * sizeof *carried);
  for (uint32_t group = 0; group < count && count <= MOST_LOADED_IN_TURN; group++) {
    loading->load = usable_size(loading, group);
    carried[group] = load_group(loading, group).mean[0];
  }
  for (int round = 0; round < 2 && count > MOST_LOADED_IN_TURN; round++) {
    load_together(loading, carried);
  }
  for (int suspects = 0; suspects < MOST_SUSPECTS; suspects++) {
    uint32_t worst = SHK_NO_NODE;
    uint32_t worst_peer = SHK_NO_NODE;
    double lowest = suspect_share;
    for (uint32_t group = 0; group < count; group++) {
      loading->load = usable_size(loading, group);
      const uint32_t peer = loading->load < 2 ? SHK_NO_NODE : find_peer(loading, group, carried);
      if (peer != SHK_NO_NODE && carried[group] > 0 && carried[group] < lowest * carried[peer]) {
        lowest = carried[group] / carried[peer];
        worst = group;
        worst_peer = peer;
      }
    }
    if (worst == SHK_NO_NODE ||
        (suspects > 0 && shk_live_now_ns(loading->live) > loading->live->deadline_ns)) {
      return;
    }
    loading->load = usable_size(loading, worst);
    loading->suspect = worst;
    try_switch(loading, worst, worst_peer);
    carried[worst] = 0;
  }
}

/* Of switches that are all slow with each other, a healthy one carries the most: its flows end at
 * several slow uplinks, and those of a slow one all go through its own. */
static void find_strongest(shk_live_t *live, const shk_part_t *part) {
  const shk_verdict_t *speed = &live->engine.verdicts[SHK_METRIC_BANDWIDTH];
  const loading_t loading = {live, SHK_MOST_LEVELS, shk_level(&live->engine, speed, part->other),
                             SHK_NO_NODE, UINT32_MAX};
  float most = 0;
  float second = 0;
  uint32_t strongest = SHK_NO_NODE;
  for (uint32_t group = 0; group < loading.level->count; group++) {
    float total = 0;
    for (int repeat = 0; repeat < 2; repeat++) {
      total = fmaxf(total, load_group(&loading, group).total);
    }
    second = fmaxf(second, fminf(total, most));
    strongest = total > most ? first_node(&loading, group) : strongest;
    most = fmaxf(most, total);
  }
  live->report.strongest = second < SHK_TOLERANCE_ACROSS_SWITCHES * most ? strongest : SHK_NO_NODE;
}

/* Leaves that were inferred must be whole, or their loads would not be alike. */
static bool is_whole(const shk_engine_t *engine, const shk_partition_t *level) {
  uint32_t strays = 0;
  for (uint32_t group = 0; level->is_inferred && group < level->count; group++) {
    strays += shk_group_size(level, group) == 1 ? 1 : 0;
  }
  return 8 * strays <= engine->node_count;
}

void shk_load_switches(shk_live_t *live) {
  shk_engine_t *engine = &live->engine;
  const shk_verdict_t *speed = &engine->verdicts[SHK_METRIC_BANDWIDTH];
  if (engine->criteria->switches != NULL && engine->levels[0].count > 1) {
    measure_bisection(live);
  }
  for (int metric = 0; metric < SHK_METRIC_COUNT; metric++) {
    const shk_verdict_t *verdict = &engine->verdicts[metric];
    for (size_t i = 0; i < verdict->part_count; i++) {
      const shk_part_t *part = &verdict->parts[i];
      if (part->is_dropped || !part->is_proven ||
          (part->scope != SHK_BLAME_GROUP && !part->is_far_only)) {
        continue;
      }
      if (verdict == speed && shk_verdict_leaves_one_group(engine, speed, part) &&
          shk_level(engine, speed, part->other)->count <= MOST_LOADED_IN_TURN) {
        find_strongest(live, part);
      }
      return; /* a bad switch slows the crossings of all the others */
    }
  }
  float *carried = shk_engine_allocate(engine, 2 * (size_t)engine->node_count, sizeof *carried);
  for (uint32_t number = 0; number < engine->level_count && carried != NULL; number++) {
    loading_t loading = {live, number, &engine->levels[number], SHK_NO_NODE, 0};
    if (loading.level->count > 2 && is_whole(engine, loading.level)) {
      compare_switches(&loading, carried);
    }
    /* If no switch is worse than its like, one stands for all. */
    if (loading.level->count >= 2 && engine->criteria->oversubscription > 0 &&
        live->report.diagnosis->count == 0) {
      const uint32_t tried =
          loading.level->count == 2 && usable_size(&loading, 0) >= usable_size(&loading, 1) ? 1 : 0;
      loading.load = usable_size(&loading, tried);
      loading.suspect = SHK_NO_NODE;
      try_switch(&loading, tried, SHK_NO_NODE);
    }
  }
  free(carried);
}
