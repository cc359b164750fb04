/* Grades each reading against what like readings reach. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/confirm.h"
#include "core/analysis/locate/engine.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

enum {
  DISTANCES = SHK_MOST_LEVELS + 2, /* the last is for a node that is on no known leaf */
  MOST_SCORES = 1 << 15,
  FEW_SCORES = 1 << 10,
  FEWEST_CONTROLS = 3,
  FEWEST_FOR_A_QUANTILE = 16,
};

/* Scores under `low` are bad. */
typedef struct {
  float good;
  float low;
  float deep;
  float severe;
} lines_t;

typedef struct {
  shk_engine_t *engine;
  shk_verdict_t *verdict;
  bool by_distance;
  double noise;
  lines_t lines[SHK_MOST_CLASSES][DISTANCES];
  float crowd_share[SHK_CONDITION_COUNT]; /* of `low`, under which a crowded reading is deep */
  float *scores;                          /* room for MOST_SCORES */
  size_t stride;                          /* by which all the readings fit in that */
} grader_t;

/* Which readings a reference is for. */
typedef struct {
  int class;
  int distance; /* negative for any */
} kind_t;

static int class_of(const shk_engine_t *engine, uint32_t node, const shk_observation_t *seen) {
  return SHK_MIN(engine->nodes[node].class, engine->nodes[seen->partner].class);
}

static float score_of(const grader_t *grader, kind_t kind, uint32_t node,
                      const shk_observation_t *seen, int side) {
  const bool is_alike = seen->grade[side] != SHK_GRADE_NONE &&
                        class_of(grader->engine, node, seen) == kind.class &&
                        (kind.distance < 0 || (int)seen->distance == kind.distance);
  return is_alike ? shk_observation_score(seen, grader->verdict->metric, side) : 0;
}

/* An even sample of the scores of that kind that were taken in that way or a later one. */
static size_t gather(const grader_t *grader, kind_t kind, shk_taken_t from, float least) {
  size_t count = 0;
  const size_t stride = from == SHK_TAKEN_IN_SURVEY ? grader->stride : 1;
  for (uint32_t node = 0; node < grader->engine->node_count; node++) {
    const shk_observations_t *list = &grader->engine->lists[node];
    for (size_t i = node % stride; i < list->count && count < MOST_SCORES; i += stride) {
      const shk_observation_t *seen = &list->items[i];
      /* The watch prefers pairs on one leaf, whose latency is shorter than most. */
      const bool is_typical = seen->taken < SHK_TAKEN_WATCHING || seen->taken > SHK_TAKEN_AGAIN ||
                              kind.distance >= 0 || grader->verdict->metric != SHK_METRIC_LATENCY;
      grader->scores[count] =
          seen->taken >= from && is_typical ? score_of(grader, kind, node, seen, 0) : 0;
      count += grader->scores[count] > least ? 1 : 0;
    }
  }
  return count;
}

/* The best score that enough nodes reach. A median would follow a slow majority. */
static float reached_by_enough(const grader_t *grader, kind_t kind) {
  const shk_engine_t *engine = grader->engine;
  size_t sides = 0;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    const shk_observations_t *list = &engine->lists[node];
    float best[2] = {0};
    for (size_t i = 0; i < list->count; i++) {
      for (int side = 0; side < 2; side++) {
        const float score = score_of(grader, kind, node, &list->items[i], side);
        best[side] = SHK_MAX(best[side], score);
      }
    }
    for (int side = 0; side < 2; side++) {
      engine->scratch[sides] = best[side];
      sides += best[side] > 0 ? 1 : 0;
    }
  }
  /* A live run can make sure of one fast pair by measuring it again. */
  const double fewest = fmin(engine->is_live ? 4 : 6, (double)sides / 2);
  const double rank = fmax(fewest, SHK_SHARE_THAT_SETS_THE_REFERENCE * (double)sides);
  return sides == 0 ? 0 : shk_quantile(engine->scratch, sides, 1 - (rank / (double)sides));
}

static bool has_reached(const shk_observations_t *list, const shk_observation_t *control,
                        float least) {
  for (const shk_observation_t *seen = list->items; seen < control; seen++) {
    if (seen->partner == control->partner && SHK_MAX(seen->rate[0], seen->rate[1]) >= least &&
        SHK_MIN(seen->rate[0], seen->rate[1]) >= least / 2) {
      return true;
    }
  }
  return false;
}

