/* The heat maps and distributions. More maps get larger cells, so their total size is bounded. */

#include "core/report/html/figures.h"

enum { MOST_CELLS = 600000, MOST_NODE_FIGURES = 600000, BARS = 48, LEAST_CODES_IN_A_BAR = 4 };

/* Two numbers a cell: the code, and where in the cell its pair is. */
static shk_value_t cells_of(shk_pool_t *pool, const shk_pair_map_t *map, shk_map_grid_t grid) {
  const size_t count = (size_t)grid.side * grid.side;
  uint16_t *numbers = shk_pool_alloc(pool, 2 * count, sizeof *numbers);
  for (size_t i = 0; numbers != NULL && i < count; i++) {
    const shk_cell_t cell =
        shk_pair_map_cell(map, grid, (uint32_t)(i / grid.side), (uint32_t)(i % grid.side));
    numbers[2 * i] = cell.code;
    numbers[(2 * i) + 1] = (uint16_t)(cell.row % grid.span | (cell.column % grid.span) << 8U);
  }
  return shk_figures_pack(pool, "cells", numbers, 2 * count);
}

/* Two numbers for each position: the mean of its row, and of its column. */
static shk_value_t means_of(shk_pool_t *pool, const shk_pair_map_t *map, uint32_t host_count) {
  const size_t count = 2 * (size_t)host_count;
  uint16_t *numbers = shk_pool_alloc(pool, count, sizeof *numbers);
  for (size_t i = 0; numbers != NULL && i < count; i++) {
    const shk_code_sum_t *tally = &map->tallies[i];
    numbers[i] = tally->count == 0 ? 0 : (uint16_t)((tally->sum + tally->count / 2) / tally->count);
  }
  return shk_figures_pack(pool, "means", numbers, count);
}

static shk_value_t distribution_of(shk_pool_t *pool, const shk_pair_map_t *map) {
  static const double shares[] = {0, 0.01, 0.5, 0.99, 1};
  const uint32_t lowest = shk_pair_map_quantile(map, 0);
  const uint32_t highest = shk_pair_map_quantile(map, 1);
  const uint32_t step = SHK_MAX(((highest - lowest) / BARS) + 1, (uint32_t)LEAST_CODES_IN_A_BAR);
  shk_value_t quantiles = shk_value_empty("quantiles", SHK_VALUE_LIST);
  shk_value_t bars = shk_value_empty("bars", SHK_VALUE_LIST);
  for (size_t i = 0; i < SHK_COUNT_OF(shares); i++) {
    shk_value_append(pool, &quantiles,
                     shk_value_integer(NULL, shk_pair_map_quantile(map, shares[i])));
  }
  for (uint32_t first = lowest; first <= highest; first += step) {
    int64_t count = 0;
    for (uint32_t code = first; code < first + step && code <= highest; code++) {
      count += map->histogram[code];
    }
    shk_value_append(pool, &bars, shk_value_integer(NULL, count));
  }
  return SHK_OBJECT(pool, "distribution", quantiles, shk_value_integer("step", step), bars);
}

static shk_value_t map_of(shk_pool_t *pool, const shk_pair_map_t *map, shk_map_grid_t grid,
                          uint32_t hosts_with_means) {
  return SHK_OBJECT(pool, NULL, shk_value_flag("latency", map->metric == SHK_METRIC_LATENCY),
                    shk_value_if(map->bytes > 0, shk_value_number("bytes", (double)map->bytes)),
                    shk_value_integer("readings", (int64_t)map->readings),
                    distribution_of(pool, map), cells_of(pool, map, grid),
                    shk_value_if(hosts_with_means > 0, means_of(pool, map, hosts_with_means)));
}

static shk_value_t groups_of(shk_pool_t *pool, const shk_rail_maps_t *rail) {
  shk_value_t groups = shk_value_empty("groups", SHK_VALUE_LIST);
  for (uint32_t i = 0; i < rail->host_order.switches.count; i++) {
    const shk_value_t group =
        SHK_OBJECT(pool, NULL, shk_value_text("name", rail->host_order.switches.names[i]),
                   shk_value_integer("end", rail->host_order.ends[i]));
    shk_value_append(pool, &groups, group);
  }
  return groups;
}

/* Runs of hosts that follow each other, as [first, count]: usually there is just one. */
static shk_value_t order_of(shk_pool_t *pool, const shk_host_order_t *host_order,
                            uint32_t host_count) {
  shk_value_t runs = shk_value_empty("order", SHK_VALUE_LIST);
  for (uint32_t first = 0, next = 1; first < host_count; first = next++) {
    while (next < host_count && host_order->hosts[next] == host_order->hosts[next - 1] + 1) {
      next++;
    }
    shk_value_t run = shk_value_empty(NULL, SHK_VALUE_LIST);
    shk_value_append(pool, &run, shk_value_integer(NULL, host_order->hosts[first]));
    shk_value_append(pool, &run, shk_value_integer(NULL, next - first));
    shk_value_append(pool, &runs, run);
  }
  return runs;
}

shk_value_t shk_figures_of_pairs(shk_pool_t *pool, const shk_pair_maps_t *maps) {
  uint32_t side = SHK_MAP_SIDE;
  while ((size_t)side * side * maps->map_count > MOST_CELLS &&
         shk_map_grid_of(maps->host_count, side / 2).span <= UINT8_MAX + 1) {
    side /= 2;
  }
  const shk_map_grid_t grid = shk_map_grid_of(maps->host_count, side);
  size_t node_figures = 0;
  shk_value_t rails = shk_value_empty("rails", SHK_VALUE_LIST);
  for (uint32_t i = 0; i < maps->names.count; i++) {
    const shk_rail_maps_t *rail = &maps->rails[i];
    shk_value_t own = shk_value_empty("maps", SHK_VALUE_LIST);
    for (size_t k = 0; k < rail->map_count; k++) {
      /* Where a cell is one pair, the script has the readings themselves. */
      const bool with_means = grid.span > 1 && (k == 0 || node_figures < MOST_NODE_FIGURES);
      node_figures += with_means ? 2 * (size_t)maps->host_count : 0;
      shk_value_append(pool, &own,
                       map_of(pool, &rail->maps[k], grid, with_means ? maps->host_count : 0));
    }
    const shk_value_t value =
        SHK_OBJECT(pool, NULL, shk_value_text("name", maps->names.names[i]),
                   order_of(pool, &rail->host_order, maps->host_count), groups_of(pool, rail),
                   shk_value_integer("failed", (int64_t)rail->failed),
                   shk_value_integer("corrupt", (int64_t)rail->corrupt), own);
    shk_value_append(pool, &rails, value);
  }
  return SHK_OBJECT(pool, "pairs", shk_value_integer("side", grid.side),
                    shk_value_integer("span", grid.span),
                    shk_value_integer("left_out", (int64_t)maps->left_out), rails);
}
