/* How much likelier a part's readings are if it is bad than if it is healthy, and whether that
 * proves it. Gains are natural logarithms of such ratios. */
#include <math.h>
#include <string.h>

#include "core/analysis/locate/engine.h"
#include "core/analysis/thresholds.h"

enum { SENDING, RECEIVING, EITHER, MODES, FEWEST_TESTS_OF_A_RECEIVER = 4 };

/* What a run assumes before it has a background: so many bad readings among so many. */
static const struct {
  double bad;
  double readings;
} priors[SHK_METRIC_COUNT] = {[SHK_METRIC_FAILURE] = {0.02, 50},
                              [SHK_METRIC_LOSS] = {0.2, 8},
                              [SHK_METRIC_BANDWIDTH] = {0.1, 10},
                              [SHK_METRIC_LATENCY] = {0.1, 10},
                              [SHK_METRIC_CORRUPTION] = {0.02, 50}};

/* A crowd can only add bad readings, so a clean survey stands in for this many controls. */
#define CONTROLS_IN_A_CLEAN_SURVEY 48.0
#define ROUND_TRIPS_IN_A_RETEST 6 /* times those of the survey */

/* A steady fault spoils a reading with this chance, and may show no fewer bad ones than that. */
#define STEADY_CHANCE 0.98
#define LEAST_STEADY_SHARE 0.85

/* The shares of the time or of its paths for which a part may be bad. The smallest are too much
 * like noise to count for a speed, and least of all for a node's. */
static const double shares[] = {0.9, 0.7, 0.45, 0.25, 0.12, 0.04, 0.01};

/* The readings across a part, in one direction or in either. */
typedef struct {
  shk_counts_t own[SHK_CONDITION_COUNT]; /* that no other part explains */
  double covered_gain; /* of a steady fault, on those that another part explains at times */
  shk_counts_t all;
  shk_counts_t near;
  /* The most bad readings, and deep ones, that involve the same partner or member. */
  double with_one_node[2];
  double bad_with_full_timeout;
  uint32_t spells; /* runs of bad readings with good ones between */
  uint32_t latest_run;
} tally_t;

typedef struct {
  shk_engine_t *engine;
  const shk_verdict_t *verdict;
  shk_part_t *part;
  tally_t tallies[MODES];
  shk_counts_t in_background[SHK_CONDITION_COUNT]; /* the part's share of the background */
  shk_counts_t inside;                             /* between the members of a group */
} weighing_t;

static bool is_bad(int grade) {
  return grade >= SHK_GRADE_LOW;
}

static void add_reading(tally_t *tally, const shk_observation_t *seen, int grade, double weight,
                        bool is_near) {
  tally->own[shk_condition_of(seen)].of[grade] += weight;
  tally->all.of[grade] += weight;
  tally->near.of[grade] += is_near ? weight : 0;
  tally->bad_with_full_timeout += is_bad(grade) && seen->had_full_timeout ? 1 : 0;
  if (grade == SHK_GRADE_GOOD) {
    tally->latest_run = 0;
  } else if (grade >= SHK_GRADE_DEEP || (is_bad(grade) && seen->taken >= SHK_TAKEN_ALONE)) {
    tally->spells += tally->latest_run++ == 0 ? 1 : 0;
  }
}

/* Another part's explanation stands, unless that part is only sometimes bad and this one always. */
static bool is_explained(const weighing_t *weighing, tally_t *tally, const shk_part_t *cover,
                         int grade) {
  const shk_blame_scope_t scope = weighing->part->scope;
  if (cover == NULL) {
    return false;
  }
  /* A switch may explain bad links and paths to nodes, and a node bad links. And what is only
   * suspected of being bad at times takes no reading from a part of another kind. */
  const bool is_smaller =
      cover->scope == SHK_BLAME_LINK || (cover->is_far_only && scope == SHK_BLAME_GROUP);
  if (cover->scope != scope &&
      (is_smaller || !(cover->is_steady || cover->is_proven || (scope == SHK_BLAME_GROUP)))) {
    return false;
  }
  const bool is_group = cover->scope == SHK_BLAME_GROUP;
  if (!cover->is_steady && !(is_group && scope == SHK_BLAME_LINK) && grade != SHK_GRADE_FAIR) {
    const double share = fmin(cover->share, LEAST_STEADY_SHARE);
    tally->covered_gain +=
        is_bad(grade) ? log(STEADY_CHANCE / share) / 2 : log((1 - STEADY_CHANCE) / (1 - share));
  }
  return true;
}

