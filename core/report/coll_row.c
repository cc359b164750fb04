#include "core/report/coll_row.h"

double shk_coll_algorithm_rate(const shk_coll_row_t *row, const shk_coll_timing_t *timing) {
  return timing->seconds > 0 ? (double)row->bytes / timing->seconds : 0;
}

double shk_coll_bus_rate(const shk_coll_row_t *row, const shk_coll_timing_t *timing) {
  return shk_coll_algorithm_rate(row, timing) * row->bus_factor;
}

void shk_result_add_collective(shk_result_t *result, const shk_coll_row_t *row,
                               const uint32_t *pair) {
  const shk_coll_timing_t *apart = &row->out_of_place;
  const shk_coll_timing_t *in_place = &row->in_place;
  shk_timing_row_t timing = {.time_us = in_place->seconds * 1e6,
                             .algbw_GBps = shk_coll_algorithm_rate(row, in_place) / 1e9,
                             .busbw_GBps = shk_coll_bus_rate(row, in_place) / 1e9,
                             .wrong = in_place->checked ? (int64_t)in_place->wrong : SHK_NO_COUNT,
                             .largest_error = NAN};
  const shk_collective_row_t added = {
      .name = row->name,
      .dtype = row->type,
      .op = row->op,
      .ranks = row->ranks,
      .bytes = (int64_t)row->bytes,
      .time_us = apart->seconds * 1e6,
      .algbw_GBps = shk_coll_algorithm_rate(row, apart) / 1e9,
      .busbw_GBps = shk_coll_bus_rate(row, apart) / 1e9,
      .wrong = apart->checked ? (int64_t)(apart->wrong + in_place->wrong) : SHK_NO_COUNT,
      .largest_error = NAN,
      .in_place = in_place->seconds > 0 ? &timing : NULL,
      .root = row->root,
      .group = row->group,
      .rail = row->rail,
      .input_bytes = (int64_t)row->input_bytes,
      .iterations = row->iterations,
      .bytes_received = (int64_t)row->output_bytes,
      .bytes_checked = (int64_t)row->checked_bytes,
      .sender = pair == NULL ? SHK_NO_COUNT : (int64_t)pair[0],
      .receiver = pair == NULL ? SHK_NO_COUNT : (int64_t)pair[1]};
  SHK_ADD_ROW(result, collectives, &added);
}
