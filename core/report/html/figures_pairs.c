/* The heat maps and distributions. More maps get larger cells, so their total size is bounded. */
#include <stdlib.h>

#include "core/report/html/figures.h"

enum { MOST_CELLS = 600000, MOST_NODE_FIGURES = 600000, BARS = 48, LEAST_CODES_IN_A_BAR = 4 };

/* Two numbers a cell: the code, and where in the cell its pair is. */
static json_t *cells_of(const shk_pair_map_t *map, shk_map_grid_t grid) {
  const size_t count = (size_t)grid.side * grid.side;
  uint16_t *numbers = calloc(2 * count, sizeof *numbers);
  for (size_t i = 0; numbers != NULL && i < count; i++) {
    const shk_cell_t cell =
        shk_pair_map_cell(map, grid, (uint32_t)(i / grid.side), (uint32_t)(i % grid.side));
    numbers[2 * i] = cell.code;
    numbers[(2 * i) + 1] = (uint16_t)(cell.row % grid.span | (cell.column % grid.span) << 8U);
  }
  json_t *cells = numbers == NULL ? NULL : shk_figures_pack(numbers, 2 * count);
  free(numbers);
  return cells;
}

/* Two numbers for each position: the mean of its row, and of its column. */
static json_t *means_of(const shk_pair_map_t *map, uint32_t host_count) {
  const size_t count = 2 * (size_t)host_count;
  uint16_t *numbers = calloc(count, sizeof *numbers);
  for (size_t i = 0; numbers != NULL && i < count; i++) {
    const shk_code_sum_t *tally = &map->tallies[i];
    numbers[i] = tally->count == 0 ? 0 : (uint16_t)((tally->sum + tally->count / 2) / tally->count);
  }
  json_t *means = numbers == NULL ? NULL : shk_figures_pack(numbers, count);
  free(numbers);
  return means;
}

static json_t *distribution_of(const shk_pair_map_t *map) {
  static const double shares[] = {0, 0.01, 0.5, 0.99, 1};
  const uint32_t lowest = shk_pair_map_quantile(map, 0);
  const uint32_t highest = shk_pair_map_quantile(map, 1);
  const uint32_t step = SHK_MAX(((highest - lowest) / BARS) + 1, (uint32_t)LEAST_CODES_IN_A_BAR);
  json_t *quantiles = json_array();
  json_t *bars = json_array();
  for (size_t i = 0; i < SHK_COUNT_OF(shares); i++) {
    quantiles = shk_json_push(quantiles, json_integer(shk_pair_map_quantile(map, shares[i])));
  }
  for (uint32_t first = lowest; first <= highest; first += step) {
    json_int_t count = 0;
    for (uint32_t code = first; code < first + step && code <= highest; code++) {
      count += map->histogram[code];
    }
    bars = shk_json_push(bars, json_integer(count));
  }
  return json_pack("{s:o, s:I, s:o}", "quantiles", quantiles, "step", (json_int_t)step, "bars",
                   bars);
}

static json_t *map_of(const shk_pair_map_t *map, shk_map_grid_t grid, uint32_t hosts_with_means) {
  /* clang-format off */
  return json_pack("{s:b, s:o*, s:I, s:o, s:o, s:o*}",
      "latency", (int)(map->metric == SHK_METRIC_LATENCY),
      "bytes", map->bytes > 0 ? json_real((double)map->bytes) : NULL,
      "readings", (json_int_t)map->readings,
      "distribution", distribution_of(map),
      "cells", cells_of(map, grid),
      "means", hosts_with_means > 0 ? means_of(map, hosts_with_means) : NULL);
  /* clang-format on */
}

static json_t *groups_of(const shk_rail_maps_t *rail) {
  json_t *groups = json_array();
  for (uint32_t i = 0; i < rail->host_order.switches.count; i++) {
    groups = shk_json_push(
        groups, json_pack("{s:o, s:I}", "name", shk_json_text(rail->host_order.switches.names[i]),
                          "end", (json_int_t)rail->host_order.ends[i]));
  }
  return groups;
}

/* Runs of hosts that follow each other, as [first, count]: usually there is just one. */
static json_t *order_of(const shk_host_order_t *host_order, uint32_t host_count) {
  json_t *runs = json_array();
  for (uint32_t first = 0, next = 1; first < host_count; first = next++) {
    while (next < host_count && host_order->hosts[next] == host_order->hosts[next - 1] + 1) {
      next++;
    }
    runs = shk_json_push(runs, json_pack("[I, I]", (json_int_t)host_order->hosts[first],
                                         (json_int_t)(next - first)));
  }
  return runs;
}

json_t *shk_figures_of_pairs(const shk_pair_maps_t *maps) {
  uint32_t side = SHK_MAP_SIDE;
  while ((size_t)side * side * maps->map_count > MOST_CELLS &&
         shk_map_grid_of(maps->host_count, side / 2).span <= UINT8_MAX + 1) {
    side /= 2;
  }
  const shk_map_grid_t grid = shk_map_grid_of(maps->host_count, side);
  size_t node_figures = 0;
  json_t *rails = json_array();
  for (uint32_t i = 0; i < maps->names.count; i++) {
    const shk_rail_maps_t *rail = &maps->rails[i];
    json_t *own = json_array();
    for (size_t k = 0; k < rail->map_count; k++) {
      /* Where a cell is one pair, the script has the readings themselves. */
      const bool with_means = grid.span > 1 && (k == 0 || node_figures < MOST_NODE_FIGURES);
      node_figures += with_means ? 2 * (size_t)maps->host_count : 0;
      own = shk_json_push(own, map_of(&rail->maps[k], grid, with_means ? maps->host_count : 0));
    }
    /* clang-format off */
    rails = shk_json_push(rails, json_pack("{s:o, s:o, s:o, s:I, s:I, s:o}",
        "name", shk_json_text(maps->names.names[i]),
        "order", order_of(&rail->host_order, maps->host_count),
        "groups", groups_of(rail),
        "failed", (json_int_t)rail->failed,
        "corrupt", (json_int_t)rail->corrupt,
        "maps", own));
    /* clang-format on */
  }
  return json_pack("{s:I, s:I, s:I, s:o}", "side", (json_int_t)grid.side, "span",
                   (json_int_t)grid.span, "left_out", (json_int_t)maps->left_out, "rails", rails);
}
