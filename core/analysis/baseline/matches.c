#include "core/analysis/baseline/matches.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

/* Further readings do not reduce a figure's error, since the errors within a run are correlated. */
enum { FEWEST_FOR_SPREAD = 3, MAX_INDEPENDENT_READINGS = 4 };

static bool is_of_devices(const shk_finding_t *finding) {
  return finding->kind == SHK_KIND_DEVICE ||
         shk_value_find(&finding->evidence, "backend")->kind != SHK_VALUE_NONE;
}

static void mark_blamed(const shk_finding_t *finding, shk_family_t family, uint32_t *blamed) {
  const bool slows = finding->fault == SHK_FAULT_SLOW || finding->fault == SHK_FAULT_UNREACHABLE;
  const bool of_devices = family == SHK_FAMILY_DEVICES;
  if (of_devices ? !is_of_devices(finding) : is_of_devices(finding) || !slows) {
    return;
  }
  const bool of_one = of_devices && finding->has_device && finding->device < SHK_PARTS;
  for (uint32_t i = 0; i < finding->host_count; i++) {
    blamed[family == SHK_FAMILY_COLLECTIVES ? 0 : finding->hosts[i]] |=
        of_one ? 1U << finding->device : UINT32_MAX;
  }
}

uint32_t *shk_blamed_parts(shk_pool_t *pool, const shk_result_t *result, shk_family_t family) {
  uint32_t *blamed = shk_pool_alloc(pool, result->host_count + 1, sizeof *blamed);
  for (size_t i = 0; i < result->finding_count && blamed != NULL; i++) {
    mark_blamed(&result->findings[i], family, blamed);
  }
  return blamed;
}

bool shk_compared_run_open(const shk_result_t *result, shk_family_t family,
                           shk_compared_run_t *compared) {
  *compared =
      (shk_compared_run_t){.result = result, .series_set = shk_series_set_read(result, family)};
  compared->blamed = shk_blamed_parts(&compared->series_set.pool, result, family);
  return !compared->series_set.pool.out_of_memory;
}

void shk_compared_run_close(shk_compared_run_t *compared) {
  shk_pool_free(&compared->series_set.pool, NULL);
}

static bool is_blamed(const shk_compared_run_t *compared, const shk_figure_t *figure) {
  return (compared->blamed[figure->host] >> (figure->part % SHK_PARTS) & 1U) != 0;
}

shk_limit_t shk_match_limit(const shk_matches_t *matches, const shk_match_t *match,
                            double reference) {
  const shk_tolerance_t *tolerance = &matches->tolerance;
  const shk_confirm_rule_t rule =
      tolerance->shares_cpus ? SHK_RULE_BASELINE_SHARED_CPUS : SHK_RULE_BASELINE;
  return (shk_limit_t){
      .rule = matches->series->family == SHK_FAMILY_DEVICES ? SHK_RULE_BASELINE_DEVICE : rule,
      .reference = reference,
      .tolerance =
          shk_tolerance_with_margin(tolerance->share, tolerance->margin_ns, 1e3 / reference),
      .noise = match->noise};
}

/* Statistics of the figures of a series that no finding blames; all 0 if there are none. */
typedef struct {
  float median;
  float spread;          /* of one member's readings */
  float between_members; /* between the members */
} class_t;

static class_t class_of(const shk_compared_run_t *compared, const shk_figure_series_t *series,
                        float *scratch) {
  float *spreads = scratch + series->count;
  size_t count = 0;
  for (size_t i = 0; i < series->count; i++) {
    if (!is_blamed(compared, &series->figures[i])) {
      spreads[count] = series->figures[i].spread;
      scratch[count++] = series->figures[i].median;
    }
  }
  class_t typical = {.median = shk_median(scratch, count), .spread = shk_median(spreads, count)};
  typical.between_members = (float)shk_log_spread(scratch, count);
  return typical;
}

/* A few readings may agree by chance, so no figure is taken to be quieter than its class. */
static float error_of(const shk_figure_t *figure, float median_spread) {
  const uint32_t readings =
      SHK_MAX(SHK_MIN(figure->readings, (uint32_t)MAX_INDEPENDENT_READINGS), 1U);
  return fmaxf(figure->spread, median_spread) / sqrtf((float)readings);
}

static const shk_figure_t *own_baseline(const shk_compared_run_t *before,
                                        const shk_figure_series_t *earlier,
                                        const shk_compared_run_t *now,
                                        const shk_figure_series_t *series,
                                        const shk_figure_t *figure) {
  if (series->family == SHK_FAMILY_COLLECTIVES) {
    return shk_series_find(earlier, 0, figure->part);
  }
  if (earlier->is_coarse || series->is_coarse) {
    return NULL;
  }
  const shk_host_t *host = &now->result->hosts[figure->host];
  const char *name = series->family == SHK_FAMILY_DEVICES ? host->node : host->label;
  return shk_series_find(earlier, shk_result_find_host(before->result, name), figure->part);
}