static void take_observation(weighing_t *weighing, uint32_t node, const shk_observation_t *seen,
                             double weight, double bad[MODES][2]) {
  const shk_part_t *part = weighing->part;
  const bool is_near = weighing->part->has_leaf ? seen->near : seen->partner == part->other;
  bool has_either = false;
  for (int side = 0; side < 2; side++) {
    if (seen->grade[side] == SHK_GRADE_NONE) {
      continue;
    }
    weighing->in_background[shk_condition_of(seen)].of[seen->grade[side]] +=
        seen->in_background >> side & 1U;
    const bool is_path =
        part->scope == SHK_BLAME_NODE && (seen->one_path_is_good >> side & 1U) != 0;
    const int grade = is_path ? SHK_GRADE_GOOD : seen->grade[side];
    const shk_part_t *cover =
        shk_verdict_cover(weighing->engine, weighing->verdict, node, seen->partner, side);
    for (int mode = side; mode < MODES; mode += EITHER - side) {
      tally_t *tally = &weighing->tallies[mode];
      if ((mode != EITHER || !has_either) && !is_explained(weighing, tally, cover, grade)) {
        add_reading(tally, seen, grade, weight, is_near);
        bad[mode][0] += is_bad(grade) ? weight : 0;
        bad[mode][1] += grade >= SHK_GRADE_DEEP ? weight : 0;
      }
    }
    has_either = part->scope != SHK_BLAME_GROUP; /* each direction takes a path of its own */
  }
}

static uint32_t *mark_of(const weighing_t *weighing, const shk_observation_t *seen) {
  const bool is_apart = weighing->part->scope == SHK_BLAME_GROUP &&
                        seen->taken >= SHK_TAKEN_ALONE &&
                        !shk_metric_is_certain(weighing->verdict->metric);
  return &weighing->engine->marks[(2 * seen->partner) + is_apart];
}

/* Repeats of one pair may all cross one bad path, and then count as one reading. Only a live run
 * shows a node to be more than that: it is bad with all, or it comes and goes with this partner. */
static double weight_of(const weighing_t *weighing, uint32_t node, const shk_observation_t *seen) {
  const shk_side_t *sides = &weighing->verdict->sides[2 * (size_t)node];
  const uint32_t mark = *mark_of(weighing, seen);
  const bool is_mostly_bad = sides[0].bad > 3 * sides[0].good || sides[1].bad > 3 * sides[1].good;
  const bool counts_each = weighing->part->scope == SHK_BLAME_NODE && weighing->engine->is_live &&
                           (is_mostly_bad || mark % 2 == 1);
  return counts_each || weighing->part->scope == SHK_BLAME_LINK ? 1 : 1.0 / (mark >> 1U);
}

static bool is_across(const weighing_t *weighing, uint32_t node, const shk_observation_t *seen) {
  const shk_node_t *nodes = weighing->engine->nodes;
  const bool limits = weighing->verdict->metric == SHK_METRIC_BANDWIDTH &&
                      weighing->part->scope == SHK_BLAME_NODE &&
                      nodes[seen->partner].class < nodes[node].class;
  return (seen->grade[0] != SHK_GRADE_NONE || seen->grade[1] != SHK_GRADE_NONE) && !limits &&
         shk_part_is_crossed(weighing->engine, weighing->verdict, weighing->part, node,
                             seen->partner);
}

