/* Fills the maps from the spooled pairs, one at a time. */
#include <stdlib.h>

#include "core/report/maps/pair_maps.h"

typedef struct {
  const shk_result_t *result;
  shk_pair_maps_t *maps;
  shk_map_grid_t grid;
  const shk_nameset_t *names; /* the sink's */
  uint32_t *hosts;            /* for each name */
} builder_t;

static shk_cell_t *make_cells(const builder_t *builder) {
  return shk_pool_alloc(&builder->maps->pool, (size_t)builder->grid.side * builder->grid.side,
                        sizeof(shk_cell_t));
}

/* *rail is NULL if there are too many. */
static shk_status_t find_rail(const builder_t *builder, const char *name, shk_rail_maps_t **rail,
                              shk_error_t *error) {
  shk_pair_maps_t *maps = builder->maps;
  uint32_t index = 0;
  *rail = shk_nameset_find(&maps->names, name, &index) ? &maps->rails[index] : NULL;
  if (*rail != NULL || maps->names.count == SHK_MOST_MAPPED_RAILS) {
    return SHK_OK;
  }
  SHK_TRY(shk_nameset_add(&maps->names, name, &index, error));
  *rail = &maps->rails[index];
  **rail = (shk_rail_maps_t){.faults = make_cells(builder)};
  const bool made = shk_host_order_make(&maps->pool, builder->result, name, &(*rail)->host_order);
  return made && (*rail)->faults != NULL ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

static shk_status_t add_map(const builder_t *builder, shk_rail_maps_t *rail, shk_metric_t metric,
                            uint64_t bytes, shk_error_t *error) {
  shk_pool_t *pool = &builder->maps->pool;
  rail->maps =
      shk_pool_grow(pool, rail->maps, rail->map_count, &rail->map_capacity, sizeof *rail->maps);
  if (rail->map_count == rail->map_capacity) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  builder->maps->map_count++;
  shk_pair_map_t *map = &rail->maps[rail->map_count++];
  *map = (shk_pair_map_t){.metric = metric,
                          .bytes = bytes,
                          .grid = builder->grid,
                          .cells = make_cells(builder),
                          .tallies = shk_pool_alloc(pool, 2 * (size_t)builder->maps->host_count,
                                                    sizeof(shk_code_sum_t)),
                          .histogram = shk_pool_alloc(pool, SHK_CODE_FAILED, sizeof(uint32_t))};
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
static shk_status_t add_reading(const builder_t *builder, shk_rail_maps_t *rail,
                                shk_metric_t metric, uint64_t bytes, shk_cell_t reading,
                                shk_error_t *error) {
  size_t at = 0;
  size_t sizes = 0;
  for (; at < rail->map_count; at++) {
    if (rail->maps[at].metric == metric && rail->maps[at].bytes == bytes) {
      break;
    }
    sizes += rail->maps[at].metric == metric ? 1 : 0;
  }
  if (at == rail->map_count) {
    if (sizes > 0 && builder->maps->map_count >= SHK_MOST_MAPS) {
      builder->maps->left_out++;
      return SHK_OK;
    }
    SHK_TRY(add_map(builder, rail, metric, bytes, error));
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

static shk_status_t add_pair(const builder_t *builder, const shk_spooled_pair_t *pair,
                             shk_error_t *error) {
  shk_rail_maps_t *rail = NULL;
  const uint32_t source = builder->hosts[pair->source];
  const uint32_t destination = builder->hosts[pair->destination];
  if (source != SHK_NO_HOST && destination != SHK_NO_HOST) {
    SHK_TRY(find_rail(builder, builder->names->names[pair->rail], &rail, error));
  }
  if (rail == NULL || source == destination) {
    builder->maps->left_out += rail == NULL ? 1 : 0;
    return SHK_OK;
  }
  // codechecker_false_positive [core.NullDereference] a rail gets its host order when it is named
  shk_cell_t reading = {.row = (uint16_t)rail->host_order.positions[source],
                        .column = (uint16_t)rail->host_order.positions[destination]};
  if (pair->status != SHK_PAIR_OK) {
    const bool failed = pair->status == SHK_PAIR_FAILED;
    (*(failed ? &rail->failed : &rail->corrupt))++;
    reading.code = failed ? SHK_CODE_FAILED : SHK_CODE_CORRUPT;
    shk_cell_keep_worst(SHK_METRIC_LATENCY, reading, cell_at(rail->faults, builder->grid, reading));
  }
  reading.code = shk_code_of(pair->bandwidth_GBps);
  if (reading.code != 0) {
    SHK_TRY(add_reading(builder, rail, SHK_METRIC_BANDWIDTH, pair->bytes, reading, error));
  }
  reading.code = shk_code_of(pair->latency_us);
  return reading.code == 0
             ? SHK_OK
             : add_reading(builder, rail, SHK_METRIC_LATENCY, pair->bytes, reading, error);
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
static shk_status_t finish_rail(const builder_t *builder, shk_rail_maps_t *rail,
                                shk_error_t *error) {
  if (rail->map_count == 0) {
    SHK_TRY(add_map(builder, rail, SHK_METRIC_BANDWIDTH, 0, error));
  }
  qsort(rail->maps, rail->map_count, sizeof *rail->maps, compare_maps);
  for (size_t k = 0; k < rail->map_count; k++) {
    for (size_t i = 0; i < (size_t)builder->grid.side * builder->grid.side; i++) {
      shk_cell_keep_worst(rail->maps[k].metric, rail->faults[i], &rail->maps[k].cells[i]);
    }
  }
  return SHK_OK;
}

shk_status_t shk_pair_maps_make(const shk_result_t *result, const shk_pair_sink_t *sink,
                                shk_pair_maps_t *maps, shk_error_t *error) {
  *maps = (shk_pair_maps_t){.host_count = sink->spool == NULL ? 0 : result->host_count};
  if (sink->spool == NULL) {
    return SHK_OK;
  }
  const builder_t builder = {
      .result = result,
      .maps = maps,
      .grid = shk_map_grid_of(result->host_count, SHK_MAP_SIDE),
      .names = &sink->names,
      .hosts = shk_pool_alloc(&maps->pool, sink->names.count, sizeof(uint32_t))};
  if (builder.hosts == NULL || sink->failed || fseek(sink->spool, 0, SEEK_SET) != 0) {
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "there was no room for a copy of the pairs");
  }
  for (uint32_t i = 0; i < sink->names.count; i++) {
    builder.hosts[i] = shk_result_find_host(result, sink->names.names[i]);
  }
  shk_spooled_pair_t pair;
  while (fread(&pair, sizeof pair, 1, sink->spool) == 1) {
    SHK_TRY(add_pair(&builder, &pair, error));
  }
  for (uint32_t i = 0; i < maps->names.count; i++) {
    SHK_TRY(finish_rail(&builder, &maps->rails[i], error));
  }
  return ferror(sink->spool) == 0 ? SHK_OK
                                  : SHK_FAIL_ERRNO(error, "cannot read the copy of the pairs");
}

void shk_pair_maps_free(shk_pair_maps_t *maps) {
  for (uint32_t i = 0; i < maps->names.count; i++) {
    shk_nameset_free(&maps->rails[i].host_order.switches);
  }
  shk_nameset_free(&maps->names);
  shk_pool_free(&maps->pool, NULL);
  *maps = (shk_pair_maps_t){0};
}
