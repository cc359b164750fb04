/* The rows of "changes": one for the whole cluster where most of it moved together. */
#include <stdlib.h>

#include "core/baseline/hearing.h"
#include "core/config/units.h"
#include "core/diagnosis/statistics.h"

enum { MOST_CHANGES = 4096 };

void shk_track_name(const shk_track_t *track, const shk_figure_t *figure, char *name, size_t size) {
  name[0] = '\0';
  if (track->family == SHK_FAMILY_DEVICES) {
    shk_format(name, size, "%s ", track->is_cpu ? "CPU" : "GPU");
    if (figure != NULL) {
      shk_format_append(name, size, "%ju ", (uintmax_t)figure->part);
    }
  } else if (track->family == SHK_FAMILY_NETWORK && track->rail[0] != '\0') {
    shk_format(name, size, "%s ", track->rail);
  }
  shk_format_append(name, size, "%s", track->what);
  if (track->family == SHK_FAMILY_COLLECTIVES && figure != NULL) {
    shk_format_append(name, size, " at %s", shk_size_phrase(figure->part).text);
  } else if (track->family == SHK_FAMILY_NETWORK && track->bytes != SHK_ANY_BYTES) {
    shk_format_append(name, size, " at %s", shk_size_phrase(track->bytes).text);
  }
}

const shk_match_t *shk_matches_middle(const shk_matches_t *matches, shk_match_test_fn *test,
                                      size_t *count) {
  float *shares = calloc(matches->count + 1, sizeof *shares);
  *count = 0;
  for (size_t i = 0; i < matches->count && shares != NULL; i++) {
    if (test(matches, &matches->items[i])) {
      shares[(*count)++] = matches->items[i].now->usual / matches->items[i].before;
    }
  }
  const float middle = shk_median(shares, *count);
  free(shares);
  for (size_t i = 0; i < matches->count && *count != 0; i++) {
    const shk_match_t *match = &matches->items[i];
    if (test(matches, match) && match->now->usual / match->before == middle) {
      return match;
    }
  }
  return NULL;
}

/* A repair shows against the part's own faulty past, and a fault against what judged it. */
static bool shows_class(const shk_match_t *match) {
  return match->by_class && (match->own == 0 || match->charged);
}

static double past_of(const shk_match_t *match) {
  return shows_class(match) ? match->before : match->own;
}

static bool is_worse(const shk_matches_t *matches, const shk_match_t *match) {
  return !match->cleared && (match->slowed || match->excused) &&
         shk_is_clear_fall(&matches->tolerance, past_of(match), match->now->usual, match->noise);
}

static bool is_better(const shk_matches_t *matches, const shk_match_t *match) {
  return shk_is_clear_fall(&matches->tolerance, match->now->usual, past_of(match), match->noise);
}

static void add_change(const shk_hearing_t *hearing, const shk_track_t *track,
                       const shk_match_t *match, bool for_all) {
  const bool is_collective = track->family == SHK_FAMILY_COLLECTIVES;
  json_t *host = NULL;
  if (!for_all && !is_collective) {
    const shk_host_t *entry = &hearing->now.result->hosts[match->now->host];
    const bool by_node = track->family == SHK_FAMILY_DEVICES && entry->node != NULL;
    host = shk_json_text(by_node ? entry->node : entry->label);
  }
  char what[256];
  shk_track_name(track, for_all ? NULL : match->now, what, sizeof what);
  /* clang-format off */
  json_t *row = json_pack("{s:o*, s:o, s:f, s:f, s:o, s:s, s:s}",
      "host", host,
      "what", shk_json_text(what),
      "before", shk_track_value(track, past_of(match)),
      "now", shk_track_value(track, match->now->usual),
      "unit", shk_json_text(track->unit),
      "change", match->now->usual < past_of(match) ? "worse" : "better",
      "against", shows_class(match) ? "class" : "node");
  /* clang-format on */
  if (json_array_append_new(hearing->outcome->changes, row) != 0) {
    hearing->outcome->held.out_of_memory = true;
  }
}

static void list(const shk_hearing_t *hearing, const shk_matches_t *matches,
                 shk_match_test_fn *moved) {
  size_t count = 0;
  const shk_match_t *middle = shk_matches_middle(matches, moved, &count);
  if (middle == NULL) {
    return;
  }
  if (2 * count > matches->count &&
      matches->items[0].now->host != matches->items[matches->count - 1].now->host) {
    add_change(hearing, matches->track, middle, true);
    return;
  }
  for (size_t i = 0; i < matches->count; i++) {
    if (moved(matches, &matches->items[i]) &&
        json_array_size(hearing->outcome->changes) < MOST_CHANGES) {
      add_change(hearing, matches->track, &matches->items[i], false);
    }
  }
}

void shk_hearing_list_changes(const shk_hearing_t *hearing, const shk_matches_t *matches) {
  list(hearing, matches, is_worse);
  list(hearing, matches, is_better);
}
