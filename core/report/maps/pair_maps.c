#include "core/report/maps/pair_maps.h"

#include <math.h>

enum { CODE_OF_ONE = 32768 };

uint16_t shk_code_of(double figure) {
  if (!(figure > 0)) {
    return 0;
  }
  const double code = round(log2(figure) * SHK_CODES_IN_A_DOUBLING) + CODE_OF_ONE;
  return (uint16_t)fmax(1, fmin(code, SHK_CODE_FAILED - 1));
}

double shk_code_figure(uint16_t code) {
  return code == 0 ? 0 : exp2(((double)code - CODE_OF_ONE) / SHK_CODES_IN_A_DOUBLING);
}

shk_map_grid_t shk_map_grid_of(uint32_t host_count, uint32_t most_side) {
  shk_map_grid_t grid = {.side = host_count, .span = 1};
  while (grid.side > most_side && grid.side > 1) {
    grid.span *= 2;
    grid.side = (host_count + grid.span - 1) / grid.span;
  }
  return grid;
}

static uint32_t badness(shk_metric_t metric, uint16_t code) {
  const bool is_rate = metric == SHK_METRIC_BANDWIDTH && code != 0 && code < SHK_CODE_FAILED;
  return is_rate ? (uint32_t)SHK_CODE_FAILED - code : code;
}

void shk_cell_keep_worst(shk_metric_t metric, shk_cell_t other, shk_cell_t *worst) {
  if (badness(metric, other.code) > badness(metric, worst->code)) {
    *worst = other;
  }
}

shk_cell_t shk_pair_map_cell(const shk_pair_map_t *map, shk_map_grid_t grid, uint32_t row,
                             uint32_t column) {
  const uint32_t ratio = grid.span / map->grid.span;
  const uint32_t side = map->grid.side;
  shk_cell_t worst = {0};
  for (uint32_t y = row * ratio; y < (row + 1) * ratio && y < side; y++) {
    for (uint32_t x = column * ratio; x < (column + 1) * ratio && x < side; x++) {
      shk_cell_keep_worst(map->metric, map->cells[((size_t)y * side) + x], &worst);
    }
  }
  return worst;
}

uint16_t shk_pair_map_quantile(const shk_pair_map_t *map, double share) {
  const double wanted = fmax(1, ceil(share * (double)map->readings));
  uint64_t seen = 0;
  for (uint32_t code = 1; code < SHK_CODE_FAILED; code++) {
    seen += map->histogram[code];
    if ((double)seen >= wanted) {
      return (uint16_t)code;
    }
  }
  return 0;
}