/* The scores of the controls whose pair had reached `least` before. */
static size_t gather_repeats(const grader_t *grader, kind_t kind, float least) {
  size_t count = 0;
  for (uint32_t node = 0; node < grader->engine->node_count && grader->engine->is_live; node++) {
    const shk_observations_t *list = &grader->engine->lists[node];
    for (const shk_observation_t *seen = list->items;
         seen < list->items + list->count && count < MOST_SCORES; seen++) {
      if (seen->taken == SHK_TAKEN_AS_CONTROL && has_reached(list, seen, least)) {
        grader->scores[count] = score_of(grader, kind, node, seen, 0);
        count += grader->scores[count] > 0 ? 1 : 0;
      }
    }
  }
  return count;
}

/* Moves down from a high score to the middle of the cluster that it is in. */
static float settle(const grader_t *grader, kind_t kind, float level, double window) {
  size_t count = gather(grader, kind, SHK_TAKEN_IN_SURVEY, 0);
  for (float before = INFINITY; level < before;) {
    size_t inside = 0;
    for (size_t i = 0; i < count; i++) {
      const float score = grader->scores[i];
      if (score >= level * window && score * window <= level) {
        grader->scores[i] = grader->scores[inside];
        grader->scores[inside++] = score;
      }
    }
    before = level;
    level = inside == 0 ? level : fminf(level, shk_median(grader->scores, inside));
  }
  return level;
}

static double tolerance_of(const grader_t *grader, double reference) {
  const shk_engine_t *engine = grader->engine;
  if (grader->verdict->metric == SHK_METRIC_BANDWIDTH) {
    return engine->criteria->bandwidth_tolerance;
  }
  const double margin_ns = engine->criteria->latency_margin_ns;
  return engine->is_live ? shk_tolerance_with_margin(SHK_LATENCY_TOLERANCE_AT_ANY_DISTANCE,
                                                     margin_ns, 1e9 / reference)
                         : shk_tolerance_with_margin(SHK_LATENCY_TOLERANCE_AMONG_LIKE,
                                                     SHK_SHARE_OF_THE_MARGIN_AMONG_LIKE * margin_ns,
                                                     1e9 / reference);
}

double shk_tolerance_at_any_distance(const shk_engine_t *engine, const shk_verdict_t *verdict,
                                     bool has_peers) {
  const shk_criteria_t *criteria = engine->criteria;
  if (verdict->metric == SHK_METRIC_LATENCY) {
    return shk_tolerance_with_margin(SHK_LATENCY_TOLERANCE_AT_ANY_DISTANCE,
                                     criteria->latency_margin_ns, 1e9 / verdict->reference);
  }
  return fmin(has_peers ? SHK_TOLERANCE_ACROSS_SWITCHES : SHK_TOLERANCE_BETWEEN_TWO_SWITCHES,
              criteria->bandwidth_tolerance) /
         fmax(criteria->oversubscription, 1);
}

/* The standard deviation of healthy scores on a log scale, from those above the reference. */
static double scatter_above(const grader_t *grader, kind_t kind, float reference) {
  const size_t count = gather(grader, kind, SHK_TAKEN_IN_SURVEY, reference);
  return count < FEWEST_CONTROLS
             ? 0
             : log((double)shk_median(grader->scores, count) / reference) / SHK_MEDIAN_DEVIATION;
}

/* The standard deviation of one reading, from how little the two directions of most differ. */
static double noise_of_a_reading(const grader_t *grader) {
  size_t count = 0;
  for (uint32_t node = 0; node < grader->engine->node_count && grader->engine->is_live; node++) {
    const shk_observations_t *list = &grader->engine->lists[node];
    for (const shk_observation_t *seen = list->items;
         seen < list->items + list->count && count < FEW_SCORES; seen++) {
      if ((seen->near || seen->taken >= SHK_TAKEN_ALONE) && seen->partner > node &&
          seen->grade[0] != SHK_GRADE_NONE && seen->grade[1] != SHK_GRADE_NONE) {
        grader->scores[count++] = fabsf(logf(seen->rate[0] / seen->rate[1]));
      }
    }
  }
  return count < FEWEST_FOR_A_QUANTILE / 2 || grader->engine->node_count == 2
             ? 0
             : shk_quantile(grader->scores, count, 0.2) / SHK_FIFTH_OF_DIFFERENCES;
}

