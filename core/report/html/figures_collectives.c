/* A curve for each collective. Groups and runs that measured the same size become one point. */
#include <math.h>

#include "core/report/html/figures.h"
#include "core/report/html/markup.h"

enum { MOST_CURVES = 400, MOST_POINTS = 20000 };

/* The object's member of that name, which is made from `fresh` if it is not there yet. */
static json_t *member(json_t *object, const char *key, json_t *fresh) {
  if (json_object_get(object, key) == NULL) {
    (void)json_object_set_new(object, key, fresh);
  } else {
    json_decref(fresh);
  }
  return json_object_get(object, key);
}

static bool set_number(json_t *object, const char *key, double number) {
  return json_object_set_new(object, key, json_real(fmax(fmin(number, 1e300), -1e300))) == 0;
}

/* The script divides the sums by the count. */
static bool add_to_point(json_t *point, const json_t *row) {
  static const char *const summed[] = {"busbw_GBps", "algbw_GBps", "time_us", "wrong"};
  const double count = shk_member_number(point, "count");
  const double rate = shk_member_number(row, "busbw_GBps");
  const double lowest = count > 0 ? fmin(rate, shk_member_number(point, "lowest")) : rate;
  bool whole = set_number(point, "count", count + 1) && set_number(point, "lowest", lowest) &&
               set_number(point, "highest", fmax(rate, shk_member_number(point, "highest")));
  for (size_t i = 0; i < SHK_COUNT_OF(summed); i++) {
    const double sum = shk_member_number(point, summed[i]) + shk_member_number(row, summed[i]);
    whole = whole && set_number(point, summed[i], sum);
  }
  return whole;
}

static json_t *curve_of(json_t *curves, const json_t *row) {
  char key[256];
  shk_format(key, sizeof key, "%s\n%s\n%s\n%g\n%s", shk_member_text(row, "name"),
             shk_member_text(row, "dtype"), shk_member_text(row, "op"),
             shk_member_number(row, "ranks"), shk_member_text(row, "rail"));
  if (json_object_get(curves, key) != NULL || json_object_size(curves) >= MOST_CURVES) {
    return json_object_get(curves, key);
  }
  return member(curves, key, json_object());
}

/* {"curves": {"NAME\nTYPE\nOP\nRANKS\nRAIL": {"BYTES": point}}, "left_out": rows} */
json_t *shk_figures_of_collectives(const json_t *rows) {
  json_t *curves = json_object();
  size_t points = 0;
  json_int_t left_out = 0;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i);
    json_t *curve = points < MOST_POINTS ? curve_of(curves, row) : NULL;
    char bytes[32];
    shk_format(bytes, sizeof bytes, "%.17g", shk_member_number(row, "bytes"));
    points += json_object_get(curve, bytes) == NULL ? 1 : 0;
    left_out += add_to_point(member(curve, bytes, json_object()), row) ? 0 : 1;
  }
  return json_pack("{s:o, s:I}", "curves", curves, "left_out", left_out);
}