static void tally_node(weighing_t *weighing, uint32_t node) {
  const shk_engine_t *engine = weighing->engine;
  const shk_observations_t *list = &engine->lists[node];
  const shk_observation_t *end = list->items + list->count;
  const shk_blame_scope_t scope = weighing->part->scope;
  /* A mark is twice the count of the pair's readings, plus one if any was good both ways. */
  for (const shk_observation_t *seen = list->items; seen < end; seen++) {
    if (is_across(weighing, node, seen)) {
      uint32_t *mark = mark_of(weighing, seen);
      *mark = (*mark + 2) | (SHK_MAX(seen->grade[0], seen->grade[1]) == SHK_GRADE_GOOD ? 1U : 0U);
    }
  }
  double bad[MODES][2] = {{0}};
  for (const shk_observation_t *seen = list->items; seen < end; seen++) {
    if (is_across(weighing, node, seen)) {
      double more[MODES][2] = {{0}};
      take_observation(weighing, node, seen, weight_of(weighing, node, seen), more);
      for (int deep = 0; deep < 2 && more[SENDING][0] + more[RECEIVING][0] > 0; deep++) {
        float *with_partner = &engine->scratch[(2 * seen->partner) + deep];
        *with_partner += (float)fmax(more[SENDING][deep], more[RECEIVING][deep]);
        for (int mode = 0; mode < MODES; mode++) {
          double *most = &weighing->tallies[mode].with_one_node[deep];
          bad[mode][deep] += more[mode][deep];
          const double both_ways = scope == SHK_BLAME_GROUP && mode == EITHER ? 2 : 1;
          *most = more[mode][deep] == 0
                      ? *most
                      : fmax(*most, fmax(both_ways * *with_partner,
                                         scope == SHK_BLAME_GROUP ? bad[mode][deep] : 0));
        }
      }
    } else if (scope == SHK_BLAME_GROUP &&
               shk_level(engine, weighing->verdict, weighing->part->other)
                       ->group_of[seen->partner] == weighing->part->id &&
               shk_verdict_node(weighing->verdict, node) == NULL &&
               shk_verdict_node(weighing->verdict, seen->partner) == NULL) {
      weighing->inside.of[seen->grade[0]] +=
          1.0 / (3 - shk_metric_sides(weighing->verdict->metric));
    }
  }
  for (const shk_observation_t *seen = list->items; seen < end; seen++) {
    *mark_of(weighing, seen) = 0;
  }
}

/* Finds whom a node is nearest to: the others on its leaf, or else the partner that it was most
 * often fast with. Errors may come by chance on any path, so there the shortest latency decides. */
static void find_neighbours(weighing_t *weighing) {
  const shk_engine_t *engine = weighing->engine;
  shk_part_t *part = weighing->part;
  const shk_partition_t *leaves = &engine->levels[0];
  if (engine->level_count > 0) {
    const uint32_t leaf = leaves->group_of[part->id];
    for (uint32_t i = leaves->first[leaf]; i < leaves->first[leaf + 1]; i++) {
      weighing->part->has_leaf =
          weighing->part->has_leaf ||
          (leaves->members[i] != part->id && engine->nodes[leaves->members[i]].is_sound);
    }
  }
  const shk_observations_t *list = &engine->lists[part->id];
  const bool by_latency = !shk_metric_is_speed(weighing->verdict->metric);
  float *scores = engine->scratch;
  for (size_t i = 0; i < list->count; i++) {
    scores[list->items[i].partner] = 0;
  }
  part->other = SHK_NO_NODE;
  for (const shk_observation_t *seen = list->items;
       seen < list->items + list->count && !part->has_leaf && engine->is_live; seen++) {
    float *score = &scores[seen->partner];
    if (SHK_MAX(seen->grade[0], seen->grade[1]) == SHK_GRADE_GOOD && seen->latency_ns > 0 &&
        engine->nodes[seen->partner].class >= engine->nodes[part->id].class) {
      *score =
          by_latency ? fmaxf(*score, 1 / seen->latency_ns) : *score + 1 + (1 / seen->latency_ns);
      part->other =
          part->other == SHK_NO_NODE || *score > scores[part->other] ? seen->partner : part->other;
    }
  }
}

static void tally_part(weighing_t *weighing) {
  const shk_engine_t *engine = weighing->engine;
  uint32_t count = 0;
  const uint32_t *nodes = shk_part_nodes(engine, weighing->verdict, weighing->part, &count);
  if (weighing->part->scope == SHK_BLAME_NODE) {
    find_neighbours(weighing);
  }
  for (int pass = 0; pass < 2; pass++) {
    for (uint32_t i = 0; i < count; i++) {
      const shk_observations_t *list = &engine->lists[nodes[i]];
      for (size_t k = 0; pass == 0 && k < list->count; k++) {
        memset(&engine->scratch[2 * (size_t)list->items[k].partner], 0, 2 * sizeof(float));
      }
      if (pass == 1) {
        tally_node(weighing, nodes[i]);
      }
    }
  }
}

/* A beta distribution of the chance that a healthy reading is bad. */
typedef struct {
  double bad;
  double good;
} chance_t;

