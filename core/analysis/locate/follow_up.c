/* Chooses the pair tests that best settle what the verdicts leave open. */
#include <math.h>
#include <stdlib.h>

#include "core/analysis/locate/live.h"
#include "core/analysis/thresholds.h"
#include "core/base/array.h"
#include "core/base/clock.h"

enum {
  NODES_FOR_EACH_PAIR_ALONE = 32, /* so few pairs at once seldom share an uplink */
  BATCHES_FOR_WEAK_DOUBTS = 12,   /* in a turn */
  FEWEST_TURNS = 8,               /* however slow a pair test is */
  TURNS_FOR_SLOW_PAIRS = 4,
  TURNS_DURING_THE_SURVEY = 6,
  MOST_TESTS_OF_A_NODE = 120,
  MOST_TESTS_OF_AN_UNSEEN_NODE = 10,
  MOST_RETESTS_OF_A_LINK = 24,
  MOST_RETESTS_OF_A_SWITCH = 240,
  MOST_TURNS_FOR_AN_ERROR = 16,
  MEMBERS_TO_PAIR = 8,
  TRIES = 24,
};

/* A steady fault, or a node that has not been seen well, is always followed up. */
#define URGENT 1e6

typedef enum {
  RUN_ALONE,
  RUN_AMONG_FEW, /* with partners that change, so that chance meetings do not repeat */
  RUN_TOGETHER,  /* no crowd makes a transfer fail or its data wrong */
  RUN_WITH_FULL_TIMEOUT,
} run_t;

typedef struct {
  uint32_t node[2];
  run_t run;
  double priority;
} test_t;

typedef struct {
  uint32_t calm_batches;    /* since one showed two suspects to be well together */
  uint32_t steady_suspects; /* in the turn before */
  bool has_open_stray;      /* a node that may be bad only with those beyond its unknown leaf */
} pairing_t;

typedef struct {
  shk_live_t *live;
  pairing_t pairings[SHK_METRIC_COUNT];
  bool during_survey;
  uint32_t turn;
  bool wants_leaves;
  bool has_bad_pair; /* one that was bad alone too, so that there may be more */
  test_t *tests;
  size_t count;
  size_t capacity;
} plan_t;

void shk_live_explain(shk_live_t *live, shk_verdict_t *verdict) {
  shk_engine_t *engine = &live->engine;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    engine->nodes[node].is_absent = !live->prober->is_present(live->prober->context, node);
  }
  if (live->has_seen[verdict->metric]) {
    shk_explain(engine, verdict);
  }
}

static uint32_t pairs_alone(const shk_live_t *live) {
  return SHK_MAX(live->engine.node_count / NODES_FOR_EACH_PAIR_ALONE, 1U);
}

/* Fit to compare others with: nothing stands against it, and it has been seen to do well. */
static bool is_clear(const shk_live_t *live, uint32_t node) {
  const shk_verdict_t *speed = &live->engine.verdicts[SHK_METRIC_BANDWIDTH];
  const shk_side_t *sides = &speed->sides[2 * (size_t)node];
  return shk_node_takes_part(live, node) && live->report.diagnosis->measured[node] &&
         (speed->reference == 0 || (sides[0].good > 0 && sides[1].good > 0));
}

static bool crosses_nothing(const shk_live_t *live, uint32_t node, uint32_t partner) {
  for (int metric = 0; metric < SHK_METRIC_COUNT; metric++) {
    for (int side = 0; side < 2; side++) {
      const shk_part_t *part =
          shk_verdict_cover(&live->engine, &live->engine.verdicts[metric], node, partner, side);
      if (part != NULL && (part->is_proven || part->is_steady) &&
          !(part->scope == SHK_BLAME_NODE && part->id == node)) {
        return false;
      }
    }
  }
  return true;
}

/* The best of some of the nodes: a clear one of a fast enough class, with nothing bad between. The
 * search begins at `start` and takes them in order. With no list, all nodes are candidates. */
