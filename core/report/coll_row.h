/* One collective at one size, as the writers see it. */
#ifndef CORE_REPORT_COLL_ROW_H
#define CORE_REPORT_COLL_ROW_H

#include "core/model/result.h"

SHK_BEGIN_DECLS

typedef struct {
  double seconds; /* for one operation; 0 if it was not measured */
  bool checked;
  uint64_t wrong; /* elements, over all ranks */
} shk_coll_timing_t;

typedef struct {
  const char *name;
  const char *type;
  const char *op; /* "none" where nothing is reduced */
  const char *rail;
  int32_t root; /* -1 where there is none */
  uint32_t group;
  uint32_t ranks;
  uint64_t bytes; /* of the larger buffer */
  uint64_t input_bytes;
  uint64_t count; /* elements in a block */
  uint32_t iterations;
  double bus_factor;
  shk_coll_timing_t out_of_place;
  shk_coll_timing_t in_place;
  uint64_t output_bytes; /* that all operations wrote, on all ranks */
  uint64_t checked_bytes;
} shk_coll_row_t;

/* In bytes a second; 0 for what was not measured. */
double shk_coll_algorithm_rate(const shk_coll_row_t *row, const shk_coll_timing_t *timing);
double shk_coll_bus_rate(const shk_coll_row_t *row, const shk_coll_timing_t *timing);

/* Adds it to the result's collectives. `pair` is the sender and the receiver, or NULL. */
void shk_result_add_collective(shk_result_t *result, const shk_coll_row_t *row,
                               const uint32_t *pair);

SHK_END_DECLS

#endif
