/* Fills the maps from pairs.csv, a row at a time. */
#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/import/pairs_reader.h"
#include "core/report/maps/pair_maps.h"

enum { MOST_RAILS = 32 };

typedef struct {
  const shk_result_t *result;
  shk_pair_maps_t *maps;
  shk_map_grid_t grid;
  shk_nameset_t labels; /* each host's; and each without its domain, as a merged file may have it */
  uint32_t *hosts;      /* for each label */
} reader_t;

static void drop_domain(const char *label, char *bare, size_t size) {
  char node[SHK_HOST_NAME_SIZE];
  const size_t length = strcspn(label, "/");
  shk_format(node, sizeof node, "%.*s", (int)length, label);
  shk_format(bare, size, "%.*s%s", (int)(strlen(node) - strlen(shk_host_domain(node))), node,
             label + length);
}

static shk_status_t learn_labels(reader_t *reader, shk_error_t *error) {
  const uint32_t count = reader->result->host_count;
  reader->hosts = calloc((2 * (size_t)count) + 1, sizeof *reader->hosts);
  if (reader->hosts == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (uint32_t i = 0; i < 2 * count; i++) {
    const uint32_t host = i < count ? i : i - count;
    const uint32_t known = reader->labels.count;
    const char *label = reader->result->hosts[host].label;
    char bare[2 * SHK_HOST_NAME_SIZE];
    uint32_t index = 0;
    drop_domain(label, bare, sizeof bare);
    SHK_TRY(shk_nameset_add(&reader->labels, i < count ? label : bare, &index, error));
    reader->hosts[index] = index == known ? host : reader->hosts[index];
  }
  return SHK_OK;
}

static bool find_host(const reader_t *reader, const char *label, uint32_t *host) {
  uint32_t index = 0;
  if (!shk_nameset_find(&reader->labels, label, &index)) {
    char bare[2 * SHK_HOST_NAME_SIZE];
    drop_domain(label, bare, sizeof bare);
    if (!shk_nameset_find(&reader->labels, bare, &index)) {
      return false;
    }
  }
  *host = reader->hosts[index];
  return true;
}

static shk_cell_t *make_cells(shk_map_grid_t grid) {
  return calloc(((size_t)grid.side * grid.side) + 1, sizeof(shk_cell_t));
}

/* *rail is NULL if there are too many. */
static shk_status_t find_rail(const reader_t *reader, const char *name, shk_rail_maps_t **rail,
                              shk_error_t *error) {
  shk_pair_maps_t *maps = reader->maps;
  uint32_t index = 0;
  *rail = shk_nameset_find(&maps->names, name, &index) ? &maps->rails[index] : NULL;
  if (*rail != NULL || maps->names.count == MOST_RAILS) {
    return SHK_OK;
  }
  shk_rail_maps_t *grown =
      shk_array_reserve(maps->rails, &maps->rail_capacity, maps->names.count + 1, sizeof *grown);
  if (grown == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  maps->rails = grown;
  SHK_TRY(shk_nameset_add(&maps->names, name, &index, error));
  *rail = &grown[index];
  **rail = (shk_rail_maps_t){.faults = make_cells(reader->grid)};
  SHK_TRY(shk_host_order_make(reader->result, name, &(*rail)->host_order, error));
  return (*rail)->faults == NULL ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

static shk_status_t add_map(const reader_t *reader, shk_rail_maps_t *rail, shk_metric_t metric,
                            uint64_t bytes, shk_error_t *error) {
  shk_pair_map_t *grown =
      shk_array_reserve(rail->maps, &rail->map_capacity, rail->map_count + 1, sizeof *grown);
  if (grown == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  rail->maps = grown;
  reader->maps->map_count++;
  shk_pair_map_t *map = &grown[rail->map_count++];
  *map = (shk_pair_map_t){
      .metric = metric,
      .bytes = bytes,
      .grid = reader->grid,
      .cells = make_cells(reader->grid),
      .tallies = calloc((2 * (size_t)reader->maps->host_count) + 1, sizeof(shk_code_sum_t)),
      .histogram = calloc(SHK_CODE_FAILED, sizeof(uint32_t))};
  const bool whole = map->cells != NULL && map->tallies != NULL && map->histogram != NULL;
  return whole ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

static shk_cell_t *cell_at(shk_cell_t *cells, shk_map_grid_t grid, shk_cell_t reading) {
  return &cells[((size_t)(reading.row / grid.span) * grid.side) + (reading.column / grid.span)];
}

static void enter(shk_pair_map_t *map, shk_cell_t reading) {
  shk_code_sum_t *tallies[] = {&map->tallies[2 * (size_t)reading.row],
                               &map->tallies[(2 * (size_t)reading.column) + 1]};
  for (size_t i = 0; i < SHK_COUNT_OF(tallies); i++) {
    tallies[i]->sum += reading.code;
    tallies[i]->count++;
  }
  shk_cell_keep_worst(map->metric, reading, cell_at(map->cells, map->grid, reading));
}

static shk_cell_t mirror(shk_cell_t reading) {
  return (shk_cell_t){.code = reading.code, .row = reading.column, .column = reading.row};
}

/* A rail's first map of each metric is never refused, so a sweep of sizes crowds out no rail. */
static shk_status_t add_reading(const reader_t *reader, shk_rail_maps_t *rail, shk_metric_t metric,
                                uint64_t bytes, shk_cell_t reading, shk_error_t *error) {
  size_t at = 0;
  size_t sizes = 0;
  for (; at < rail->map_count; at++) {
    if (rail->maps[at].metric == metric && rail->maps[at].bytes == bytes) {
      break;
    }
    sizes += rail->maps[at].metric == metric ? 1 : 0;
  }
  if (at == rail->map_count) {
    if (sizes > 0 && reader->maps->map_count >= SHK_MOST_MAPS) {
      reader->maps->left_out++;
      return SHK_OK;
    }
    SHK_TRY(add_map(reader, rail, metric, bytes, error));
  }
  shk_pair_map_t *map = &rail->maps[at];
  map->readings++;
  map->histogram[reading.code]++;
  enter(map, reading);
  if (metric == SHK_METRIC_LATENCY) {
    enter(map, mirror(reading));
  }
  return SHK_OK;
}

static shk_status_t visit(void *context, const shk_pair_row_t *row, bool auto_sized,
                          shk_error_t *error) {
  const reader_t *reader = context;
  shk_rail_maps_t *rail = NULL;
  uint32_t source = 0;
  uint32_t destination = 0;
  if (find_host(reader, row->source, &source) &&
      find_host(reader, row->destination, &destination)) {
    SHK_TRY(find_rail(reader, row->rail, &rail, error));
  }
  if (rail == NULL || source == destination) {
    reader->maps->left_out += rail == NULL ? 1 : 0;
    return SHK_OK;
  }
  shk_cell_t reading = {.row = (uint16_t)rail->host_order.positions[source],
                        .column = (uint16_t)rail->host_order.positions[destination]};
  if (strcmp(row->status, "ok") != 0) {
    const bool failed = strcmp(row->status, "failed") == 0;
    (*(failed ? &rail->failed : &rail->corrupt))++;
    reading.code = failed ? SHK_CODE_FAILED : SHK_CODE_CORRUPT;
    shk_cell_keep_worst(SHK_METRIC_LATENCY, reading, cell_at(rail->faults, reader->grid, reading));
  }
  reading.code = shk_code_of(row->bytes_per_second / 1e9);
  if (reading.code != 0) {
    SHK_TRY(add_reading(reader, rail, SHK_METRIC_BANDWIDTH, auto_sized ? 0 : row->bytes, reading,
                        error));
  }
  reading.code = shk_code_of(row->latency_ns / 1e3);
  return reading.code == 0
             ? SHK_OK
             : add_reading(reader, rail, SHK_METRIC_LATENCY, row->bytes, reading, error);
}

static int compare_maps(const void *left, const void *right) {
  const shk_pair_map_t *a = left;
  const shk_pair_map_t *b = right;
  if (a->metric != b->metric) {
    return a->metric == SHK_METRIC_BANDWIDTH ? -1 : 1;
  }
  return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* A rail on which nothing got through still gets a map, to show that. */
static shk_status_t finish_rail(const reader_t *reader, shk_rail_maps_t *rail, shk_error_t *error) {
  if (rail->map_count == 0) {
    SHK_TRY(add_map(reader, rail, SHK_METRIC_BANDWIDTH, 0, error));
  }
  qsort(rail->maps, rail->map_count, sizeof *rail->maps, compare_maps);
  for (size_t k = 0; k < rail->map_count; k++) {
    for (size_t i = 0; i < (size_t)reader->grid.side * reader->grid.side; i++) {
      shk_cell_keep_worst(rail->maps[k].metric, rail->faults[i], &rail->maps[k].cells[i]);
    }
  }
  return SHK_OK;
}

static shk_status_t read_all(reader_t *reader, shk_pairs_reader_t *rows, shk_lines_t *lines,
                             shk_error_t *error) {
  char *line = NULL;
  SHK_TRY(learn_labels(reader, error));
  SHK_TRY(shk_lines_next(lines, &line, error));
  while (line != NULL) {
    SHK_TRY(shk_pairs_read_line(rows, line, error));
    SHK_TRY(shk_lines_next(lines, &line, error));
  }
  SHK_TRY(shk_pairs_finish(rows, error));
  for (uint32_t i = 0; i < reader->maps->names.count; i++) {
    SHK_TRY(finish_rail(reader, &reader->maps->rails[i], error));
  }
  return SHK_OK;
}

shk_status_t shk_pair_maps_read(const shk_result_t *result, shk_lines_t *lines,
                                shk_pair_maps_t *maps, shk_error_t *error) {
  *maps = (shk_pair_maps_t){.host_count = result->host_count};
  reader_t reader = {
      .result = result, .maps = maps, .grid = shk_map_grid_of(result->host_count, SHK_MAP_SIDE)};
  shk_pairs_reader_t rows = {.visit = visit, .context = &reader};
  const shk_status_t status = read_all(&reader, &rows, lines, error);
  shk_pairs_reader_free(&rows);
  shk_nameset_free(&reader.labels);
  free(reader.hosts);
  return status;
}

void shk_pair_maps_free(shk_pair_maps_t *maps) {
  for (uint32_t i = 0; i < maps->names.count; i++) {
    shk_rail_maps_t *rail = &maps->rails[i];
    for (size_t k = 0; k < rail->map_count; k++) {
      free(rail->maps[k].cells);
      free(rail->maps[k].tallies);
      free(rail->maps[k].histogram);
    }
    free(rail->maps);
    free(rail->faults);
    shk_host_order_free(&rail->host_order);
  }
  free(maps->rails);
  shk_nameset_free(&maps->names);
  *maps = (shk_pair_maps_t){0};
}