/* The part's own readings are left out, or a large fault would pass for noise. */
static chance_t seen_elsewhere(const weighing_t *weighing, int condition, shk_grade_t grade) {
  const shk_counts_t *all = &weighing->verdict->background[condition];
  const shk_counts_t *own = &weighing->in_background[condition];
  const double bad = fmax(shk_counts_from(all, grade) - shk_counts_from(own, grade), 0);
  const double count = shk_counts_from(all, SHK_GRADE_GOOD) - shk_counts_from(own, SHK_GRADE_GOOD);
  return (chance_t){bad, fmax(count - bad, 0)};
}

static chance_t chance_of(const weighing_t *weighing, int condition, shk_grade_t grade) {
  const shk_verdict_t *verdict = weighing->verdict;
  const double readings = priors[verdict->metric].readings;
  chance_t chance = seen_elsewhere(weighing, condition, grade);
  chance.bad += priors[verdict->metric].bad;
  chance.bad += grade == SHK_GRADE_LOW ? readings * verdict->chance_of_low : 0;
  chance.good += readings;
  /* Saved latencies are graded by their distance, and are alike in their noise. */
  if (!weighing->engine->is_live && verdict->metric == SHK_METRIC_LATENCY) {
    const chance_t other = seen_elsewhere(weighing, 1 - condition, grade);
    return (chance_t){chance.bad + other.bad, chance.good + other.good};
  }
  for (int crowd = 0; crowd < 2 * SHK_TAKEN_ALONE && shk_condition_is_alone(condition); crowd++) {
    const chance_t survey = seen_elsewhere(weighing, crowd, SHK_GRADE_LOW);
    const double count = survey.bad + survey.good;
    const bool is_clean = survey.bad <= SHK_SHARE_SLOWED_BY_A_CROWD * count;
    /* Pairs on one leaf show nothing of other people's traffic, but that is never severe. */
    const bool is_alike = crowd == 0 || condition % 2 == 1 || grade == SHK_GRADE_SEVERE;
    if (is_alike && count > 0 && (is_clean || verdict->metric == SHK_METRIC_LOSS)) {
      const double most = is_clean ? CONTROLS_IN_A_CLEAN_SURVEY : readings;
      const double weight = fmin(count, (is_clean && grade == SHK_GRADE_SEVERE ? 3 : 1) * most);
      double share = seen_elsewhere(weighing, crowd, grade).bad / count;
      /* Retests make several times the round trips, and so meet as many more lost packets. */
      share =
          verdict->metric == SHK_METRIC_LOSS ? 1 - pow(1 - share, ROUND_TRIPS_IN_A_RETEST) : share;
      const bool is_enough = count >= most || crowd == 0;
      chance = (chance_t){chance.bad + (weight * share), chance.good + (weight * (1 - share))};
      if (is_enough) {
        break;
      }
    }
  }
  return chance;
}

/* The log of the chance of just these readings of a healthy part. As its uncertainty about the
 * background is counted in, a few controls can never prove much. */
static double log_chance(chance_t chance, double bad, double good) {
  const double total = chance.bad + chance.good;
  int sign = 0;
  return lgamma_r(chance.bad + bad, &sign) - lgamma_r(chance.bad, &sign) +
         lgamma_r(chance.good + good, &sign) - lgamma_r(chance.good, &sign) -
         lgamma_r(total + bad + good, &sign) + lgamma_r(total, &sign);
}

/* One account of the readings: that the part is this bad, always or at times. */
typedef struct {
  bool is_steady;
  shk_grade_t grade;
  int mode;
  double gain;
  double sure_gain; /* from the readings that no crowd can have spoilt */
} account_t;

static bool is_sure(const weighing_t *weighing, const account_t *account, int condition,
                    chance_t chance) {
  if (shk_metric_is_certain(weighing->verdict->metric)) {
    return true;
  }
  if (weighing->engine->is_live) {
    return shk_condition_is_alone(condition);
  }
  const double share = chance.bad / (chance.bad + chance.good);
  return share <= (account->is_steady ? 2 : 1) * SHK_SHARE_SLOWED_BY_A_CROWD ||
         (account->is_steady && weighing->part->scope == SHK_BLAME_GROUP);
}

static double log_of_mean(const double *logs, size_t count) {
  double most = logs[0];
  for (size_t i = 1; i < count; i++) {
    most = fmax(most, logs[i]);
  }
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += exp(logs[i] - most);
  }
  return most + log(sum / (double)count);
}

