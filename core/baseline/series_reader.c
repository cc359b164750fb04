/* From the rows of a result's sections to figures. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/baseline/series.h"
#include "core/report/nodes.h"

/* Between these, no ratio of scores leaves a float's range. */
#define LOWEST_VALUE 1e-12
#define HIGHEST_VALUE 1e12

/* For rows that do not say whether they were contended. */
#define CONTENDED_SHARE 0.1

typedef struct {
  const shk_result_t *result;
  const shk_host_index_t *host_index;
  json_t *runs;          /* of a merge: its rows of "merged" that hold a "run", by their file */
  json_t *logs;          /* the rows of "nccl_tests", by their source */
  uint64_t nodes;        /* that took part */
  shk_nameset_t labels;  /* of the runs that the rows name */
  shk_provenance_t from; /* of the current row */
  shk_series_set_t series_set;
} reader_t;

static const char *setting_in(const json_t *holder, const char *option) {
  return shk_member_text(json_object_get(json_object_get(holder, "run"), "settings"), option);
}

const char *shk_result_setting(const shk_result_t *result, const char *option) {
  return setting_in(result->sections, option);
}

/* In the run that the row came from. */
static const char *setting_of(const reader_t *reader, const json_t *row, const char *option) {
  const json_t *merged = json_object_get(reader->runs, shk_member_text(row, "file"));
  return setting_in(merged != NULL ? merged : reader->result->sections, option);
}

static float score_of(const shk_figure_series_t *series, double value) {
  return value >= LOWEST_VALUE && value <= HIGHEST_VALUE ? (float)shk_series_value(series, value)
                                                         : 0;
}

static shk_figure_t lone_figure(const reader_t *reader, const shk_figure_series_t *series,
                                uint32_t host, uint64_t part, double value) {
  const float score = score_of(series, value);
  return (shk_figure_t){.host = host,
                        .part = part,
                        .median = score,
                        .best = score,
                        .readings = 1,
                        .from = reader->from};
}

static shk_figure_series_t network_series(const json_t *row, const char *metric) {
  shk_figure_series_t series = {.family = SHK_FAMILY_NETWORK,
                                .is_time = strcmp(metric, "latency") == 0};
  series.bytes =
      json_object_get(row, "bytes") == NULL ? SHK_ANY_BYTES : shk_member_count(row, "bytes");
  if (!series.is_time) {
    series.direction = strcmp(metric, "tx") == 0 ? SHK_DIRECTION_TX : SHK_DIRECTION_RX;
  }
  shk_format(series.what, sizeof series.what, "%s%s", metric, series.is_time ? "" : " bandwidth");
  shk_format(series.rail, sizeof series.rail, "%s", shk_member_text(row, "rail"));
  shk_format(series.unit, sizeof series.unit, "%s", series.is_time ? "us" : "GB/s");
  return series;
}

static void read_node_figures(reader_t *reader, const json_t *row) {
  const shk_figure_series_t series = network_series(row, shk_member_text(row, "metric"));
  json_t *hosts = json_object_get(row, "hosts");
  for (void *at = json_object_iter(hosts); at != NULL; at = json_object_iter_next(hosts, at)) {
    const json_t *cells = json_object_iter_value(at);
    const double spread = json_number_value(json_array_get(cells, 2));
    shk_series_set_add(
        &reader->series_set, &series,
        (shk_figure_t){.host = shk_host_index_find(reader->host_index, json_object_iter_key(at)),
                       .median = score_of(&series, json_number_value(json_array_get(cells, 0))),
                       .best = score_of(&series, json_number_value(json_array_get(cells, 1))),
                       .spread = spread > 0 && spread < HIGHEST_VALUE ? (float)spread : 0,
                       .readings = (uint32_t)shk_json_count(json_array_get(cells, 3)),
                       .from = reader->from});
  }
}

/* A rail's latency is left out: it is for the smallest message size, which the row does not
 * record. */