static uint32_t choose(const shk_live_t *live, uint32_t node, const uint32_t *among, uint32_t count,
                       uint32_t start) {
  const shk_node_t *nodes = live->engine.nodes;
  uint32_t best = SHK_NO_NODE;
  int best_rank = 0;
  for (uint32_t i = 0; i < count && best_rank < 8; i++) {
    const uint32_t other = among == NULL ? (start + i) % count : among[(start + i) % count];
    if (other != node && live->prober->is_present(live->prober->context, other)) {
      const int rank = 1 + (is_clear(live, other) ? 4 : 0) +
                       (node == SHK_NO_NODE || nodes[other].class >= nodes[node].class ? 2 : 0) +
                       (node == SHK_NO_NODE || crosses_nothing(live, node, other) ? 1 : 0);
      best = rank > best_rank ? other : best;
      best_rank = SHK_MAX(rank, best_rank);
    }
  }
  return best;
}

static uint32_t any_partner(shk_live_t *live, uint32_t node) {
  const uint32_t count = live->engine.node_count;
  return choose(live, node, NULL, count, shk_live_random(live, count));
}

static uint32_t partner_in(shk_live_t *live, const shk_partition_t *level, uint32_t node) {
  const uint32_t group = level->group_of[node];
  const uint32_t size = shk_group_size(level, group);
  return choose(live, node, level->members + level->first[group], size,
                shk_live_random(live, size));
}

/* Where the leaves are not known, nodes with close numbers are the likeliest to share one. */
static uint32_t near_partner(shk_live_t *live, uint32_t node, uint32_t attempt) {
  const shk_engine_t *engine = &live->engine;
  const uint32_t mate =
      engine->level_count == 0 ? SHK_NO_NODE : partner_in(live, engine->levels, node);
  if (mate != SHK_NO_NODE && is_clear(live, mate)) {
    return mate;
  }
  const uint32_t step = 1U << (attempt / 2 % 4);
  const uint32_t other = attempt % 2 == 0 ? node + step : node - step;
  return other < engine->node_count && is_clear(live, other) && crosses_nothing(live, node, other)
             ? other
             : any_partner(live, node);
}

static void add_test(plan_t *plan, uint32_t node, uint32_t partner, run_t run, double priority) {
  test_t *tests = shk_array_reserve(plan->tests, &plan->capacity, plan->count + 1, sizeof *tests);
  if (tests == NULL) {
    plan->live->engine.out_of_memory = true;
    return;
  }
  plan->tests = tests;
  tests[plan->count] = (test_t){{node, partner}, run, priority};
  const bool is_useless = partner == SHK_NO_NODE ||
                          (run < RUN_TOGETHER && shk_pair_is_broken(plan->live, node, partner));
  plan->count += is_useless ? 0 : 1;
}

static run_t run_for(const shk_verdict_t *verdict, const shk_part_t *part) {
  if (verdict->metric == SHK_METRIC_FAILURE) {
    return part->has_worked || part->surplus < -SHK_GAIN_TO_TELL_APART ? RUN_TOGETHER
                                                                       : RUN_WITH_FULL_TIMEOUT;
  }
  if (verdict->metric == SHK_METRIC_CORRUPTION) {
    return RUN_TOGETHER;
  }
  return part->scope == SHK_BLAME_NODE || verdict->metric == SHK_METRIC_LOSS ? RUN_AMONG_FEW
                                                                             : RUN_ALONE;
}

static double priority_of(const shk_part_t *part) {
  const bool is_near_proof = part->surplus > -SHK_GAIN_TO_TELL_APART &&
                             part->sure_gain > SHK_GAIN_TO_TELL_APART &&
                             (part->scope == SHK_BLAME_GROUP || !part->is_tentative);
  return part->gain +
         ((part->is_steady && part->scope != SHK_BLAME_LINK) || is_near_proof ? URGENT : 0);
}

