#include "core/baseline/tracks.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/quote.h"
#include "core/diagnosis/statistics.h"

/* Two runs' figures are as good as equal down to this share. */
#define ALIKE_SHARE 0.9F

enum { MOST_TRACKS = 8192, MOST_READINGS_FOLDED = 64 };

double shk_track_value(const shk_track_t *track, double score) {
  return track->is_time && score > 0 ? 1 / score : score;
}

bool shk_tracks_are_same(const shk_track_t *a, const shk_track_t *b) {
  return strcmp(a->what, b->what) == 0 && strcmp(a->rail, b->rail) == 0 &&
         strcmp(a->work, b->work) == 0 && strcmp(a->model, b->model) == 0 &&
         a->is_time == b->is_time && (a->bytes == b->bytes || a->family == SHK_FAMILY_DEVICES);
}

/* The file's text goes into messages, so it is made printable. */
static shk_track_t *track_for(shk_tracks_t *tracks, const shk_track_t *given) {
  shk_track_t wanted = *given;
  shk_copy_printable(wanted.what, sizeof wanted.what, given->what);
  shk_copy_printable(wanted.rail, sizeof wanted.rail, given->rail);
  shk_copy_printable(wanted.unit, sizeof wanted.unit, given->unit);
  for (size_t i = 0; i < tracks->count; i++) {
    if (shk_tracks_are_same(&tracks->items[i], &wanted)) {
      return &tracks->items[i];
    }
  }
  shk_track_t *items =
      tracks->count == MOST_TRACKS
          ? NULL
          : shk_array_reserve(tracks->items, &tracks->capacity, tracks->count + 1, sizeof *items);
  if (items == NULL) {
    tracks->out_of_memory = true;
    return NULL;
  }
  tracks->items = items;
  items[tracks->count] = wanted;
  return &items[tracks->count++];
}

void shk_tracks_add(shk_tracks_t *tracks, const shk_track_t *wanted, shk_figure_t figure) {
  const bool makes_sense = figure.host != SHK_NO_HOST && figure.usual > 0 && figure.best > 0;
  shk_track_t *track = makes_sense && !tracks->out_of_memory ? track_for(tracks, wanted) : NULL;
  if (track == NULL) {
    return;
  }
  shk_figure_t *figures =
      shk_array_reserve(track->figures, &track->capacity, track->count + 1, sizeof figure);
  if (figures == NULL) {
    tracks->out_of_memory = true;
    return;
  }
  track->figures = figures;
  figures[track->count++] = figure;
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

/* Makes one figure of several that one run has of a subject, or all runs of a collective. */
static shk_figure_t fold(const shk_track_t *track, const shk_figure_t *figures, size_t count) {
  shk_figure_t folded = figures[0];
  for (size_t i = 1; i < count; i++) {
    folded = (figures[i].usual < folded.usual) == track->keeps_slowest ? figures[i] : folded;
  }
  if (track->family == SHK_FAMILY_COLLECTIVES) {
    float scores[MOST_READINGS_FOLDED] = {0};
    folded.readings = (uint32_t)SHK_MIN(count, SHK_COUNT_OF(scores));
    for (size_t i = 0; i < folded.readings; i++) {
      scores[i] = figures[i].usual;
    }
    folded.usual = shk_median(scores, folded.readings);
    folded.scatter = (float)shk_log_scatter(scores, folded.readings);
  }
  return folded;
}

/* Of a subject's figures, one for each run. Where several may be the latest, the best of them
 * accuses no part that has been repaired. */
static shk_figure_t choose_latest(shk_tracks_t *tracks, const shk_figure_t *figures, size_t count) {
  shk_figure_t chosen = figures[0];
  for (size_t i = 1; i < count; i++) {
    chosen = figures[i].from.started > chosen.from.started ? figures[i] : chosen;
  }
  const uint64_t latest = chosen.from.started;
  float worst = chosen.usual;
  for (size_t i = 0; i < count; i++) {
    if (figures[i].from.started == latest || figures[i].from.started == 0) {
      chosen = figures[i].usual > chosen.usual ? figures[i] : chosen;
      worst = SHK_MIN(worst, figures[i].usual);
    }
  }
  tracks->unordered += worst < ALIKE_SHARE * chosen.usual ? 1 : 0;
  return chosen;
}

/* Where the figures end that are in the same place of that order as the first. */
static size_t end_of(const shk_track_t *track, size_t first,
                     int (*order)(const void *, const void *)) {
  size_t end = first + 1;
  while (end < track->count && order(&track->figures[first], &track->figures[end]) == 0) {
    end++;
  }
  return end;
}

static void settle(shk_tracks_t *tracks, shk_track_t *track) {
  shk_figure_t *figures = track->figures;
  if (figures == NULL) {
    return;
  }
  qsort(figures, track->count, sizeof *figures, by_subject_and_run);
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < track->count; first = end) {
    end = end_of(track, first,
                 track->family == SHK_FAMILY_COLLECTIVES ? by_subject : by_subject_and_run);
    figures[kept++] = fold(track, figures + first, end - first);
  }
  track->count = kept;
  kept = 0;
  for (size_t first = 0, end = 0; first < track->count; first = end) {
    end = end_of(track, first, by_subject);
    figures[kept] = choose_latest(tracks, figures + first, end - first);
    track->is_mixed = track->is_mixed || figures[kept].from.run != figures[0].from.run;
    kept++;
  }
  track->count = kept;
}

static int most_telling_first(const void *left, const void *right) {
  const shk_track_t *a = left;
  const shk_track_t *b = right;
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

void shk_tracks_settle(shk_tracks_t *tracks) {
  if (tracks->items != NULL) {
    for (size_t i = 0; i < tracks->count; i++) {
      settle(tracks, &tracks->items[i]);
    }
    qsort(tracks->items, tracks->count, sizeof *tracks->items, most_telling_first);
  }
}

void shk_tracks_free(shk_tracks_t *tracks) {
  for (size_t i = 0; i < tracks->count; i++) {
    free(tracks->items[i].figures);
  }
  free(tracks->items);
  *tracks = (shk_tracks_t){0};
}

const shk_figure_t *shk_track_find(const shk_track_t *track, uint32_t host, uint64_t part) {
  const shk_figure_t wanted = {.host = host, .part = part};
  return track->count == 0
             ? NULL
             : bsearch(&wanted, track->figures, track->count, sizeof wanted, by_subject);
}
