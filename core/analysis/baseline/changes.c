/* The rows of "changes": one for the whole cluster where most of it moved together. */
#include <stdlib.h>

#include "core/analysis/baseline/family_comparison.h"
#include "core/analysis/statistics.h"
#include "core/config/units.h"

enum { MOST_CHANGES = 4096 };

void shk_series_name(const shk_figure_series_t *series, const shk_figure_t *figure, char *name,
                     size_t size) {
  name[0] = '\0';
  if (series->family == SHK_FAMILY_DEVICES) {
    shk_format(name, size, "%s ", series->is_cpu ? "CPU" : "GPU");
    if (figure != NULL) {
      shk_format_append(name, size, "%ju ", (uintmax_t)figure->part);
    }
  } else if (series->family == SHK_FAMILY_NETWORK && series->rail[0] != '\0') {
    shk_format(name, size, "%s ", series->rail);
  }
  shk_format_append(name, size, "%s", series->what);
  if (series->family == SHK_FAMILY_COLLECTIVES && figure != NULL) {
    shk_format_append(name, size, " at %s", shk_size_phrase(figure->part).text);
  } else if (series->family == SHK_FAMILY_NETWORK && series->bytes != SHK_ANY_BYTES) {
    shk_format_append(name, size, " at %s", shk_size_phrase(series->bytes).text);
  }
}

const shk_match_t *shk_matches_median(const shk_matches_t *matches, shk_match_test_fn *test,
                                      size_t *count) {
  float *shares = calloc(matches->count + 1, sizeof *shares);
  *count = 0;
  for (size_t i = 0; i < matches->count && shares != NULL; i++) {
    if (test(matches, &matches->items[i])) {
      shares[(*count)++] = matches->items[i].now->median / matches->items[i].before;
    }
  }
  const float middle = shk_median(shares, *count);
  free(shares);
  for (size_t i = 0; i < matches->count && *count != 0; i++) {
    const shk_match_t *match = &matches->items[i];
    if (test(matches, match) && match->now->median / match->before == middle) {
      return match;
    }
  }
  return NULL;
}

/* A repaired part is compared with its own faulty baseline figure. A fault is compared with the
 * reference that it was judged by. */
static bool shows_class(const shk_match_t *match) {
  return match->by_class && (match->own == 0 || match->reported);
}

static double baseline_score(const shk_match_t *match) {
  return shows_class(match) ? match->before : match->own;
}

static bool is_worse(const shk_matches_t *matches, const shk_match_t *match) {
  const shk_limit_t limit = shk_match_limit(matches, match, baseline_score(match));
  return !match->cleared && (match->slowed || match->explained) &&
         shk_score_is_slow(&limit, match->now->median);
}

static bool is_better(const shk_matches_t *matches, const shk_match_t *match) {
  const shk_limit_t limit = shk_match_limit(matches, match, match->now->median);
  return shk_score_is_slow(&limit, baseline_score(match));
}

static void add_change(const shk_family_comparison_t *state, const shk_figure_series_t *series,
                       const shk_match_t *match, bool for_all) {
  const bool is_collective = series->family == SHK_FAMILY_COLLECTIVES;
  const char *host = NULL;
  if (!for_all && !is_collective) {
    const shk_host_t *entry = &state->now.result->hosts[match->now->host];
    const bool by_node = series->family == SHK_FAMILY_DEVICES && entry->node != NULL;
    host = by_node ? entry->node : entry->label;
  }
  char what[256];
  shk_series_name(series, for_all ? NULL : match->now, what, sizeof what);
  shk_pool_t *pool = &state->outcome->pending.pool;
  const shk_change_row_t row = {
      .host = shk_pool_text(pool, host),
      .what = shk_pool_text(pool, what),
      .before = shk_series_value(series, baseline_score(match)),
      .now = shk_series_value(series, match->now->median),
      .unit = shk_pool_text(pool, series->unit),
      .change = match->now->median < baseline_score(match) ? "worse" : "better",
      .against = shows_class(match) ? "class" : "node"};
  SHK_APPEND(pool, &state->outcome->changes, row);
}

static void list(const shk_family_comparison_t *state, const shk_matches_t *matches,
                 shk_match_test_fn *moved) {
  size_t count = 0;
  const shk_match_t *middle = shk_matches_median(matches, moved, &count);
  if (middle == NULL) {
    return;
  }
  if (2 * count > matches->count &&
      matches->items[0].now->host != matches->items[matches->count - 1].now->host) {
    add_change(state, matches->series, middle, true);
    return;
  }
  for (size_t i = 0; i < matches->count; i++) {
    if (moved(matches, &matches->items[i]) && state->outcome->changes.count < MOST_CHANGES) {
      add_change(state, matches->series, &matches->items[i], false);
    }
  }
}

void shk_baseline_list_changes(const shk_family_comparison_t *state, const shk_matches_t *matches) {
  list(state, matches, is_worse);
  list(state, matches, is_better);
}
