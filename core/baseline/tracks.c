#include "core/baseline/tracks.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/quote.h"
#include "core/diagnosis/statistics.h"

enum { MOST_TRACKS = 8192, MOST_READINGS_FOLDED = 64 };

/* Between these, no ratio of scores leaves a float's range. */
#define LOWEST_VALUE 1e-12
#define HIGHEST_VALUE 1e12

/* For rows that do not say whether they were contended. */
#define CONTENDED_SHARE 0.1

typedef struct {
  const shk_result_t *result;
  const shk_directory_t *directory;
  shk_tracks_t tracks;
} reader_t;

const char *shk_result_setting(const shk_result_t *result, const char *option) {
  return shk_member_text(json_object_get(json_object_get(result->sections, "run"), "settings"),
                         option);
}

double shk_track_value(const shk_track_t *track, double score) {
  return track->is_time && score > 0 ? 1 / score : score;
}

static float score_of(const shk_track_t *track, double value) {
  return value >= LOWEST_VALUE && value <= HIGHEST_VALUE ? (float)shk_track_value(track, value) : 0;
}

static shk_figure_t lone_figure(const shk_track_t *track, uint32_t host, uint64_t part,
                                double value) {
  const float score = score_of(track, value);
  return (shk_figure_t){.host = host, .part = part, .usual = score, .best = score, .readings = 1};
}

