/* The pairs of a run as heat maps, in memory that does not grow with the number of pairs. Where a
 * cell stands for several pairs it keeps the worst of them, so no fault is averaged away. */
#ifndef CORE_REPORT_MAPS_PAIR_MAPS_H
#define CORE_REPORT_MAPS_PAIR_MAPS_H

#include "core/report/maps/host_order.h"
#include "core/report/pair_sink.h"

SHK_BEGIN_DECLS

enum { SHK_MAP_SIDE = 256, SHK_MOST_MAPS = 96, SHK_MOST_MAPPED_RAILS = 32 };

/* A figure in 16 bits: 1,024 steps to each doubling, so it is kept to 0.04%. 0 is no figure. */
enum { SHK_CODES_IN_A_DOUBLING = 1024, SHK_CODE_FAILED = 0xFFFE, SHK_CODE_CORRUPT = 0xFFFF };
uint16_t shk_code_of(double figure);
double shk_code_figure(uint16_t code);

typedef enum { SHK_METRIC_BANDWIDTH /* in GB/s */, SHK_METRIC_LATENCY /* in us */ } shk_metric_t;

/* A reading, with the positions of its sender and its receiver in the host order. */
typedef struct {
  uint16_t code;
  uint16_t row;
  uint16_t column;
} shk_cell_t;

/* `side` cells each way, each covering `span` hosts each way. */
typedef struct {
  uint32_t side;
  uint32_t span;
} shk_map_grid_t;

/* The finest grid, with a span that is a power of two, of no more than `most_side` cells a side. */
shk_map_grid_t shk_map_grid_of(uint32_t host_count, uint32_t most_side);

typedef struct {
  uint64_t sum; /* of codes */
  uint64_t count;
} shk_code_sum_t;

/* A round trip has no direction, so a latency is in both of its pair's cells. A pair that failed
 * or was corrupt shows in all the maps of its rail. */
typedef struct {
  shk_metric_t metric;
  uint64_t bytes; /* of a message; 0 if unknown, or chosen to suit each link */
  uint64_t readings;
  shk_map_grid_t grid;
  shk_cell_t *cells;
  shk_code_sum_t *tallies; /* for each position: of its row, and then of its column */
  uint32_t *histogram;     /* readings by code */
} shk_pair_map_t;

typedef struct {
  shk_host_order_t host_order;
  shk_pair_map_t *maps; /* bandwidth first, and then by size */
  size_t map_count;
  size_t map_capacity;
  shk_cell_t *faults;
  uint64_t failed; /* rows */
  uint64_t corrupt;
} shk_rail_maps_t;

typedef struct {
  uint32_t host_count;
  shk_nameset_t names; /* of the rails */
  shk_rail_maps_t rails[SHK_MOST_MAPPED_RAILS];
  shk_pool_t pool;
  size_t map_count;
  uint64_t left_out; /* readings of unknown hosts, or that would need more than SHK_MOST_MAPS */
} shk_pair_maps_t;

/* From the pairs that the sink has spooled, if any, whose hosts are the result's. Free the maps
 * even after a failure. */
shk_status_t shk_pair_maps_make(const shk_result_t *result, const shk_pair_sink_t *sink,
                                shk_pair_maps_t *maps, shk_error_t *error);
void shk_pair_maps_free(shk_pair_maps_t *maps);

/* The worst reading in a cell of a grid that is no finer than the map's own. */
shk_cell_t shk_pair_map_cell(const shk_pair_map_t *map, shk_map_grid_t grid, uint32_t row,
                             uint32_t column);

/* The code below which that share of the readings lie; 0 if there are none. */
uint16_t shk_pair_map_quantile(const shk_pair_map_t *map, double share);

/* Replaces *worst if the other reading is worse. */
void shk_cell_keep_worst(shk_metric_t metric, shk_cell_t other, shk_cell_t *worst);

SHK_END_DECLS

#endif