static void plan_node(plan_t *plan, const shk_verdict_t *verdict, const shk_part_t *part) {
  shk_live_t *live = plan->live;
  const uint32_t node = part->id;
  if (live->engine.nodes[node].tests >= MOST_TESTS_OF_A_NODE) {
    return;
  }
  /* It may only be on the other side of a break, which a few quick tests show. */
  const bool may_be_beyond = verdict->metric == SHK_METRIC_FAILURE && verdict->group_parts > 0 &&
                             live->engine.nodes[node].tests < 4;
  const run_t run = may_be_beyond ? RUN_TOGETHER : run_for(verdict, part);
  const int tests =
      part->is_steady || run != RUN_AMONG_FEW ? 1 : (int)fmin(1 + (part->gain / 5), 3);
  plan->pairings[verdict->metric].has_open_stray |= !part->has_leaf && !part->is_steady;
  for (int i = 0; i < tests; i++) {
    const uint32_t attempt = live->engine.nodes[node].tests++;
    uint32_t partner = part->has_leaf && part->is_steady && attempt % 3 == 1
                           ? any_partner(live, node)
                           : near_partner(live, node, attempt);
    if (part->other != SHK_NO_NODE) {
      partner = attempt % 3 == 0 ? near_partner(live, node, attempt / 3) : part->other;
    }
    partner = !part->is_steady && attempt % (part->is_spread ? 8 : 2) == 1 ? any_partner(live, node)
                                                                           : partner;
    add_test(plan, node, partner, run, priority_of(part));
  }
}

/* If an end is the cause, it is bad with others too at about the same time. */
static void plan_link(plan_t *plan, const shk_verdict_t *verdict, const shk_part_t *part) {
  shk_live_t *live = plan->live;
  if (part->retests >= MOST_RETESTS_OF_A_LINK) {
    return;
  }
  plan->has_bad_pair = plan->has_bad_pair || part->retests > 0;
  const bool is_error = run_for(verdict, part) >= RUN_TOGETHER;
  /* Once the pair's own readings suffice, it only waits for its ends to be tried. */
  if (!part->is_proven &&
      (part->surplus < SHK_GAIN_TO_TELL_APART || !is_error || plan->turn % 3 == 2)) {
    add_test(plan, part->id, part->other, run_for(verdict, part), priority_of(part) - 1);
  }
  for (uint32_t end = 0; end < 2 && live->engine.node_count > 2; end++) {
    const uint32_t node = end == 0 ? part->id : part->other;
    if (is_error || (part->retests > 1 && (end == plan->turn % 2 || part->surplus >= 0))) {
      const uint32_t attempt = live->engine.nodes[node].link_tests++;
      const shk_part_t *own = shk_verdict_node(verdict, node);
      /* In turn with its own neighbours, and with those of the other end, on a like path. */
      uint32_t partner =
          near_partner(live, attempt % 2 == 0 ? node : part->id + part->other - node, attempt / 2);
      partner = attempt % 2 == 0 && own != NULL && own->other != SHK_NO_NODE ? own->other : partner;
      partner = partner == part->id || partner == part->other ? any_partner(live, node) : partner;
      add_test(plan, node, partner, is_error ? RUN_TOGETHER : RUN_AMONG_FEW, priority_of(part));
    }
  }
}

static void plan_group(plan_t *plan, const shk_verdict_t *verdict, const shk_part_t *part) {
  shk_live_t *live = plan->live;
  const shk_partition_t *level = shk_level(&live->engine, verdict, part->other);
  uint32_t count = 0;
  const uint32_t *members = shk_part_nodes(&live->engine, verdict, part, &count);
  /* A crowd makes many a healthy switch look bad, and one crossing clears it. */
  const bool is_first = part->sure_gain < 2 && part->is_steady;
  const run_t run =
      is_first && run_for(verdict, part) == RUN_ALONE ? RUN_AMONG_FEW : run_for(verdict, part);
  const double priority = priority_of(part);
  const bool is_spent = part->retests >= MOST_RETESTS_OF_A_SWITCH ||
                        (part->sure_gain < 1 && part->retests >= 6 * (part->gain - 2));
  const int crossings = part->is_steady ? 2 - is_first : (int)fmin(1 + (part->gain / 2), 6);
  for (int i = 0; i < crossings && (!is_spent || part->is_steady); i++) {
    const uint32_t node = choose(live, SHK_NO_NODE, members, count, shk_live_random(live, count));
    uint32_t partner = node;
    for (int tries = 0;
         node != SHK_NO_NODE && tries < TRIES && level->group_of[partner] == part->id; tries++) {
      partner = shk_live_random(live, live->engine.node_count);
      partner = is_clear(live, partner) ? partner : node;
    }
    if (partner != node) {
      add_test(plan, node, partner, run, priority);
    }
  }
  if (level->is_inferred && !is_first && (!is_spent || part->is_steady)) {
    const uint32_t node = members[shk_live_random(live, count)];
    add_test(plan, node, partner_in(live, level, node),
             run < RUN_TOGETHER ? RUN_AMONG_FEW : RUN_TOGETHER, priority);
  }
}