static bool is_same(const shk_track_t *a, const shk_track_t *b) {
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
    if (is_same(&tracks->items[i], &wanted)) {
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

static void add(shk_tracks_t *tracks, const shk_track_t *wanted, shk_figure_t figure) {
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

static shk_track_t network_track(const json_t *row, const char *metric) {
  shk_track_t track = {.family = SHK_FAMILY_NETWORK, .is_time = strcmp(metric, "latency") == 0};
  track.bytes =
      json_object_get(row, "bytes") == NULL ? SHK_ANY_BYTES : shk_member_count(row, "bytes");
  if (!track.is_time) {
    track.direction = strcmp(metric, "tx") == 0 ? SHK_DIRECTION_TX : SHK_DIRECTION_RX;
  }
  shk_format(track.what, sizeof track.what, "%s%s", metric, track.is_time ? "" : " bandwidth");
  shk_format(track.rail, sizeof track.rail, "%s", shk_member_text(row, "rail"));
  shk_format(track.unit, sizeof track.unit, "%s", track.is_time ? "us" : "GB/s");
  return track;
}

static void read_node_figures(reader_t *reader, const json_t *row) {
  const shk_track_t track = network_track(row, shk_member_text(row, "metric"));
  json_t *hosts = json_object_get(row, "hosts");
  for (void *at = json_object_iter(hosts); at != NULL; at = json_object_iter_next(hosts, at)) {
    const json_t *cells = json_object_iter_value(at);
    const double scatter = json_number_value(json_array_get(cells, 2));
    add(&reader->tracks, &track,
        (shk_figure_t){.host = shk_directory_find(reader->directory, json_object_iter_key(at)),
                       .usual = score_of(&track, json_number_value(json_array_get(cells, 0))),
                       .best = score_of(&track, json_number_value(json_array_get(cells, 1))),
                       .scatter = scatter > 0 && scatter < HIGHEST_VALUE ? (float)scatter : 0,
                       .readings = (uint32_t)json_integer_value(json_array_get(cells, 3))});
  }
}

/* A rail's usual latency is that of the smallest size, which is not recorded; so it is left out. */
static void read_rail(reader_t *reader, const json_t *row) {
  static const char *const metrics[] = {"tx", "rx"};
  for (size_t i = 0; i < SHK_COUNT_OF(metrics); i++) {
    shk_track_t track = network_track(row, metrics[i]);
    track.is_coarse = true;
    for (uint32_t host = 0; host < reader->result->host_count; host++) {
      if (reader->result->hosts[host].measured) {
        add(&reader->tracks, &track,
            lone_figure(&track, host, 0, shk_member_number(row, "bandwidth_GBps")));
      }
    }
  }
}

/* Free memory, and so the size of a memtest, is never quite the same; a longer burn runs hotter. */
static void describe_work(const shk_result_t *result, const json_t *row, shk_track_t *track) {
  const char *check = shk_member_text(row, "check");
  const char *size = shk_member_text(row, "size");
  const bool is_memtest = strcmp(check, "memtest") == 0;
  track->bytes = is_memtest ? strtoull(size, NULL, 10) : SHK_ANY_BYTES;
  shk_format(track->work, sizeof track->work, "%s %s %s", shk_member_text(row, "backend"),
             track->unit, is_memtest ? "" : size);
  if (strcmp(check, "burn") == 0) {
    shk_format_append(track->work, sizeof track->work, " %s %s",
                      shk_result_setting(result, "level"), shk_result_setting(result, "duration"));
  }
}

/* The speed of managed memory is erratic on healthy GPUs. */
static void read_device(reader_t *reader, const json_t *row) {
  const char *check = shk_member_text(row, "check");
  const json_t *contended = json_object_get(row, "contended");
  if (strcmp(check, "uvm") == 0 || json_is_true(json_object_get(row, "under_load"))) {
    return;
  }
  if (contended != NULL ? json_is_true(contended)
                        : shk_member_number(row, "contention") > CONTENDED_SHARE) {
    reader->tracks.contended++;
    return;
  }
  shk_track_t track = {.family = SHK_FAMILY_DEVICES,
                       .is_cpu = strcmp(shk_member_text(row, "backend"), "cpu") == 0,
                       .keeps_slowest = json_object_get(row, "peer") != NULL};
  shk_format(track.what, sizeof track.what, "%s %s", check, shk_member_text(row, "metric"));
  shk_format(track.unit, sizeof track.unit, "%s", shk_member_text(row, "unit"));
  shk_format(track.model, sizeof track.model, "%s", shk_member_text(row, "model"));
  if (shk_member_count(row, "processors") > 0) {
    shk_format_append(track.model, sizeof track.model, "\n%ju",
                      (uintmax_t)shk_member_count(row, "processors"));
  }
  describe_work(reader->result, row, &track);
  add(&reader->tracks, &track,
      lone_figure(&track, shk_directory_find(reader->directory, shk_member_text(row, "host")),
                  shk_member_count(row, "device"), shk_member_number(row, "value")));
}

static shk_track_t collective_track(const json_t *row) {
  shk_track_t track = {
      .family = SHK_FAMILY_COLLECTIVES, .unit = "us", .bytes = SHK_ANY_BYTES, .is_time = true};
  const char *op = shk_member_text(row, "op");
  const bool reduces = op[0] != '\0' && strcmp(op, "none") != 0;
  shk_format(track.what, sizeof track.what, "%s (%s%s%s) of %ju ranks",
             shk_member_text(row, "name"), shk_member_text(row, "dtype"), reduces ? ", " : "",
             reduces ? op : "", (uintmax_t)shk_member_count(row, "ranks"));
  static const char *const numbered[] = {"root", "group"};
  for (size_t i = 0; i < SHK_COUNT_OF(numbered); i++) {
    if (shk_member_number(row, numbered[i]) > 0) {
      shk_format_append(track.what, sizeof track.what, ", %s %.0f", numbered[i],
                        shk_member_number(row, numbered[i]));
    }
  }
  shk_format(track.rail, sizeof track.rail, "%s", shk_member_text(row, "rail"));
  return track;
}

bool shk_track_has_row(const shk_track_t *track, const shk_figure_t *figure, const json_t *row) {
  if (shk_member_count(row, "bytes") != figure->part) {
    return false;
  }
  const shk_track_t own = collective_track(row);
  return is_same(track, &own);
}

static void read_collective(reader_t *reader, const json_t *row) {
  const shk_track_t track = collective_track(row);
  add(&reader->tracks, &track,
      lone_figure(&track, 0, shk_member_count(row, "bytes"), shk_member_number(row, "time_us")));
}

static int by_subject(const void *left, const void *right) {
  const shk_figure_t *a = left;
  const shk_figure_t *b = right;
  if (a->host != b->host) {
    return a->host < b->host ? -1 : 1;
  }
  return (a->part > b->part) - (a->part < b->part);
}

/* Makes one figure of several that have the same subject. */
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

static void settle(shk_track_t *track) {
  size_t kept = 0;
  if (track->figures != NULL) {
    qsort(track->figures, track->count, sizeof *track->figures, by_subject);
    for (size_t first = 0, end = 0; first < track->count; first = end) {
      while (end < track->count && by_subject(&track->figures[first], &track->figures[end]) == 0) {
        end++;
      }
      track->figures[kept++] = fold(track, track->figures + first, end - first);
    }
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

static void read_rows(reader_t *reader, const char *section,
                      void (*read_row)(reader_t *, const json_t *)) {
  const json_t *rows = json_object_get(reader->result->sections, section);
  for (size_t i = 0; i < json_array_size(rows); i++) {
    read_row(reader, json_array_get(rows, i));
  }
}

shk_tracks_t shk_tracks_read(const shk_result_t *result, const shk_directory_t *directory,
                             shk_family_t family) {
  reader_t reader = {.result = result, .directory = directory};
  if (family == SHK_FAMILY_DEVICES) {
    read_rows(&reader, "devices", read_device);
  } else if (family == SHK_FAMILY_NETWORK) {
    read_rows(&reader, "node_figures", read_node_figures);
    if (reader.tracks.count == 0) {
      read_rows(&reader, "pingpong", read_rail);
    }
  } else if (shk_result_setting(result, "level")[0] == '\0') { /* `check` only verifies its own */
    read_rows(&reader, "collectives", read_collective);
  }
  if (reader.tracks.items != NULL) {
    for (size_t i = 0; i < reader.tracks.count; i++) {
      settle(&reader.tracks.items[i]);
    }
    qsort(reader.tracks.items, reader.tracks.count, sizeof(shk_track_t), most_telling_first);
  }
  return reader.tracks;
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
