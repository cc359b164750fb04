/* Pair measurements from any number of files, grouped by rail, metric and message size, and
 * judged. */
#ifndef CORE_IMPORT_MEASUREMENTS_H
#define CORE_IMPORT_MEASUREMENTS_H

#include "core/analysis/locate/saved.h"
#include "core/import/expectations.h"
#include "core/import/host_table.h"
#include "core/report/pairs_csv.h"

SHK_BEGIN_DECLS

typedef struct {
  uint32_t rail;
  shk_symptom_t symptom;
  uint64_t bytes; /* UINT64_MAX where they do not matter or are not known */
  shk_sample_t *samples;
  size_t count;
  size_t capacity;
  /* The lowest latency_min_us, in ns, for each label of the host table; 0 where there is none. */
  float *min_latency;
  size_t min_latency_count;
  size_t min_latency_capacity;
} shk_sample_set_t;

/* Start from {0}. */
typedef struct {
  shk_nameset_t rails;
  shk_sample_set_t *sample_sets;
  size_t sample_set_count;
  size_t sample_set_capacity;
  size_t last_sample_set;
  size_t sample_count;
} shk_measurements_t;

/* `from` and `to` number the row's hosts: in a host table, or in the result. The rest is as for a
 * shk_pair_visit_fn. */
shk_status_t shk_measurements_add(shk_measurements_t *measurements, uint32_t from, uint32_t to,
                                  const shk_pair_row_t *row, bool auto_sized, shk_error_t *error);

/* Call once, after shk_host_table_resolve() has filled `result`; `nodes` are its whole
 * nodes. Renumbers the samples to the result's hosts, and adds a check and its findings. */
shk_status_t shk_measurements_judge(shk_measurements_t *measurements,
                                    const shk_host_table_t *host_table, const shk_hostlist_t *nodes,
                                    const shk_expectations_t *expectations, shk_result_t *result,
                                    shk_error_t *error);

/* Call after that. A host is untested if it lacks a latency or a bandwidth that three quarters of
 * the hosts have, as when that test failed on it. */
void shk_measurements_require_usual_figures(const shk_measurements_t *measurements,
                                            shk_result_t *result);
void shk_measurements_free(shk_measurements_t *measurements);

SHK_END_DECLS

#endif
