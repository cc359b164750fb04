#include "core/report/coll_row.h"

double shk_coll_algorithm_rate(const shk_coll_row_t *row, const shk_coll_timing_t *timing) {
  return timing->seconds > 0 ? (double)row->bytes / timing->seconds : 0;
}

double shk_coll_bus_rate(const shk_coll_row_t *row, const shk_coll_timing_t *timing) {
  return shk_coll_algorithm_rate(row, timing) * row->bus_factor;
}

static json_t *figures_of(const shk_coll_row_t *row, const shk_coll_timing_t *timing,
                          uint64_t wrong) {
  /* clang-format off */
  return json_pack("{s:f, s:f, s:f, s:o}",
      "time_us", timing->seconds * 1e6,
      "algbw_GBps", shk_coll_algorithm_rate(row, timing) / 1e9,
      "busbw_GBps", shk_coll_bus_rate(row, timing) / 1e9,
      "wrong", timing->checked ? json_integer((json_int_t)wrong) : json_null());
  /* clang-format on */
}

json_t *shk_coll_row_json(const shk_coll_row_t *row) {
  const shk_coll_timing_t *in_place = &row->in_place;
  /* clang-format off */
  json_t *object = json_pack("{s:s, s:s, s:s, s:I, s:I}",
      "name", row->name,
      "dtype", row->type,
      "op", row->op,
      "ranks", (json_int_t)row->ranks,
      "bytes", (json_int_t)row->bytes);
  json_t *details = json_pack("{s:o*, s:o*, s:I, s:o, s:I, s:I, s:I, s:I}",
      "in_place", in_place->seconds > 0 ? figures_of(row, in_place, in_place->wrong) : NULL,
      "root", row->root < 0 ? NULL : json_integer(row->root),
      "group", (json_int_t)row->group,
      "rail", shk_json_text(row->rail),
      "input_bytes", (json_int_t)row->input_bytes,
      "iterations", (json_int_t)row->iterations,
      "bytes_received", (json_int_t)row->output_bytes,
      "bytes_checked", (json_int_t)row->checked_bytes);
  /* clang-format on */
  json_t *figures = figures_of(row, &row->out_of_place, row->out_of_place.wrong + in_place->wrong);
  const bool whole =
      json_object_update(object, figures) == 0 && json_object_update(object, details) == 0;
  json_decref(figures);
  json_decref(details);
  if (!whole) {
    json_decref(object);
    return NULL;
  }
  return object;
}