static void weigh_account(const weighing_t *weighing, account_t *account) {
  const tally_t *tally = &weighing->tallies[account->mode];
  const bool is_slow_node =
      weighing->part->scope == SHK_BLAME_NODE && shk_metric_is_speed(weighing->verdict->metric);
  size_t count = SHK_COUNT_OF(shares) -
                 (shk_metric_is_speed(weighing->verdict->metric) ? 1 + is_slow_node : 0);
  count = account->is_steady ? 1 : count;
  double gains[2][SHK_COUNT_OF(shares)] = {{account->is_steady ? tally->covered_gain : 0}};
  for (int condition = 0; condition < SHK_CONDITION_COUNT; condition++) {
    const shk_counts_t *counts = &tally->own[condition];
    const double bad = shk_counts_from(counts, account->grade);
    const double good = account->is_steady ? counts->of[SHK_GRADE_GOOD]
                                           : shk_counts_from(counts, SHK_GRADE_GOOD) - bad;
    if (bad + good == 0) {
      continue;
    }
    const chance_t chance = chance_of(weighing, condition, account->grade);
    const double if_healthy = log_chance(chance, bad, good);
    const double spared = chance.good / (chance.bad + chance.good);
    for (size_t i = 0; i < count; i++) {
      const double good_chance = spared * (1 - (account->is_steady ? STEADY_CHANCE : shares[i]));
      const double gain = (bad * log1p(-good_chance)) + (good * log(good_chance)) - if_healthy;
      gains[0][i] += gain;
      gains[1][i] += is_sure(weighing, account, condition, chance) ? gain : 0;
    }
  }
  account->gain = log_of_mean(gains[0], count);
  account->sure_gain = log_of_mean(gains[1], count);
}

static bool looks_steady(const shk_counts_t *counts, shk_grade_t grade) {
  const double bad = shk_counts_from(counts, grade);
  return 2 * bad > shk_counts_from(counts, SHK_GRADE_GOOD) &&
         bad >= LEAST_STEADY_SHARE * (bad + counts->of[SHK_GRADE_GOOD]);
}

static account_t best_account(const weighing_t *weighing) {
  /* Somebody else's traffic can halve the speed of any path through a switch. */
  const bool is_group =
      weighing->part->scope == SHK_BLAME_GROUP && weighing->verdict->metric == SHK_METRIC_BANDWIDTH;
  const account_t accounts[] = {{.is_steady = true, .grade = SHK_GRADE_LOW},
                                {.is_steady = true, .grade = SHK_GRADE_DEEP},
                                {.is_steady = true, .grade = SHK_GRADE_SEVERE},
                                {.grade = SHK_GRADE_SEVERE},
                                {.grade = is_group ? SHK_GRADE_SEVERE : SHK_GRADE_DEEP}};
  const bool may_come_and_go =
      weighing->part->scope != SHK_BLAME_LINK || weighing->engine->node_count == 2;
  account_t best = {.gain = -INFINITY};
  const int modes = shk_metric_sides(weighing->verdict->metric) == 1 ? 1 : MODES;
  for (int mode = 0; mode < modes; mode++) {
    const shk_counts_t *all = &weighing->tallies[mode].all;
    for (size_t i = 0; i < SHK_COUNT_OF(accounts); i++) {
      account_t account = accounts[i];
      account.mode = mode;
      /* Of the many pairs in saved data, noise takes some a little under the tolerance twice. */
      const bool is_faint = account.grade == SHK_GRADE_LOW &&
                            weighing->part->scope == SHK_BLAME_LINK && !weighing->engine->is_live &&
                            weighing->verdict->chance_of_low > SHK_CHANCE_OF_SLOW;
      if (shk_counts_from(all, account.grade) > 0 && !is_faint &&
          (account.is_steady ? looks_steady(all, account.grade) : may_come_and_go)) {
        weigh_account(weighing, &account);
        /* What a crowd suggested is given up once it fails to show alone. */
        const bool is_refuted =
            account.sure_gain < -SHK_GAIN_TO_TELL_APART - (fmin(account.gain, 12) / 3);
        best = account.gain > best.gain && !is_refuted ? account : best;
      }
    }
  }
  return best;
}

static double share_of(const shk_counts_t *counts, shk_grade_t grade) {
  return shk_counts_from(counts, grade) / fmax(shk_counts_from(counts, SHK_GRADE_GOOD), 1e-9);
}

