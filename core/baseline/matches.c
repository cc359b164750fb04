#include "core/baseline/matches.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/diagnosis/statistics.h"

#define NOISES_FOR_A_CHANGE 3.0

/* What is assumed of figures whose readings are too few to show it. */
#define UNKNOWN_NOISE 0.07F

/* More readings than these do not sharpen a figure, since a run's errors are not independent. */
enum { FEWEST_FOR_SCATTER = 3, MOST_THAT_SHARPEN = 4 };

static bool is_of_devices(const shk_finding_t *finding) {
  return finding->kind == SHK_KIND_DEVICE || json_object_get(finding->evidence, "backend") != NULL;
}

static void mark_accused(const shk_finding_t *finding, shk_family_t family, uint32_t *accused) {
  const bool slows = finding->fault == SHK_FAULT_SLOW || finding->fault == SHK_FAULT_UNREACHABLE;
  const bool of_devices = family == SHK_FAMILY_DEVICES;
  if (of_devices ? !is_of_devices(finding) : is_of_devices(finding) || !slows) {
    return;
  }
  const bool of_one = of_devices && finding->has_device && finding->device < SHK_PARTS;
  for (uint32_t i = 0; i < finding->host_count; i++) {
    accused[family == SHK_FAMILY_COLLECTIVES ? 0 : finding->hosts[i]] |=
        of_one ? 1U << finding->device : UINT32_MAX;
  }
}

uint32_t *shk_accused_parts(const shk_result_t *result, shk_family_t family) {
  uint32_t *accused = calloc((size_t)result->host_count + 1, sizeof *accused);
  for (size_t i = 0; i < result->finding_count && accused != NULL; i++) {
    mark_accused(&result->findings[i], family, accused);
  }
  return accused;
}

bool shk_side_open(const shk_result_t *result, shk_family_t family, shk_side_t *side) {
  *side = (shk_side_t){.result = result, .accused = shk_accused_parts(result, family)};
  if (!shk_directory_open(result, &side->directory) || side->accused == NULL) {
    return false;
  }
  side->tracks = shk_tracks_read(result, &side->directory, family);
  return !side->tracks.out_of_memory;
}

void shk_side_close(shk_side_t *side) {
  shk_directory_close(&side->directory);
  shk_tracks_free(&side->tracks);
  free(side->accused);
}

static bool is_accused(const shk_side_t *side, const shk_figure_t *figure) {
  return (side->accused[figure->host] >> (figure->part % SHK_PARTS) & 1U) != 0;
}

bool shk_is_clear_fall(const shk_tolerance_t *tolerance, double from, double to, double noise) {
  return to < shk_tolerance_line(tolerance, from) && to < from * exp(-NOISES_FOR_A_CHANGE * noise);
}

double shk_good_line(const shk_tolerance_t *tolerance, double before) {
  return sqrt(before * shk_tolerance_line(tolerance, before));
}

/* Of a track's sound figures; all 0 if there are none. */
typedef struct {
  float usual;
  float scatter; /* of one member's readings */
  float spread;  /* between the members */
} class_t;

static class_t class_of(const shk_side_t *side, const shk_track_t *track, float *scratch) {
  float *scatters = scratch + track->count;
  size_t count = 0;
  for (size_t i = 0; i < track->count; i++) {
    if (!is_accused(side, &track->figures[i])) {
      scatters[count] = track->figures[i].scatter;
      scratch[count++] = track->figures[i].usual;
    }
  }
  class_t typical = {.usual = shk_median(scratch, count), .scatter = shk_median(scatters, count)};
  typical.spread = (float)shk_log_scatter(scratch, count);
  return typical;
}

/* A few readings may agree by chance, so no figure is taken to be quieter than its class. */
static float error_of(const shk_figure_t *figure, float usual_scatter) {
  const uint32_t readings = SHK_MAX(SHK_MIN(figure->readings, (uint32_t)MOST_THAT_SHARPEN), 1U);
  return fmaxf(figure->scatter, usual_scatter) / sqrtf((float)readings);
}

static const shk_figure_t *own_past(const shk_side_t *before, const shk_track_t *earlier,
                                    const shk_side_t *now, const shk_track_t *track,
                                    const shk_figure_t *figure) {
  if (track->family == SHK_FAMILY_COLLECTIVES) {
    return shk_track_find(earlier, 0, figure->part);
  }
  if (earlier->is_coarse || track->is_coarse) {
    return NULL;
  }
  const shk_host_t *host = &now->result->hosts[figure->host];
  const char *name = track->family == SHK_FAMILY_DEVICES ? host->node : host->label;
  return shk_track_find(earlier, shk_directory_find(&before->directory, name), figure->part);
}

