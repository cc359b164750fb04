#include "core/baseline/series.h"

#include <stdlib.h>
#include <string.h>

#include "core/analysis/statistics.h"
#include "core/base/array.h"
#include "core/config/quote.h"

/* Two runs agree on a figure if the lower is at least this share of the higher. */
#define ALIKE_SHARE 0.9F

enum { MAX_SERIES = 8192, MOST_READINGS_FOLDED = 64 };

double shk_series_value(const shk_figure_series_t *series, double score) {
  return series->is_time && score > 0 ? 1 / score : score;
}

bool shk_series_same_work(const shk_figure_series_t *a, const shk_figure_series_t *b) {
  return strcmp(a->what, b->what) == 0 && strcmp(a->rail, b->rail) == 0 &&
         strcmp(a->work, b->work) == 0 && strcmp(a->model, b->model) == 0 &&
         a->is_time == b->is_time && (a->bytes == b->bytes || a->family == SHK_FAMILY_DEVICES);
}

/* The file's text goes into messages, so it is made printable. */
static shk_figure_series_t *series_for(shk_series_set_t *series_set,
                                       const shk_figure_series_t *given) {
  shk_figure_series_t wanted = *given;
  shk_copy_printable(wanted.what, sizeof wanted.what, given->what);
  shk_copy_printable(wanted.rail, sizeof wanted.rail, given->rail);
  shk_copy_printable(wanted.unit, sizeof wanted.unit, given->unit);
  for (size_t i = 0; i < series_set->count; i++) {
    if (shk_series_same_work(&series_set->items[i], &wanted)) {
      return &series_set->items[i];
    }
  }
  shk_figure_series_t *items = series_set->count == MAX_SERIES
                                   ? NULL
                                   : shk_array_reserve(series_set->items, &series_set->capacity,
                                                       series_set->count + 1, sizeof *items);
  if (items == NULL) {
    series_set->out_of_memory = true;
    return NULL;
  }
  series_set->items = items;
  items[series_set->count] = wanted;
  return &items[series_set->count++];
}

void shk_series_set_add(shk_series_set_t *series_set, const shk_figure_series_t *wanted,
                        shk_figure_t figure) {
  const bool makes_sense = figure.host != SHK_NO_HOST && figure.median > 0 && figure.best > 0;
  shk_figure_series_t *series =
      makes_sense && !series_set->out_of_memory ? series_for(series_set, wanted) : NULL;
  if (series == NULL) {
    return;
  }
  shk_figure_t *figures =
      shk_array_reserve(series->figures, &series->capacity, series->count + 1, sizeof figure);
  if (figures == NULL) {
    series_set->out_of_memory = true;
    return;
  }
  series->figures = figures;
  figures[series->count++] = figure;
}

static int by_subject(const void *left, const void *right) {
  const shk_figure_t *a = left;
  const shk_figure_t *b = right;
  if (a->host != b->host) {
    return a->host < b->host ? -1 : 1;
  }
  return (a->part > b->part) - (a->part < b->part);
}

static int by_subject_and_run(const void *left, const void *right) {
  const uint32_t a = ((const shk_figure_t *)left)->from.run;
  const uint32_t b = ((const shk_figure_t *)right)->from.run;
  const int order = by_subject(left, right);
  return order != 0 ? order : (a > b) - (a < b);
}

/* Combines the figures that one run has for a subject, or that all runs have for a collective. */
static shk_figure_t fold(const shk_figure_series_t *series, const shk_figure_t *figures,
                         size_t count) {
  shk_figure_t folded = figures[0];
  for (size_t i = 1; i < count; i++) {
    folded = (figures[i].median < folded.median) == series->keeps_slowest ? figures[i] : folded;
  }
  if (series->family == SHK_FAMILY_COLLECTIVES) {
    float scores[MOST_READINGS_FOLDED] = {0};
    folded.readings = (uint32_t)SHK_MIN(count, SHK_COUNT_OF(scores));
    for (size_t i = 0; i < folded.readings; i++) {
      scores[i] = figures[i].median;
    }
    folded.median = shk_median(scores, folded.readings);
    folded.spread = (float)shk_log_spread(scores, folded.readings);
  }
  return folded;
}