static bool is_blamed_for_more(const shk_live_t *live, const shk_verdict_t *own,
                               const shk_part_t *part) {
  const shk_engine_t *engine = &live->engine;
  const bool is_link = part->scope == SHK_BLAME_LINK;
  for (int metric = 0; own->metric == SHK_METRIC_FAILURE && metric <= SHK_METRIC_BANDWIDTH;
       metric++) {
    const shk_verdict_t *verdict = &engine->verdicts[metric];
    const shk_part_t *node =
        part->scope == SHK_BLAME_NODE ? shk_verdict_node(verdict, part->id) : NULL;
    if ((node != NULL && node->is_proven) ||
        (is_link && shk_verdict_blames(engine, verdict, part->id, part->other))) {
      return true;
    }
  }
  return false;
}

/* With many suspects, a few more rounds may show that they are all behind one switch. */
static bool holds_up_the_survey(const shk_verdict_t *verdict, const shk_part_t *part) {
  const double needed = (3 * log((double)verdict->part_count)) -
                        (verdict->metric == SHK_METRIC_LOSS ? SHK_GAIN_ALONE : 0);
  return part->is_steady && part->scope != SHK_BLAME_LINK && part->surplus > needed &&
         (part->scope == SHK_BLAME_GROUP || verdict->group_parts == 0 || verdict->part_count <= 3);
}

static void plan_parts(plan_t *plan, const shk_verdict_t *verdict) {
  for (size_t i = 0; i < verdict->part_count; i++) {
    const shk_part_t *part = &verdict->parts[i];
    const bool is_path = part->scope == SHK_BLAME_GROUP ? !part->is_steady : part->is_far_only;
    plan->wants_leaves |= !part->is_dropped && part->is_proven && is_path;
    /* One wrong byte is a finding, so its ends are tried further even if the pair is proven. */
    const bool is_open = !part->is_proven || (verdict->metric == SHK_METRIC_CORRUPTION &&
                                              part->scope == SHK_BLAME_LINK);
    const bool is_in_time = plan->during_survey
                                ? holds_up_the_survey(verdict, part)
                                : !part->is_proven || plan->turn < MOST_TURNS_FOR_AN_ERROR;
    if (part->is_dropped || !is_open || !is_in_time ||
        is_blamed_for_more(plan->live, verdict, part)) {
      continue;
    }
    if (part->scope == SHK_BLAME_NODE) {
      plan_node(plan, verdict, part);
    } else if (part->scope == SHK_BLAME_LINK) {
      plan_link(plan, verdict, part);
    } else {
      plan_group(plan, verdict, part);
    }
  }
}

/* A pass means tested: a crowd or a bad switch may have hidden that a node is slow itself. */
static void plan_unseen(plan_t *plan, const shk_verdict_t *speed) {
  shk_live_t *live = plan->live;
  uint32_t waiting = SHK_NO_NODE;
  for (uint32_t node = 0; node < live->engine.node_count; node++) {
    shk_node_t *state = &live->engine.nodes[node];
    if (is_clear(live, node) || !shk_node_takes_part(live, node) ||
        shk_verdict_node(speed, node) != NULL || state->tests >= MOST_TESTS_OF_AN_UNSEEN_NODE) {
      continue;
    }
    const uint32_t attempt = state->tests++;
    const bool has_failed = !live->report.diagnosis->measured[node];
    if (attempt > 0 || has_failed) {
      add_test(plan, node, near_partner(live, node, attempt),
               has_failed ? RUN_WITH_FULL_TIMEOUT : RUN_AMONG_FEW, URGENT);
    } else if (waiting == SHK_NO_NODE) {
      waiting = node;
    } else {
      add_test(plan, waiting, node, RUN_AMONG_FEW, URGENT);
      waiting = SHK_NO_NODE;
    }
  }
  if (waiting != SHK_NO_NODE) {
    add_test(plan, waiting, near_partner(live, waiting, 0), RUN_AMONG_FEW, URGENT);
  }
}