/* Figures of one reading each show their noise only in how unevenly they changed. */
static void estimate_missing_noise(const shk_matches_t *matches, float *scratch) {
  size_t count = 0;
  for (size_t i = 0; i < matches->count; i++) {
    if (!matches->items[i].excused) {
      scratch[count++] = matches->items[i].now->usual / matches->items[i].before;
    }
  }
  const bool shows = count >= FEWEST_FOR_SCATTER && !matches->track->is_coarse &&
                     matches->track->family != SHK_FAMILY_COLLECTIVES;
  const float noise = shows ? (float)shk_log_scatter(scratch, count) : UNKNOWN_NOISE;
  for (size_t i = 0; i < matches->count; i++) {
    shk_match_t *match = &matches->items[i];
    if (match->now->readings < FEWEST_FOR_SCATTER) {
      match->noise = fmaxf(match->noise, noise);
    }
  }
}

static void pair_up(const shk_side_t *before, const shk_track_t *earlier, const shk_side_t *now,
                    shk_matches_t *matches, float *scratch) {
  const shk_track_t *track = matches->track;
  const class_t then = class_of(before, earlier, scratch);
  const class_t today = class_of(now, track, scratch);
  const bool has_class = then.usual > 0 && shk_track_is_class_of(before->result, earlier, track);
  for (size_t i = 0; i < track->count; i++) {
    const shk_figure_t *figure = &track->figures[i];
    const shk_figure_t *own = own_past(before, earlier, now, track, figure);
    shk_match_t match = {.now = figure,
                         .own = own == NULL ? 0 : own->usual,
                         .by_class = has_class && (own == NULL || is_accused(before, own)),
                         .excused = is_accused(now, figure)};
    if (match.by_class) {
      match.before = then.usual;
      match.noise = earlier->is_coarse ? UNKNOWN_NOISE : fmaxf(then.spread, then.scatter / 2);
    } else if (own != NULL) {
      match.before = own->usual;
      match.noise = error_of(own, then.scatter);
    } else {
      continue;
    }
    match.noise = hypotf(match.noise, error_of(figure, today.scatter));
    matches->items[matches->count++] = match;
  }
}

bool shk_matches_make(const shk_side_t *before, const shk_side_t *now, const shk_track_t *track,
                      shk_matches_t *matches) {
  *matches = (shk_matches_t){.track = track};
  const shk_track_t *earlier = shk_tracks_find_like(&before->tracks, &now->tracks, track);
  if (earlier == NULL) {
    return true;
  }
  float *scratch = calloc((2 * SHK_MAX(earlier->count, track->count)) + 1, sizeof *scratch);
  matches->items = calloc(track->count + 1, sizeof *matches->items);
  if (scratch == NULL || matches->items == NULL) {
    free(scratch);
    return false;
  }
  pair_up(before, earlier, now, matches, scratch);
  estimate_missing_noise(matches, scratch);
  free(scratch);
  bool same_hosts = before->result->host_count == now->result->host_count && !earlier->is_mixed &&
                    !track->is_mixed;
  for (size_t i = 0; i < matches->count; i++) {
    same_hosts = same_hosts && matches->items[i].own > 0;
  }
  matches->tolerance = shk_tolerance_for(before->result, now->result, track, same_hosts);
  for (size_t i = 0; i < matches->count; i++) {
    shk_match_t *match = &matches->items[i];
    match->slowed =
        shk_is_clear_fall(&matches->tolerance, match->before, match->now->usual, match->noise) &&
        match->now->best < shk_good_line(&matches->tolerance, match->before);
  }
  return true;
}

/* The matches are in the order of their track's figures. */
static int by_figure(const void *figure, const void *match) {
  const shk_figure_t *wanted = figure;
  const shk_figure_t *own = ((const shk_match_t *)match)->now;
  return (wanted > own) - (wanted < own);
}

const shk_match_t *shk_matches_find(const shk_matches_t *matches, const shk_figure_t *figure) {
  const shk_figure_t *own = shk_track_find(matches->track, figure->host, figure->part);
  return own == NULL || matches->count == 0
             ? NULL
             : bsearch(own, matches->items, matches->count, sizeof *matches->items, by_figure);
}