/* Chooses among a subject's figures, one from each run. If several may be the latest, takes the
 * best, so that a repaired part is not blamed. */
static shk_figure_t choose_latest(shk_series_set_t *series_set, const shk_figure_t *figures,
                                  size_t count) {
  shk_figure_t chosen = figures[0];
  for (size_t i = 1; i < count; i++) {
    chosen = figures[i].from.started > chosen.from.started ? figures[i] : chosen;
  }
  const uint64_t latest = chosen.from.started;
  float worst = chosen.median;
  for (size_t i = 0; i < count; i++) {
    if (figures[i].from.started == latest || figures[i].from.started == 0) {
      chosen = figures[i].median > chosen.median ? figures[i] : chosen;
      worst = SHK_MIN(worst, figures[i].median);
    }
  }
  series_set->unordered += worst < ALIKE_SHARE * chosen.median ? 1 : 0;
  return chosen;
}

/* The index after the last figure that `order` finds equal to the one at `first`. */
static size_t end_of(const shk_figure_series_t *series, size_t first,
                     int (*order)(const void *, const void *)) {
  size_t end = first + 1;
  while (end < series->count && order(&series->figures[first], &series->figures[end]) == 0) {
    end++;
  }
  return end;
}

static void sort_and_merge(shk_series_set_t *series_set, shk_figure_series_t *series) {
  shk_figure_t *figures = series->figures;
  if (figures == NULL) {
    return;
  }
  qsort(figures, series->count, sizeof *figures, by_subject_and_run);
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < series->count; first = end) {
    end = end_of(series, first,
                 series->family == SHK_FAMILY_COLLECTIVES ? by_subject : by_subject_and_run);
    figures[kept++] = fold(series, figures + first, end - first);
  }
  series->count = kept;
  kept = 0;
  for (size_t first = 0, end = 0; first < series->count; first = end) {
    end = end_of(series, first, by_subject);
    figures[kept] = choose_latest(series_set, figures + first, end - first);
    series->is_mixed = series->is_mixed || figures[kept].from.run != figures[0].from.run;
    kept++;
  }
  series->count = kept;
}

static int compare_by_priority(const void *left, const void *right) {
  const shk_figure_series_t *a = left;
  const shk_figure_series_t *b = right;
  const int orders[] = {(int)a->is_time - (int)b->is_time, strcmp(a->rail, b->rail),
                        (int)a->direction - (int)b->direction, strcmp(a->what, b->what),
                        strcmp(a->model, b->model)};
  for (size_t i = 0; i < SHK_COUNT_OF(orders); i++) {
    if (orders[i] != 0) {
      return orders[i];
    }
  }
  const int by_size = (a->bytes > b->bytes) - (a->bytes < b->bytes);
  return a->is_time ? by_size : -by_size;
}

void shk_series_set_finish(shk_series_set_t *series_set) {
  if (series_set->items != NULL) {
    for (size_t i = 0; i < series_set->count; i++) {
      sort_and_merge(series_set, &series_set->items[i]);
    }
    qsort(series_set->items, series_set->count, sizeof *series_set->items, compare_by_priority);
  }
}

void shk_series_set_free(shk_series_set_t *series_set) {
  for (size_t i = 0; i < series_set->count; i++) {
    free(series_set->items[i].figures);
  }
  free(series_set->items);
  *series_set = (shk_series_set_t){0};
}

const shk_figure_t *shk_series_find(const shk_figure_series_t *series, uint32_t host,
                                    uint64_t part) {
  const shk_figure_t wanted = {.host = host, .part = part};
  return series->count == 0
             ? NULL
             : bsearch(&wanted, series->figures, series->count, sizeof wanted, by_subject);
}
