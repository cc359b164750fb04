/* Rows of pairs from any number of files, sorted into series that are alike, and their verdict. */
#ifndef CORE_ARCHIVE_MEASUREMENTS_H
#define CORE_ARCHIVE_MEASUREMENTS_H

#include "core/archive/standards.h"
#include "core/diagnosis/saved.h"
#include "core/report/pairs_csv.h"

SHK_BEGIN_DECLS

typedef struct {
  uint32_t rail;
  shk_symptom_t symptom;
  uint64_t bytes; /* UINT64_MAX where they do not matter or are not known */
  shk_sample_t *samples;
  size_t count;
  size_t capacity;
  /* For the first so many labels of the roll, the least latency_min_us in ns; 0 where none. */
  float *quickest;
  size_t quickest_count;
  size_t quickest_capacity;
} shk_pile_t;

/* Start from {0}. */
typedef struct {
  shk_nameset_t rails;
  shk_pile_t *piles;
  size_t pile_count;
  size_t pile_capacity;
  size_t last_pile;
  size_t sample_count;
} shk_measurements_t;

/* As a shk_pair_visit_fn. The row's hosts go on the roll even if it has no figure. */
shk_status_t shk_measurements_add(shk_measurements_t *measurements, shk_roll_t *roll,
                                  const shk_pair_row_t *row, bool paced, shk_error_t *error);

/* Once, after the roll was called into `result` and `nodes`: adds a check and what it finds. */
shk_status_t shk_measurements_judge(shk_measurements_t *measurements, const shk_roll_t *roll,
                                    const shk_hostlist_t *nodes, const shk_standards_t *standards,
                                    shk_result_t *result, shk_error_t *error);
void shk_measurements_free(shk_measurements_t *measurements);

SHK_END_DECLS

#endif