static float find_reference(const grader_t *grader, kind_t kind, double *scatter) {
  const shk_engine_t *engine = grader->engine;
  const double window = fmin(pow(engine->criteria->bandwidth_tolerance, SHK_SUSPECT_FROM),
                             exp(-SHK_SIGMAS * grader->noise));
  float reference = (float)engine->criteria->reference_rate;
  if (grader->verdict->metric == SHK_METRIC_LATENCY) {
    reference = shk_median(grader->scores, gather(grader, kind, SHK_TAKEN_IN_SURVEY, 0));
  } else if (reference == 0) {
    reference = settle(grader, kind, reached_by_enough(grader, kind), window);
    /* Where every crowd is slow, only the pairs that were measured alone show what nodes reach. */
    const size_t alone = gather(grader, kind, SHK_TAKEN_ALONE, (float)(reference / window));
    if (alone >= 4 && alone > engine->node_count / 64) {
      reference = shk_median(grader->scores, alone);
    }
    /* The survey's streams are short, and noise or a rate limiter's burst can flatter them. What
     * the best pairs reach again is what counts. */
    const size_t controls = gather_repeats(grader, kind, (float)(reference * window));
    if (controls > FEWEST_CONTROLS) {
      reference =
          fminf(reference, shk_quantile(grader->scores, controls, SHK_QUANTILE_OF_BETTER_PEERS));
    }
  }
  *scatter = reference > 0 ? fmax(scatter_above(grader, kind, reference), grader->noise) : 0;
  return reference;
}

static lines_t lines_for(const grader_t *grader, float reference, double scatter) {
  const shk_criteria_t *criteria = grader->engine->criteria;
  const shk_verdict_t *verdict = grader->verdict;
  const bool is_rate = verdict->metric == SHK_METRIC_BANDWIDTH;
  const double tolerance = tolerance_of(grader, reference);
  double floor = is_rate ? criteria->expected_rate : 0;
  floor =
      !is_rate && criteria->expected_latency_ns > 0 ? 1e9 / criteria->expected_latency_ns : floor;
  /* The user's floor counts against one part only while its peers are above it. */
  floor = verdict->meets_expectation && floor <= reference ? floor : 0;
  const double deep = reference * fmin(SHK_DEEP_SHARE_OF_THE_TOLERANCE * tolerance,
                                       exp(-SHK_SIGMAS_DEEP * scatter));
  return (lines_t){.good = (float)fmax(reference * pow(tolerance, SHK_GOOD_UP_TO), floor),
                   .low = (float)fmax(reference * tolerance, floor),
                   .deep = (float)deep,
                   .severe = (float)(is_rate ? fmin(deep, SHK_SHARED_PATH * reference) : deep)};
}

/* Crossings are compared with each other, but may all be too slow. Two switches have one path
 * between them, and nothing to compare it with. */
static void limit_crossings(const grader_t *grader, int distance, lines_t *lines) {
  const shk_engine_t *engine = grader->engine;
  const shk_verdict_t *verdict = grader->verdict;
  if (verdict->metric == SHK_METRIC_LATENCY || engine->levels[distance - 1].count == 2) {
    const shk_partition_t *level = &engine->levels[distance - 1];
    const uint32_t smaller =
        SHK_MIN(shk_group_size(level, 0), shk_group_size(level, level->count - 1));
    const double step = shk_tolerance_at_any_distance(engine, verdict,
                                                      !shk_group_is_a_half(engine, level, smaller));
    /* Inferred leaves may have two levels above them, and each adds its hops. */
    const int levels =
        verdict->metric != SHK_METRIC_LATENCY ? 1 : (level->is_inferred ? 2 : distance);
    const float least = (float)(verdict->reference / (1 + (levels * ((1 / step) - 1))));
    if (least > lines->low) {
      *lines = (lines_t){least, least, fmaxf(least / 2, lines->deep), lines->severe};
    }
  }
}