/* How far below the reference its unexplained sides are, on a log scale; 0 if none stands out. */
static double depth_of(const shk_live_t *live, const shk_verdict_t *verdict, uint32_t node,
                       const shk_observation_t *seen) {
  const shk_counts_t *background = &verdict->background[shk_condition_of(seen)];
  const bool is_crowded = shk_counts_from(background, SHK_GRADE_LOW) >
                          SHK_SHARE_SLOWED_BY_A_CROWD * shk_counts_from(background, SHK_GRADE_GOOD);
  double depth = 0;
  for (int side = 0; side < 2; side++) {
    const double share =
        verdict->metric == SHK_METRIC_LOSS
            ? SHK_SHARED_PATH
            : shk_observation_score(seen, verdict->metric, side) / verdict->reference;
    if (seen->grade[side] >= SHK_GRADE_LOW &&
        (!is_crowded || seen->grade[side] >= SHK_GRADE_DEEP || share < SHK_SHARED_PATH)) {
      const shk_part_t *cover =
          shk_verdict_cover(&live->engine, verdict, node, seen->partner, side);
      if (cover == NULL || !(cover->is_steady || cover->is_proven)) {
        depth = fmax(depth, -log(share)) + (fmin(depth, -log(share)) / 4);
      }
    }
  }
  return depth;
}

/* The gain of the suspect switch that the pair crosses, or 0. */
static double suspicion_of(const shk_engine_t *engine, const shk_verdict_t *verdict, uint32_t node,
                           uint32_t partner) {
  double gain = 0;
  for (uint32_t number = 0; verdict->group_parts > 0 && number <= engine->level_count; number++) {
    const shk_partition_t *level = shk_level(engine, verdict, number);
    for (int end = 0;
         end < 2 && level->count > 0 && level->group_of[node] != level->group_of[partner]; end++) {
      const uint32_t index =
          verdict->part_of_group[number][level->group_of[end == 0 ? node : partner]];
      gain = index == 0 || verdict->parts[index - 1].is_proven
                 ? gain
                 : fmax(gain, verdict->parts[index - 1].gain);
    }
  }
  return gain;
}

/* The slowest readings of a crowd are taken again alone, once: at first all, and then those across
 * a suspect switch. */
static void plan_slow_pairs(plan_t *plan, const shk_verdict_t *verdict) {
  const shk_engine_t *engine = &plan->live->engine;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    const shk_observations_t *list = &engine->lists[node];
    for (size_t i = list->count; i-- > 0;) {
      const shk_observation_t *seen = &list->items[i];
      uint32_t *is_done = &engine->marks[seen->partner];
      const double depth = seen->partner < node || *is_done != 0 || seen->taken >= SHK_TAKEN_ALONE
                               ? 0
                               : depth_of(plan->live, verdict, node, seen);
      const double suspicion = depth > 0 ? suspicion_of(engine, verdict, node, seen->partner) : 0;
      if (depth > 0 &&
          (plan->turn == 0 || (plan->turn < TURNS_FOR_SLOW_PAIRS && plan->has_bad_pair) ||
           suspicion > 2)) {
        add_test(plan, node, seen->partner, RUN_AMONG_FEW, suspicion + (depth / 8));
      }
      *is_done |=
          depth > 0 || seen->taken >= SHK_TAKEN_ALONE || seen->grade[0] + seen->grade[1] == 2;
    }
    for (size_t i = 0; i < list->count; i++) {
      engine->marks[list->items[i].partner] = 0;
    }
  }
}

static uint32_t best_partner(const shk_live_t *live, uint32_t node) {
  const shk_observations_t *list = &live->engine.lists[node];
  const shk_observation_t *best = NULL;
  for (const shk_observation_t *seen = list->items; seen < list->items + list->count; seen++) {
    best =
        best == NULL || seen->rate[0] + seen->rate[1] > best->rate[0] + best->rate[1] ? seen : best;
  }
  return best == NULL ? SHK_NO_NODE : best->partner;
}