static void read_rail(reader_t *reader, const json_t *row) {
  static const char *const metrics[] = {"tx", "rx"};
  for (size_t i = 0; i < SHK_COUNT_OF(metrics); i++) {
    shk_figure_series_t series = network_series(row, metrics[i]);
    series.is_coarse = true;
    for (uint32_t host = 0; host < reader->result->host_count; host++) {
      if (reader->result->hosts[host].measured) {
        shk_series_set_add(
            &reader->series_set, &series,
            lone_figure(reader, &series, host, 0, shk_member_number(row, "bandwidth_GBps")));
      }
    }
  }
}

/* Describes the work, so that only like work is compared. A memtest's size follows the free memory,
 * so it need only be close. A burn's duration matters, since a longer one runs hotter. */
static void describe_work(const reader_t *reader, const json_t *row, shk_figure_series_t *series) {
  const char *check = shk_member_text(row, "check");
  const char *size = shk_member_text(row, "size");
  const bool is_memtest = strcmp(check, "memtest") == 0;
  series->bytes = is_memtest ? strtoull(size, NULL, 10) : SHK_ANY_BYTES;
  shk_format(series->work, sizeof series->work, "%s %s %s", shk_member_text(row, "backend"),
             series->unit, is_memtest ? "" : size);
  if (strcmp(check, "burn") == 0) {
    shk_format_append(series->work, sizeof series->work, " %s %s", setting_of(reader, row, "level"),
                      setting_of(reader, row, "duration"));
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
    reader->series_set.contended++;
    return;
  }
  shk_figure_series_t series = {.family = SHK_FAMILY_DEVICES,
                                .is_cpu = strcmp(shk_member_text(row, "backend"), "cpu") == 0,
                                .keeps_slowest = json_object_get(row, "peer") != NULL};
  shk_format(series.what, sizeof series.what, "%s %s", check, shk_member_text(row, "metric"));
  shk_format(series.unit, sizeof series.unit, "%s", shk_member_text(row, "unit"));
  shk_format(series.model, sizeof series.model, "%s", shk_member_text(row, "model"));
  if (shk_member_count(row, "processors") > 0) {
    shk_format_append(series.model, sizeof series.model, "\n%ju",
                      (uintmax_t)shk_member_count(row, "processors"));
  }
  describe_work(reader, row, &series);
  shk_series_set_add(
      &reader->series_set, &series,
      lone_figure(reader, &series,
                  shk_host_index_find(reader->host_index, shk_member_text(row, "host")),
                  shk_member_count(row, "device"), shk_member_number(row, "value")));
}

static shk_figure_series_t collective_series(const json_t *row) {
  shk_figure_series_t series = {
      .family = SHK_FAMILY_COLLECTIVES, .unit = "us", .bytes = SHK_ANY_BYTES, .is_time = true};
  const char *op = shk_member_text(row, "op");
  const bool reduces = op[0] != '\0' && strcmp(op, "none") != 0;
  shk_format(series.what, sizeof series.what, "%s (%s%s%s) of %ju ranks",
             shk_member_text(row, "name"), shk_member_text(row, "dtype"), reduces ? ", " : "",
             reduces ? op : "", (uintmax_t)shk_member_count(row, "ranks"));
  static const char *const numbered[] = {"root", "group"};
  for (size_t i = 0; i < SHK_COUNT_OF(numbered); i++) {
    if (shk_member_number(row, numbered[i]) > 0) {
      shk_format_append(series.what, sizeof series.what, ", %s %.0f", numbered[i],
                        shk_member_number(row, numbered[i]));
    }
  }
  shk_format(series.rail, sizeof series.rail, "%s", shk_member_text(row, "rail"));
  return series;
}

bool shk_series_has_row(const shk_figure_series_t *series, const shk_figure_t *figure,
                        const json_t *row) {
  if (shk_member_count(row, "bytes") != figure->part) {
    return false;
  }
  shk_figure_series_t own = collective_series(row);
  memcpy(own.model, series->model, sizeof own.model);
  return shk_series_same_work(series, &own);
}

/* 0 for a row of a merge, unless its log says. */
static uint64_t nodes_of_collective(const reader_t *reader, const json_t *row, const json_t *log) {
  if (log != NULL) {
    return json_array_size(json_object_get(log, "hosts"));
  }
  return json_object_get(row, "file") != NULL
             ? 0
             : SHK_MIN(reader->nodes, shk_member_count(row, "ranks"));
}