/* The sides that are about as bad as the worse one. Wrong data may be seen at either end. */
static unsigned sides_of(const weighing_t *weighing, const account_t *account) {
  if (shk_metric_sides(weighing->verdict->metric) == 1) {
    return SHK_BOTH_SIDES;
  }
  double found[2];
  for (int side = 0; side < 2; side++) {
    const shk_counts_t *all = &weighing->tallies[side].all;
    found[side] =
        account->is_steady ? looks_steady(all, SHK_GRADE_LOW) : share_of(all, account->grade);
  }
  const double line = fmax(found[0], found[1]) / 3;
  return (found[0] >= line ? 1U : 0U) | (found[1] >= line ? 2U : 0U);
}

/* The log of how many parts of its kind there are to be wrong about. */
static double log_choices(const weighing_t *weighing) {
  const double nodes = weighing->engine->node_count;
  const shk_part_t *part = weighing->part;
  if (part->scope != SHK_BLAME_GROUP) {
    return log(part->scope == SHK_BLAME_NODE ? nodes : nodes * (nodes - 1) / 2);
  }
  const shk_partition_t *level = shk_level(weighing->engine, weighing->verdict, part->other);
  const double size = shk_group_size(level, part->id);
  /* Groups that were drawn from the grades themselves could have been any set of nodes. */
  return level->is_inferred && level->metric == weighing->verdict->metric
             ? (size * log(nodes / size)) + ((nodes - size) * log(nodes / (nodes - size)))
             : log(level->count);
}

/* Whether so many good readings could not have crossed a part with that share of bad ones. */
static bool rules_out(const shk_counts_t *counts, double share, double gain_needed) {
  const double good = counts->of[SHK_GRADE_GOOD];
  const double bad = shk_counts_from(counts, SHK_GRADE_LOW);
  const double gain = (-good * log1p(-fmin(share, STEADY_CHANCE))) +
                      (bad * log(SHK_SHARE_SLOWED_BY_A_CROWD / 8 / fmax(share, 1e-9)));
  return share > SHK_SHARE_SLOWED_BY_A_CROWD / 8 && good > 2 * bad && gain >= gain_needed;
}

/* A bad path spares a node's neighbours, and a bad node does not. Returns false if it is neither.
 */
static bool tell_node_from_path(const weighing_t *weighing, const account_t *account) {
  const shk_engine_t *engine = weighing->engine;
  shk_part_t *part = weighing->part;
  const tally_t *tally = &weighing->tallies[account->mode];
  shk_counts_t far = tally->all;
  for (int grade = 0; grade < SHK_GRADE_COUNT; grade++) {
    far.of[grade] -= tally->near.of[grade];
  }
  const double far_share = share_of(&far, account->grade);
  if (rules_out(&tally->near, far_share,
                engine->is_live ? SHK_GAIN_TO_PROVE : SHK_GAIN_TO_TELL_APART)) {
    part->is_far_only = true;
    return far_share > LEAST_STEADY_SHARE;
  }
  const double near_bad = shk_counts_from(&tally->near, account->grade);
  part->is_bad_nearby = near_bad > 0;
  const bool has_near = weighing->part->has_leaf || part->other != SHK_NO_NODE;
  const bool can_retest = engine->is_live && !engine->is_stopped &&
                          (weighing->verdict->was_proven[part->id] & shk_part_bit(part)) == 0;
  if (has_near &&
      near_bad < (part->is_steady ? 1 : 2 + shk_metric_is_speed(weighing->verdict->metric)) &&
      can_retest) {
    part->is_proven = false;
    part->is_tentative = near_bad == 0 && !part->is_steady;
  }
  /* Saved readings cannot be added to. A route that goes by the destination slows all that a node
   * receives from afar, and any bad path some of it. */
  if (!engine->is_live && !engine->criteria->is_confirmed && near_bad == 0) {
    const bool has_leaves = engine->level_count > 0 && engine->levels[0].count > 1;
    const bool may_be_route =
        part->sides == 2 && weighing->verdict->metric == SHK_METRIC_BANDWIDTH &&
        (!part->is_steady ||
         ((has_leaves || engine->lists[part->id].count < engine->node_count / 2) &&
          seen_elsewhere(weighing, 0, SHK_GRADE_DEEP).bad >= 2));
    part->is_far_only = may_be_route && part->is_steady;
    part->is_proven &= part->is_steady || !(may_be_route || (has_leaves && part->has_leaf));
  }
  /* An inferred leaf may be two real ones, with the bad path between them. */
  for (size_t i = 0;
       !part->is_steady && engine->criteria->switches == NULL && i < weighing->verdict->part_count;
       i++) {
    const shk_part_t *other = &weighing->verdict->parts[i];
    part->is_proven &= other->scope != SHK_BLAME_GROUP || other->is_dropped || other->is_steady ||
                       other->sure_gain < SHK_GAIN_ALONE;
  }
  /* Routes that go by the destination send all that a node receives down one link. */
  if (!part->has_leaf && can_retest) {
    part->is_proven =
        part->is_proven && weighing->verdict->suspects_were_paired &&
        (part->sides != 2 || engine->nodes[part->id].tests >= FEWEST_TESTS_OF_A_RECEIVER);
  }
  return true;
}