/* Half go wherever chance takes them, as a suspect path does. The others repeat a node's best
 * pair, or stay on its leaf. */
static void measure_control_batch(shk_live_t *live) {
  const uint32_t nodes = live->engine.node_count;
  for (uint32_t i = 0; i < TRIES * pairs_alone(live) && live->batch_count < pairs_alone(live);
       i++) {
    const uint32_t node = choose(live, SHK_NO_NODE, NULL, nodes, shk_live_random(live, nodes));
    const uint32_t kind = live->controls++ % 4;
    if (node != SHK_NO_NODE && is_clear(live, node)) {
      uint32_t partner = kind == 0 ? best_partner(live, node) : any_partner(live, node);
      partner = kind == 2 ? (live->engine.level_count > 0 ? near_partner(live, node, i)
                                                          : best_partner(live, node))
                          : partner;
      if (partner != SHK_NO_NODE && is_clear(live, partner) &&
          crosses_nothing(live, node, partner)) {
        (void)shk_batch_add(live, node, partner);
      }
    }
  }
  (void)shk_batch_measure(live, SHK_PAIR_TEST_RECHECK, SHK_TAKEN_AS_CONTROL);
}

void shk_measure_controls(shk_live_t *live, uint32_t batches) {
  for (uint32_t i = 0; i < batches; i++) {
    measure_control_batch(live);
  }
}

static int by_priority(const void *left, const void *right) {
  const test_t *a = left;
  const test_t *b = right;
  if (a->priority != b->priority) {
    return a->priority < b->priority ? 1 : -1;
  }
  return (a->node[0] > b->node[0]) - (a->node[0] < b->node[0]);
}

/* Takes the first tests that fit. Returns how many pairs were measured. */
static size_t run_batch(plan_t *plan, run_t run, size_t width) {
  shk_live_t *live = plan->live;
  const bool needs_time = run == RUN_WITH_FULL_TIMEOUT;
  for (size_t i = 0; i < (needs_time ? 2 : 1) * plan->count && live->batch_count < width; i++) {
    test_t *test = &plan->tests[i % plan->count];
    const int pass = i >= plan->count && live->batch_count > 0;
    if ((test->run == run || (pass == 1 && test->run == RUN_TOGETHER)) &&
        shk_batch_add(live, test->node[0], test->node[1])) {
      test->node[1] = SHK_NO_NODE;
    }
  }
  return shk_batch_measure(live, needs_time ? SHK_PAIR_TEST_CONFIRM : SHK_PAIR_TEST_RECHECK,
                           run < RUN_TOGETHER ? SHK_TAKEN_ALONE : SHK_TAKEN_WATCHING);
}

/* Keeps the tests that there is time for in one turn, and returns how many of them run among few.
 * They are shuffled, since neighbours in the list may share a bad switch. */
static size_t select_tests(plan_t *plan) {
  qsort(plan->tests, plan->count, sizeof *plan->tests, by_priority);
  const size_t costs[RUN_WITH_FULL_TIMEOUT + 1] = {
      [RUN_ALONE] = pairs_alone(plan->live), [RUN_AMONG_FEW] = 1};
  size_t spent = 0;
  size_t kept = 0;
  size_t among_few = 0;
  double strongest = 0;
  for (size_t i = 0; i < plan->count; i++) {
    const test_t test = plan->tests[i];
    const bool is_urgent = test.priority >= URGENT / 2;
    strongest = is_urgent ? strongest : fmax(strongest, test.priority);
    /* In most turns, faint doubts leave the time to a strong one, which may explain them too. */
    const bool waits = plan->turn % 4 != 0 && strongest > SHK_GAIN_ALONE &&
                       test.priority < strongest / 4 && test.run < RUN_TOGETHER;
    const bool is_late =
        !plan->during_survey && shk_live_now_ns(plan->live) > plan->live->deadline_ns;
    if (is_urgent || (!waits && (!is_late || test.run >= RUN_TOGETHER) &&
                      spent + costs[test.run] <= BATCHES_FOR_WEAK_DOUBTS * costs[RUN_ALONE])) {
      spent += is_urgent ? 0 : costs[test.run];
      among_few += test.run == RUN_AMONG_FEW ? 1 : 0;
      const size_t place = shk_live_random(plan->live, (uint32_t)++kept);
      plan->tests[kept - 1] = plan->tests[place];
      plan->tests[place] = test;
    }
  }
  plan->count = kept;
  return among_few;
}