/* Skips the rows of `check` (the runs with a level), which verifies collectives but does not
 * benchmark them. */
static void read_collective(reader_t *reader, const json_t *row) {
  const json_t *log = json_object_get(reader->logs, shk_member_text(row, "source"));
  if (log == NULL && setting_of(reader, row, "level")[0] != '\0') {
    return;
  }
  shk_figure_series_t series = collective_series(row);
  const uint64_t nodes = nodes_of_collective(reader, row, log);
  if (nodes > 0) {
    shk_format(series.model, sizeof series.model, "on %ju nodes", (uintmax_t)nodes);
  }
  shk_series_set_add(&reader->series_set, &series,
                     lone_figure(reader, &series, 0, shk_member_count(row, "bytes"),
                                 shk_member_number(row, "time_us")));
}

uint64_t shk_sortable_time(const char *text) {
  static const char shape[] = "0000-00-00T00:00:00Z";
  uint64_t digits = 0;
  for (size_t i = 0; i < sizeof shape; i++) {
    if (shape[i] == '0' && text[i] >= '0' && text[i] <= '9') {
      digits = (10 * digits) + (uint64_t)(text[i] - '0');
    } else if (text[i] != shape[i]) {
      return 0;
    }
  }
  return digits;
}

static void set_provenance(reader_t *reader, const json_t *row) {
  shk_provenance_t from = {.hosts = (uint32_t)json_object_size(json_object_get(row, "hosts")),
                           .started = shk_sortable_time(shk_member_text(row, "started")),
                           .file = json_object_get(row, "file")};
  char label[PATH_MAX];
  shk_format(label, sizeof label, "%ju %s", (uintmax_t)from.started, shk_member_text(row, "file"));
  if (shk_nameset_add(&reader->labels, label, &from.run, NULL) != SHK_OK) {
    reader->series_set.out_of_memory = true;
  }
  reader->series_set.run_count = reader->labels.count;
  reader->from = from;
}

static void read_rows(reader_t *reader, const char *section,
                      void (*read_row)(reader_t *, const json_t *)) {
  const json_t *rows = json_object_get(reader->result->sections, section);
  for (size_t i = 0; i < json_array_size(rows); i++) {
    set_provenance(reader, json_array_get(rows, i));
    read_row(reader, json_array_get(rows, i));
  }
}

/* A new object of the section's rows that have the member, by their text under `key`. */
static json_t *index_rows(reader_t *reader, const char *section, const char *member,
                          const char *key) {
  const json_t *rows = json_object_get(reader->result->sections, section);
  json_t *index = json_object();
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    if (json_object_get(row, member) != NULL &&
        json_object_set(index, shk_member_text(row, key), row) != 0) {
      reader->series_set.out_of_memory = true;
    }
  }
  return index;
}

static uint64_t count_nodes(const shk_result_t *result) {
  uint64_t count = 0;
  for (uint32_t host = 0; host < result->host_count; host++) {
    count += result->hosts[host].left_out ? 0 : 1;
  }
  return shk_hosts_are_ranks(result) ? 1 : count;
}

shk_series_set_t shk_series_set_read(const shk_result_t *result, const shk_host_index_t *host_index,
                                     shk_family_t family) {
  reader_t reader = {.result = result, .host_index = host_index, .nodes = count_nodes(result)};
  reader.runs = index_rows(&reader, "merged", "run", "file");
  reader.logs = index_rows(&reader, "nccl_tests", "source", "source");
  if (family == SHK_FAMILY_DEVICES) {
    read_rows(&reader, "devices", read_device);
  } else if (family == SHK_FAMILY_NETWORK) {
    read_rows(&reader, "node_figures", read_node_figures);
    if (reader.series_set.count == 0) {
      read_rows(&reader, "pingpong", read_rail);
    }
  } else {
    read_rows(&reader, "collectives", read_collective);
  }
  json_decref(reader.runs);
  json_decref(reader.logs);
  shk_nameset_free(&reader.labels);
  shk_series_set_finish(&reader.series_set);
  return reader.series_set;
}