/* Nothing is slow for missing a reference that healthy pairs mostly miss too. */
static bool controls_are_good(const weighing_t *weighing) {
  const chance_t far = seen_elsewhere(weighing, 2 * SHK_TAKEN_ALONE, SHK_GRADE_LOW);
  const chance_t near = seen_elsewhere(weighing, (2 * SHK_TAKEN_ALONE) + 1, SHK_GRADE_LOW);
  return far.bad + near.bad <= far.good + near.good;
}

static bool is_proven(const weighing_t *weighing, const account_t *account) {
  const shk_engine_t *engine = weighing->engine;
  const shk_part_t *part = weighing->part;
  const tally_t *tally = &weighing->tallies[account->mode];
  const shk_metric_t metric = weighing->verdict->metric;
  /* A crowd says nothing of a path that is no slower than other traffic could make it. */
  const bool may_be_shared =
      metric == SHK_METRIC_BANDWIDTH && part->scope != SHK_BLAME_NODE && engine->node_count > 2 &&
      2 * tally->all.of[SHK_GRADE_SEVERE] < shk_counts_from(&tally->all, account->grade);
  const double alone = (may_be_shared ? 2 : 1) * SHK_GAIN_ALONE;
  /* A proof moves the background a little, and must not undo itself by that. */
  uint32_t count = 0;
  const uint32_t first = *shk_part_nodes(engine, weighing->verdict, part, &count);
  const double grace =
      (weighing->verdict->was_proven[first] & shk_part_bit(part)) != 0 ? SHK_GAIN_TO_TELL_APART : 0;
  if (part->surplus + grace < 0 ||
      account->sure_gain + grace < (engine->is_live ? alone : SHK_GAIN_SAVED)) {
    return false;
  }
  if (metric == SHK_METRIC_BANDWIDTH && engine->is_live && !controls_are_good(weighing)) {
    return false;
  }
  /* A link may only be too slow for a short timeout. */
  if (metric == SHK_METRIC_FAILURE && engine->is_live && !part->has_worked) {
    const bool *doubted = engine->criteria->doubted;
    return tally->bad_with_full_timeout > 0 ||
           (part->scope == SHK_BLAME_NODE && doubted != NULL && doubted[part->id]);
  }
  /* One spell of slowness is what any other work on a healthy node gives. */
  return !shk_metric_is_speed(metric) || !engine->is_live || !part->has_worked ||
         part->scope == SHK_BLAME_GROUP || tally->spells >= 2 ||
         tally->latest_run >= SHK_READINGS_IN_A_LASTING_SPELL;
}

static double gain_needed(const weighing_t *weighing, const account_t *account) {
  if (shk_metric_is_certain(weighing->verdict->metric)) {
    return weighing->engine->is_live ? SHK_GAIN_FOR_ERRORS : SHK_GAIN_SAVED - 1;
  }
  return weighing->engine->is_live || !account->is_steady ? SHK_GAIN_TO_PROVE : SHK_GAIN_SAVED;
}

/* Whether the node has mostly been well with others since it was first bad with the partner. */
static bool is_well_with_others(const shk_engine_t *engine, uint32_t node, uint32_t partner) {
  const shk_observations_t *list = &engine->lists[node];
  bool has_begun = false;
  uint32_t good = 0;
  uint32_t bad = 0;
  for (const shk_observation_t *seen = list->items; seen < list->items + list->count; seen++) {
    const int grade = SHK_MAX(seen->grade[0], seen->grade[1]);
    has_begun = has_begun || (seen->partner == partner && is_bad(grade));
    if (has_begun && seen->partner != partner && seen->taken >= SHK_TAKEN_WATCHING) {
      good += grade == SHK_GRADE_GOOD ? 1 : 0;
      bad += is_bad(grade) && (seen->taken >= SHK_TAKEN_ALONE || seen->failed) ? 1 : 0;
    }
  }
  return engine->nodes[node].link_tests >= 2 && good >= SHK_MAX(bad, 2U);
}