static void draw_lines(grader_t *grader, int class) {
  shk_verdict_t *verdict = grader->verdict;
  lines_t *lines = grader->lines[class];
  double scatter = 0;
  const float overall = find_reference(grader, (kind_t){class, -1}, &scatter);
  for (int distance = 0; distance < DISTANCES; distance++) {
    lines[distance] = overall > 0 ? lines_for(grader, overall, scatter) : (lines_t){0};
  }
  verdict->reference = verdict->far_reference = overall > 0 ? overall : verdict->reference;
  for (int distance = 0; grader->by_distance && distance <= (int)grader->engine->level_count;
       distance++) {
    double own_scatter = 0;
    const float reference = find_reference(grader, (kind_t){class, distance}, &own_scatter);
    if (reference > 0) {
      lines[distance] = lines_for(grader, reference, own_scatter);
      scatter = distance == 0 ? own_scatter : scatter;
      *(distance == 0 ? &verdict->reference : &verdict->far_reference) = reference;
    }
    if (reference > 0 && distance > 0) {
      limit_crossings(grader, distance, &lines[distance]);
      lines[DISTANCES - 1] =
          verdict->metric == SHK_METRIC_BANDWIDTH ? lines[distance] : lines[DISTANCES - 1];
    }
  }
  if (overall > 0) {
    const float least = verdict->metric == SHK_METRIC_BANDWIDTH ? lines[0].deep : 0;
    const size_t controls = gather(grader, (kind_t){class, -1}, SHK_TAKEN_AS_CONTROL, least);
    verdict->typical = controls >= 2 ? shk_median(grader->scores, controls) : overall;
    const double sigmas = log(verdict->reference / lines[0].low) / fmax(scatter, SHK_LEAST_SPREAD);
    verdict->chance_of_low = erfc(sigmas / M_SQRT2) / 2;
  }
}

static shk_grade_t grade_of_error(const shk_engine_t *engine, shk_metric_t metric,
                                  const shk_observation_t *seen, int side) {
  bool is_bad = (seen->corrupt >> side & 1U) != 0;
  bool is_good = seen->rate[side] > 0 || (seen->latency_ns > 0 && !seen->failed);
  if (metric == SHK_METRIC_LOSS) {
    is_bad = seen->stalled > 0;
    is_good = seen->latency_ns > 0;
  } else if (metric == SHK_METRIC_FAILURE) {
    /* A link that needs the whole timeout does not show that its earlier failures were faults. */
    const bool crawls =
        seen->had_full_timeout &&
        fminf(seen->rate[0], seen->rate[1]) * SHK_VERY_SLOW_TIMES < engine->usual_rate;
    is_bad = seen->failed && !seen->stalled;
    is_good = (is_good || seen->rate[1] > 0) && !crawls;
  }
  if (is_bad) {
    /* A busy host can stall one round trip. */
    return metric == SHK_METRIC_LOSS && seen->stalled == 1 ? SHK_GRADE_DEEP : SHK_GRADE_SEVERE;
  }
  return is_good ? SHK_GRADE_GOOD : SHK_GRADE_NONE;
}

static bool is_blamed_already(const grader_t *grader, uint32_t node, uint32_t partner) {
  const shk_verdict_t *own = grader->verdict;
  for (const shk_verdict_t *earlier = grader->engine->verdicts;
       earlier < own && own->metric != SHK_METRIC_CORRUPTION; earlier++) {
    if (earlier->part_count > 0 && earlier->metric != SHK_METRIC_CORRUPTION &&
        shk_verdict_blames(grader->engine, earlier, node, partner)) {
      return true;
    }
  }
  return false;
}

static unsigned distance_of(const shk_engine_t *engine, uint32_t node, uint32_t partner) {
  for (uint32_t number = 0; number < engine->level_count; number++) {
    const shk_partition_t *level = &engine->levels[number];
    const uint32_t own = level->group_of[node];
    const uint32_t across = level->group_of[partner];
    if (own == across) {
      return number;
    }
    if (level->is_inferred &&
        (shk_group_size(level, own) == 1 || shk_group_size(level, across) == 1)) {
      return DISTANCES - 1;
    }
  }
  return engine->level_count;
}

/* Grades the errors, and marks the speeds that count as good until the lines are drawn. */
static size_t prepare(const grader_t *grader) {
  const shk_engine_t *engine = grader->engine;
  const shk_metric_t metric = grader->verdict->metric;
  size_t total = 0;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    const shk_observations_t *list = &engine->lists[node];
    total += list->count;
    for (shk_observation_t *seen = list->items; seen < list->items + list->count; seen++) {
      seen->distance = distance_of(engine, node, seen->partner);
      seen->near = engine->level_count > 0 && seen->distance == 0;
      seen->grade[0] = seen->grade[1] = SHK_GRADE_NONE;
      seen->one_path_is_good = 0;
      const int sides =
          is_blamed_already(grader, node, seen->partner) ? 0 : shk_metric_sides(metric);
      for (int side = 0; side < sides; side++) {
        seen->grade[side] = shk_metric_is_speed(metric)
                                ? shk_observation_score(seen, metric, side) > 0
                                : (uint8_t)grade_of_error(engine, metric, seen, side);
      }
    }
  }
  return total;
}