static void run_tests(plan_t *plan) {
  shk_live_t *live = plan->live;
  const size_t among_few = select_tests(plan);
  const size_t width = SHK_MIN(pairs_alone(live), (among_few + 3) / 4);
  /* Each of these may wait for a timeout. */
  if (run_batch(plan, RUN_WITH_FULL_TIMEOUT, SIZE_MAX) == 0) {
    (void)run_batch(plan, RUN_TOGETHER, SIZE_MAX);
  }
  uint32_t batches = 0;
  while (run_batch(plan, RUN_AMONG_FEW, width) > 0 || run_batch(plan, RUN_ALONE, 1) > 0) {
    /* After the first, the fourth, the eighth, the sixteenth and so on. */
    batches++;
    if ((batches & (batches - 1)) == 0 && batches != 2) {
      measure_control_batch(live);
    }
  }
}

typedef struct {
  uint32_t steady; /* nodes and groups */
  uint32_t groups;
  bool has_stray; /* a node that is on no known leaf */
} suspects_t;

static void mark_suspects(const shk_engine_t *engine, const shk_verdict_t *verdict,
                          suspects_t *suspects) {
  for (size_t i = 0; i < verdict->part_count; i++) {
    const shk_part_t *part = &verdict->parts[i];
    const bool is_group = part->scope == SHK_BLAME_GROUP;
    const bool is_weak = part->scope == SHK_BLAME_LINK
                             ? part->retests == 0
                             : part->surplus < -SHK_GAIN_ALONE && !part->is_steady;
    if (part->is_dropped || part->is_from_counters || is_weak || part->has_leaf ||
        (is_group && !shk_level(engine, verdict, part->other)->is_inferred)) {
      continue;
    }
    uint32_t count = 0;
    const uint32_t *nodes = shk_part_nodes(engine, verdict, part, &count);
    for (uint32_t k = 0; k < count; k += 1 + (count / MEMBERS_TO_PAIR)) {
      engine->marks[nodes[k]] = 1;
    }
    engine->marks[part->scope == SHK_BLAME_LINK ? part->other : nodes[0]] = 1;
    suspects->steady += part->is_steady && part->scope != SHK_BLAME_LINK ? 1 : 0;
    suspects->groups += is_group && part->is_steady ? 1 : 0;
    suspects->has_stray = suspects->has_stray || part->scope == SHK_BLAME_NODE;
  }
}

/* Nodes behind a bad switch look like bad nodes, or like several switches, until they are paired
 * with each other. That goes on until it has stopped joining them. Returns whether the verdicts
 * were drawn too early or too late for it. */
static bool pair_suspects(shk_live_t *live, shk_verdict_t *verdict, pairing_t *pairing) {
  shk_engine_t *engine = &live->engine;
  suspects_t suspects = {0};
  mark_suspects(engine, verdict, &suspects);
  uint32_t count = 0;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    live->nodes[count] = node;
    count += engine->marks[node] != 0 && !engine->nodes[node].is_very_slow ? 1 : 0;
    engine->marks[node] = 0;
  }
  pairing->calm_batches = suspects.steady < pairing->steady_suspects ? 0 : pairing->calm_batches;
  pairing->steady_suspects = suspects.steady;
  const bool is_wanted = count >= 2 && (suspects.has_stray || suspects.groups >= 2);
  const uint32_t needed =
      is_wanted ? SHK_MIN(count == 2 ? 1 : count,
                          suspects.groups > 0 && verdict->metric != SHK_METRIC_FAILURE ? 8U : 4U)
                : 0;
  const bool was_paired = verdict->suspects_were_paired;
  verdict->suspects_were_paired = pairing->calm_batches >= needed;
  const uint32_t batches = verdict->suspects_were_paired
                               ? is_wanted && pairing->has_open_stray
                               : SHK_MIN(needed, verdict->metric == SHK_METRIC_FAILURE ? 1U : 4U);
  for (uint32_t i = 0; i < batches; i++) {
    shk_live_shuffle(live, live->nodes, count);
    for (uint32_t k = 0; k + 1 < count; k += 2) {
      if (verdict->metric <= SHK_METRIC_LOSS ||
          !shk_pair_is_broken(live, live->nodes[k], live->nodes[k + 1])) {
        (void)shk_batch_add(live, live->nodes[k], live->nodes[k + 1]);
      }
    }
    (void)shk_batch_measure(live, SHK_PAIR_TEST_RECHECK, SHK_TAKEN_WATCHING);
    pairing->calm_batches++;
  }
  pairing->has_open_stray = false;
  return was_paired != verdict->suspects_were_paired && suspects.has_stray;
}