/* Where figures have too few readings, estimates their noise from the spread of their changes. */
static void estimate_missing_noise(const shk_matches_t *matches, float *scratch) {
  size_t count = 0;
  for (size_t i = 0; i < matches->count; i++) {
    if (!matches->items[i].explained) {
      scratch[count++] = matches->items[i].now->median / matches->items[i].before;
    }
  }
  const bool shows = count >= FEWEST_FOR_SPREAD && !matches->series->is_coarse &&
                     matches->series->family != SHK_FAMILY_COLLECTIVES;
  const float noise = shows ? (float)shk_log_spread(scratch, count) : SHK_UNKNOWN_NOISE;
  for (size_t i = 0; i < matches->count; i++) {
    shk_match_t *match = &matches->items[i];
    if (match->now->readings < FEWEST_FOR_SPREAD) {
      match->noise = fmaxf(match->noise, noise);
    }
  }
}

static void pair_up(const shk_compared_run_t *before, const shk_figure_series_t *earlier,
                    const shk_compared_run_t *now, shk_matches_t *matches, float *scratch) {
  const shk_figure_series_t *series = matches->series;
  const class_t then = class_of(before, earlier, scratch);
  const class_t today = class_of(now, series, scratch);
  const bool has_class = then.median > 0 && shk_series_is_class_of(before->result, earlier, series);
  for (size_t i = 0; i < series->count; i++) {
    const shk_figure_t *figure = &series->figures[i];
    const shk_figure_t *own = own_baseline(before, earlier, now, series, figure);
    shk_match_t match = {.now = figure,
                         .own = own == NULL ? 0 : own->median,
                         .by_class = has_class && (own == NULL || is_blamed(before, own)),
                         .explained = is_blamed(now, figure)};
    if (match.by_class) {
      match.before = then.median;
      match.noise =
          earlier->is_coarse ? SHK_UNKNOWN_NOISE : fmaxf(then.between_members, then.spread / 2);
    } else if (own != NULL) {
      match.before = own->median;
      match.noise = error_of(own, then.spread);
    } else {
      continue;
    }
    match.noise = hypotf(match.noise, error_of(figure, today.spread));
    matches->items[matches->count++] = match;
  }
}

bool shk_matches_make(shk_pool_t *pool, const shk_compared_run_t *before,
                      const shk_compared_run_t *now, const shk_figure_series_t *series,
                      shk_matches_t *matches) {
  *matches = (shk_matches_t){.series = series};
  const shk_figure_series_t *earlier =
      shk_series_find_comparable(&before->series_set, &now->series_set, series);
  if (earlier == NULL) {
    return true;
  }
  float *scratch =
      shk_pool_alloc(pool, 2 * SHK_MAX(earlier->count, series->count), sizeof *scratch);
  matches->items = shk_pool_alloc(pool, series->count, sizeof *matches->items);
  if (scratch == NULL || matches->items == NULL) {
    return false;
  }
  pair_up(before, earlier, now, matches, scratch);
  estimate_missing_noise(matches, scratch);
  bool same_hosts = before->result->host_count == now->result->host_count && !earlier->is_mixed &&
                    !series->is_mixed;
  for (size_t i = 0; i < matches->count; i++) {
    same_hosts = same_hosts && matches->items[i].own > 0;
  }
  matches->tolerance = shk_tolerance_for(before->result, now->result, series, same_hosts);
  for (size_t i = 0; i < matches->count; i++) {
    shk_match_t *match = &matches->items[i];
    const shk_limit_t limit = shk_match_limit(matches, match, match->before);
    match->slowed = shk_score_is_slow(&limit, match->now->median) &&
                    !shk_score_is_good(&limit, match->now->best);
  }
  return true;
}

/* The matches are in the order of the figures of their series. */
static int by_figure(const void *figure, const void *match) {
  const shk_figure_t *wanted = figure;
  const shk_figure_t *own = ((const shk_match_t *)match)->now;
  return (wanted > own) - (wanted < own);
}

const shk_match_t *shk_matches_find(const shk_matches_t *matches, const shk_figure_t *figure) {
  const shk_figure_t *own = shk_series_find(matches->series, figure->host, figure->part);
  return own == NULL || matches->count == 0
             ? NULL
             : bsearch(own, matches->items, matches->count, sizeof *matches->items, by_figure);
}