static shk_grade_t grade_of_speed(const grader_t *grader, const lines_t *lines,
                                  shk_observation_t *seen, int side) {
  const float score = shk_observation_score(seen, grader->verdict->metric, side);
  if (score >= lines->low) {
    return score >= lines->good ? SHK_GRADE_GOOD : SHK_GRADE_FAIR;
  }
  const float crowd_share = grader->crowd_share[shk_condition_of(seen)];
  const bool is_severe = crowd_share > 0
                             ? score < crowd_share * lines->low
                             : score * (float)seen->slowest_path[side] < 100 * lines->severe;
  /* Both nodes are well if one path between them is. The others are shared, or bad. */
  const bool has_good_path =
      !seen->near && score * (float)seen->fastest_path[side] >= 100 * lines->good;
  seen->one_path_is_good |= has_good_path ? 1U << side : 0;
  if (is_severe && score < lines->deep) {
    return SHK_GRADE_SEVERE;
  }
  if (has_good_path) {
    return SHK_GRADE_GOOD;
  }
  return score < lines->deep && crowd_share == 0 ? SHK_GRADE_DEEP : SHK_GRADE_LOW;
}

static const lines_t *lines_of(const grader_t *grader, uint32_t node,
                               const shk_observation_t *seen) {
  return &grader->lines[class_of(grader->engine, node, seen)][seen->distance];
}

static void count_sides(const grader_t *grader, uint32_t node) {
  const shk_engine_t *engine = grader->engine;
  const shk_observations_t *list = &engine->lists[node];
  shk_side_t *sides = &grader->verdict->sides[2 * (size_t)node];
  const shk_metric_t metric = grader->verdict->metric;
  sides[0] = sides[1] = (shk_side_t){0};
  for (shk_observation_t *seen = list->items; seen < list->items + list->count; seen++) {
    /* A partner of a slower class cannot show what this node can do. */
    const bool counts = metric != SHK_METRIC_BANDWIDTH ||
                        engine->nodes[seen->partner].class >= engine->nodes[node].class;
    for (int side = 0; side < 2; side++) {
      if (seen->grade[side] != SHK_GRADE_NONE && shk_metric_is_speed(metric)) {
        seen->grade[side] =
            (uint8_t)grade_of_speed(grader, lines_of(grader, node, seen), seen, side);
      }
      const int grade = counts ? seen->grade[side] : SHK_GRADE_NONE;
      sides[side].good += grade == SHK_GRADE_GOOD ? 1 : 0;
      sides[side].bad += grade >= SHK_GRADE_LOW ? 1 : 0;
      sides[side].deep += grade >= SHK_GRADE_DEEP ? 1 : 0;
      sides[side].near_bad += grade >= SHK_GRADE_LOW && seen->near ? 1 : 0;
    }
  }
  sides[1] = shk_metric_sides(metric) == 1 ? sides[0] : sides[1];
}

/* The background shows how often healthy parts look bad. It is the readings between nodes that have
 * been seen to work, but for those that were taken because something was suspected. */
static void count_background(const grader_t *grader) {
  const shk_engine_t *engine = grader->engine;
  shk_verdict_t *verdict = grader->verdict;
  memset(verdict->background, 0, sizeof verdict->background);
  for (uint32_t node = 0; node < engine->node_count; node++) {
    const shk_observations_t *list = &engine->lists[node];
    for (shk_observation_t *seen = list->items; seen < list->items + list->count; seen++) {
      seen->in_background = 0;
      for (int side = 0; side < 2 && seen->taken != SHK_TAKEN_ALONE; side++) {
        const bool have_worked = verdict->sides[(2 * node) + side].good > 0 &&
                                 verdict->sides[(2 * seen->partner) + 1 - side].good > 0;
        /* A control for speed may have been chosen before the reference was known. */
        const bool is_control =
            seen->taken == SHK_TAKEN_AS_CONTROL && verdict->metric != SHK_METRIC_BANDWIDTH;
        if (seen->grade[side] == SHK_GRADE_NONE || !(have_worked || is_control)) {
          continue;
        }
        const shk_part_t *cover = shk_verdict_cover(engine, verdict, node, seen->partner, side);
        if (cover == NULL || !cover->is_proven) {
          seen->in_background |= 1U << side;
          verdict->background[shk_condition_of(seen)].of[seen->grade[side]] += 0.5;
        }
      }
    }
  }
}