/* To name all the nodes under a bad switch, more pairs must be tried. Returns whether any were. */
static bool seek_leaves(shk_live_t *live) {
  const shk_engine_t *engine = &live->engine;
  const shk_partition_t *leaves = &engine->levels[0];
  uint32_t strays = 0;
  for (uint32_t group = 0; engine->level_count > 0 && group < leaves->count; group++) {
    strays += shk_group_size(leaves, group) <= 2 ? shk_group_size(leaves, group) : 0;
  }
  if (!leaves->is_inferred || 16 * strays <= engine->node_count || engine->node_count <= 32) {
    return false;
  }
  for (uint32_t node = 0; node < engine->node_count; node++) {
    live->nodes[node] = node;
  }
  for (int round = 0; round < 8; round++) {
    shk_live_shuffle(live, live->nodes, engine->node_count);
    shk_batch_add_in_turn(live, live->nodes, engine->node_count);
    (void)shk_batch_measure(live, SHK_PAIR_TEST_RECHECK, SHK_TAKEN_IN_SURVEY);
  }
  return true;
}

static void plan_turn(plan_t *plan) {
  shk_live_t *live = plan->live;
  shk_engine_t *engine = &live->engine;
  plan->count = 0;
  plan->wants_leaves = false;
  if (engine->criteria->switches == NULL) {
    shk_partition_by_distance(engine, SHK_METRIC_LATENCY);
  }
  for (int metric = 0; metric <= (plan->during_survey ? SHK_METRIC_LOSS : SHK_METRIC_CORRUPTION);
       metric++) {
    shk_verdict_t *verdict = &engine->verdicts[metric];
    shk_live_explain(live, verdict);
    plan_parts(plan, verdict);
    if (!shk_metric_is_certain(verdict->metric) && live->has_seen[metric] && !plan->during_survey) {
      plan_slow_pairs(plan, verdict);
    }
  }
  if (!plan->during_survey) {
    live->explained_batches = live->measured_batches;
    plan_unseen(plan, &engine->verdicts[SHK_METRIC_BANDWIDTH]);
  }
}

void shk_follow_up(shk_live_t *live, bool during_survey) {
  shk_engine_t *engine = &live->engine;
  plan_t plan = {.live = live, .during_survey = during_survey};
  for (; !engine->is_stopped && !engine->out_of_memory; plan.turn++) {
    if (during_survey ? plan.turn == TURNS_DURING_THE_SURVEY
                      : plan.turn >= FEWEST_TURNS && shk_live_now_ns(live) > live->deadline_ns) {
      break;
    }
    plan_turn(&plan);
    const uint32_t batch_before = live->measured_batches;
    bool is_stale = false;
    for (int metric = 0; metric < SHK_METRIC_COUNT && (!during_survey || plan.count > 0);
         metric++) {
      is_stale = pair_suspects(live, &engine->verdicts[metric], &plan.pairings[metric]) || is_stale;
    }
    if (plan.count > 0) {
      run_tests(&plan);
    }
    const bool sought = plan.wants_leaves && !during_survey && seek_leaves(live);
    if (!sought && !is_stale && live->measured_batches == batch_before) {
      break;
    }
  }
  free(plan.tests);
}
