/* A curve for each collective. Groups and runs that measured the same size become one point. */
#include <math.h>

#include "core/report/html/figures.h"

enum { MOST_CURVES = 400, MOST_POINTS = 20000 };

/* The script divides the sums by the count. */
typedef struct {
  double count;
  double lowest;
  double highest;
  double bus_rates;
  double algorithm_rates;
  double times;
  double wrong;
} point_t;

typedef SHK_DICT(point_t) curve_t; /* by size */

/* What was not measured counts as 0, and no sum overflows. */
static double bounded(double figure) {
  return fmin(fmax(figure, 0), 1e300);
}

static void add_to_point(point_t *point, const shk_collective_row_t *row) {
  const double rate = bounded(row->busbw_GBps);
  point->lowest = point->count > 0 ? fmin(rate, point->lowest) : rate;
  point->highest = fmax(rate, point->highest);
  point->count++;
  point->bus_rates += rate;
  point->algorithm_rates += bounded(row->algbw_GBps);
  point->times += bounded(row->time_us);
  point->wrong += bounded((double)row->wrong);
}

static shk_value_t curve_value(shk_pool_t *pool, const char *key, const curve_t *curve) {
  shk_value_t points = shk_value_empty(key, SHK_VALUE_OBJECT);
  SHK_EACH (point, *curve) {
    const shk_value_t sums = SHK_OBJECT(
        pool, curve->keys.names[point - curve->items], shk_value_number("count", point->count),
        shk_value_number("lowest", point->lowest), shk_value_number("highest", point->highest),
        shk_value_number("busbw_GBps", point->bus_rates),
        shk_value_number("algbw_GBps", point->algorithm_rates),
        shk_value_number("time_us", point->times), shk_value_number("wrong", point->wrong));
    shk_value_append(pool, &points, sums);
  }
  return points;
}

/* {"curves": {"NAME\nTYPE\nOP\nRANKS\nRAIL": {"BYTES": point}}, "left_out": rows} */
shk_value_t shk_figures_of_collectives(shk_pool_t *pool, const shk_result_t *result) {
  SHK_DICT(curve_t) curves = {0};
  size_t points = 0;
  int64_t left_out = 0;
  SHK_EACH (row, result->rows.collectives) {
    char key[256];
    uint32_t index = 0;
    shk_format(key, sizeof key, "%s\n%s\n%s\n%g\n%s", row->name, row->dtype, row->op,
               bounded((double)row->ranks), row->rail);
    const bool fits = points < MOST_POINTS &&
                      (curves.count < MOST_CURVES || shk_nameset_find(&curves.keys, key, &index));
    curve_t *curve = fits ? SHK_DICT_AT(pool, &curves, key) : NULL;
    point_t *point =
        curve == NULL
            ? NULL
            : SHK_DICT_AT(pool, curve, shk_pool_format(pool, "%.17g", bounded((double)row->bytes)));
    if (point == NULL) {
      left_out++;
    } else {
      points += point->count == 0 ? 1 : 0;
      add_to_point(point, row);
    }
  }
  shk_value_t all = shk_value_empty("curves", SHK_VALUE_OBJECT);
  SHK_EACH (curve, curves) {
    shk_value_append(pool, &all, curve_value(pool, curves.keys.names[curve - curves.items], curve));
    shk_nameset_free(&curve->keys);
  }
  shk_nameset_free(&curves.keys);
  return SHK_OBJECT(pool, "collectives", all, shk_value_integer("left_out", left_out));
}