static bool is_suspect_node(const shk_verdict_t *verdict, uint32_t node) {
  const shk_part_t *part = shk_verdict_node(verdict, node);
  return part != NULL && !part->is_tentative && part->surplus > -SHK_GAIN_TO_TELL_APART;
}

bool shk_part_weigh(shk_engine_t *engine, const shk_verdict_t *verdict, shk_part_t *part) {
  *part = (shk_part_t){.scope = part->scope, .id = part->id, .other = part->other};
  weighing_t weighing = {.engine = engine, .verdict = verdict, .part = part};
  tally_part(&weighing);
  const account_t account = best_account(&weighing);
  const tally_t *tally = &weighing.tallies[account.mode];
  part->gain = part->surplus = account.gain;
  if (isinf(account.gain)) {
    return false;
  }
  part->is_steady = account.is_steady;
  part->sides = sides_of(&weighing, &account);
  part->share = share_of(&tally->all, account.is_steady ? SHK_GRADE_LOW : account.grade);
  part->has_worked = tally->all.of[SHK_GRADE_GOOD] > 0;
  part->spells = tally->spells;
  part->grade = account.grade;
  part->sure_gain = account.sure_gain;
  for (int near = 0; near < 2; near++) {
    part->retests += shk_counts_from(&tally->own[(2 * SHK_TAKEN_ALONE) + near], SHK_GRADE_GOOD);
  }
  const double choices = log_choices(&weighing);
  /* The readings alone were taken after the part was chosen, so the choice cannot flatter them. */
  const bool is_fresh = engine->is_live && !shk_metric_is_certain(verdict->metric);
  const double fresh_choices = is_fresh ? fmin(choices, 2 * log(engine->node_count)) : choices;
  part->surplus = fmax(account.gain - choices, account.sure_gain - fresh_choices) -
                  gain_needed(&weighing, &account);
  part->is_proven = is_proven(&weighing, &account);
  if (part->scope == SHK_BLAME_LINK) {
    /* An end that is bad at times looks like a bad link, until it is tried with others. */
    const bool ends_were_tried = is_well_with_others(engine, part->id, part->other) &&
                                 is_well_with_others(engine, part->other, part->id);
    const bool has_open_end =
        is_suspect_node(verdict, part->id) || is_suspect_node(verdict, part->other);
    part->is_proven = part->is_proven && !has_open_end &&
                      (ends_were_tried || !engine->is_live || engine->node_count == 2);
    return account.gain > 0;
  }
  /* What one node has a part in every time is that node's, or that pair's. */
  const int deep = account.grade >= SHK_GRADE_DEEP;
  const double bad = shk_counts_from(&tally->all, deep ? SHK_GRADE_DEEP : SHK_GRADE_LOW);
  const double with_others = bad - tally->with_one_node[deep];
  const bool is_spread = part->is_spread =
      with_others >= fmax(account.is_steady || !engine->is_live ? 0.9 : 1.9, fmin(bad / 6, 5));
  if (part->scope == SHK_BLAME_NODE) {
    part->is_proven = part->is_proven && is_spread;
    if (!is_spread && part->has_worked) {
      part->is_tentative = true;
      return engine->is_live && engine->node_count > 2 && account.gain > 1 &&
             (account.sure_gain < SHK_GAIN_TO_TELL_APART || !verdict->has_link[part->id]);
    }
    return (is_spread || engine->is_live) && tell_node_from_path(&weighing, &account) &&
           account.gain > 0 && engine->node_count > 2;
  }
  const shk_partition_t *level = shk_level(engine, verdict, part->other);
  part->is_proven =
      part->is_proven &&
      (!level->is_inferred || rules_out(&weighing.inside, part->share, SHK_GAIN_TO_TELL_APART));
  /* A few bad pairs may be as many bad links, if others can still be tried. */
  part->is_proven =
      part->is_proven && (!engine->is_live || bad > 2.5 * shk_metric_sides(verdict->metric));
  const bool is_untested = is_fresh && part->is_steady && !part->has_worked;
  return is_spread && (is_untested || part->is_proven ||
                       account.gain > (level == &verdict->groups ? choices : choices / 2));
}