/* The share of its line that each reading in that condition got, of those between nodes that have
 * worked. Leaves out the worst nodes, since a crowd slows all alike. */
static size_t gather_crowd(const grader_t *grader, int condition, float worst_kept) {
  const shk_side_t *sides = grader->verdict->sides;
  const float *bad_shares = grader->engine->scratch;
  size_t count = 0;
  for (uint32_t node = 0; node < grader->engine->node_count; node++) {
    const shk_observations_t *list = &grader->engine->lists[node];
    for (size_t i = node % grader->stride; i < list->count && count < MOST_SCORES;
         i += grader->stride) {
      const shk_observation_t *seen = &list->items[i];
      if (shk_condition_of(seen) == condition && seen->grade[0] != SHK_GRADE_NONE &&
          sides[2 * (size_t)node].good > 0 && sides[(2 * seen->partner) + 1].good > 0 &&
          fmaxf(bad_shares[node], bad_shares[seen->partner]) <= worst_kept) {
        grader->scores[count++] =
            seen->rate[0] / grader->lines[class_of(grader->engine, node, seen)][0].low;
      }
    }
  }
  return count;
}

/* Where a crowd slows many healthy pairs, only the slowest few are worth a second look. Returns
 * whether it does in any condition. */
static bool find_crowds(grader_t *grader) {
  const shk_engine_t *engine = grader->engine;
  float *bad_shares = engine->scratch;
  float *sorted = bad_shares + engine->node_count;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    const shk_side_t *sides = &grader->verdict->sides[2 * (size_t)node];
    const float bad = (float)(sides[0].bad + sides[1].bad);
    sorted[node] = bad_shares[node] = bad / (bad + (float)(sides[0].good + sides[1].good) + 1);
  }
  const float worst_kept = shk_quantile(sorted, engine->node_count, 0.6);
  const double tolerance = engine->criteria->bandwidth_tolerance;
  bool any = false;
  for (int condition = 0; condition < 2 * SHK_TAKEN_ALONE; condition++) {
    const bool has_any =
        shk_counts_from(&grader->verdict->background[condition], SHK_GRADE_GOOD) > 0;
    const size_t count = has_any ? gather_crowd(grader, condition, worst_kept) : 0;
    const bool is_crowded = count >= FEWEST_FOR_A_QUANTILE &&
                            shk_quantile(grader->scores, count, SHK_SHARE_SLOWED_BY_A_CROWD) <
                                SHK_DEEP_SHARE_OF_THE_TOLERANCE;
    grader->verdict->is_crowded[condition] = is_crowded;
    grader->crowd_share[condition] =
        is_crowded ? (float)(shk_quantile(grader->scores, count, SHK_SHARE_OF_A_CROWD_TO_RETEST) *
                             tolerance)
                   : 0;
    if (condition == 0) {
      grader->verdict->usual_in_a_crowd =
          shk_median(grader->scores, count) * grader->lines[0][0].low;
    }
    any = any || is_crowded;
  }
  return any;
}

static void count_all(const grader_t *grader) {
  for (uint32_t node = 0; node < grader->engine->node_count; node++) {
    count_sides(grader, node);
  }
  count_background(grader);
}

void shk_grade(shk_engine_t *engine, shk_verdict_t *verdict) {
  grader_t grader = {.engine = engine,
                     .verdict = verdict,
                     .by_distance = engine->level_count > 0 &&
                                    (!engine->is_live || verdict->metric == SHK_METRIC_LATENCY),
                     .scores = shk_engine_allocate(engine, MOST_SCORES, sizeof(float))};
  if (grader.scores == NULL) {
    return;
  }
  grader.stride = 1 + (prepare(&grader) / MOST_SCORES);
  grader.noise = verdict->metric == SHK_METRIC_BANDWIDTH ? noise_of_a_reading(&grader) : 0;
  int classes = 1;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    classes = SHK_MAX(classes, engine->nodes[node].class + 1);
  }
  for (int class = 0; class < classes && shk_metric_is_speed(verdict->metric); class++) {
    draw_lines(&grader, class);
  }
  count_all(&grader);
  if (verdict->metric == SHK_METRIC_BANDWIDTH && find_crowds(&grader) && engine->is_live) {
    count_all(&grader);
  }
  free(grader.scores);
}
