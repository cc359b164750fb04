/* A result's figures, grouped into series. The figures of one series measure the same work. */
#ifndef CORE_BASELINE_SERIES_H
#define CORE_BASELINE_SERIES_H

#include "core/baseline/host_index.h"
#include "core/report/members.h"

SHK_BEGIN_DECLS

typedef enum { SHK_FAMILY_NETWORK, SHK_FAMILY_DEVICES, SHK_FAMILY_COLLECTIVES } shk_family_t;
enum { SHK_FAMILY_COUNT = SHK_FAMILY_COLLECTIVES + 1 };

#define SHK_ANY_BYTES UINT64_MAX

/* The run that a row came from. Rows differ in this only in a merge. */
typedef struct {
  uint32_t run;     /* below the set's `run_count` */
  uint32_t hosts;   /* that have a network figure in the row */
  uint64_t started; /* grows with the time; 0 if the row does not say */
  json_t *file;     /* the row's own, or NULL */
} shk_provenance_t;

/* Figures are scores, where higher is better: a time is stored as its reciprocal. */
typedef struct {
  uint32_t host; /* of the result; 0 for a collective */
  uint64_t part; /* a device's number, or a collective's bytes */
  float median;
  float best;
  float spread; /* of the readings' logarithms */
  uint32_t readings;
  shk_provenance_t from;
} shk_figure_t;

typedef struct {
  shk_family_t family;
  char what[96]; /* "tx bandwidth", "gemm fp32", "all_reduce (float, sum) of 8 ranks" */
  char rail[64];
  char work[96];  /* a device's back end, and the size of its work */
  char model[96]; /* of a device, or how many nodes a collective spans; if the result says */
  char unit[16];
  uint64_t bytes; /* of a message or of a memtest; or SHK_ANY_BYTES */
  shk_direction_t direction;
  bool is_time;
  bool is_cpu;
  bool is_coarse;     /* the result has one figure for all its hosts */
  bool keeps_slowest; /* of a device's links; otherwise its fastest NUMA node is kept */
  bool is_mixed;      /* its figures are not all of one run */

  shk_figure_t *figures; /* by host and part */
  size_t count;
  size_t capacity;
} shk_figure_series_t;

typedef struct {
  shk_figure_series_t *items; /* bandwidths before latencies */
  size_t count;
  size_t capacity;
  size_t contended; /* figures that were left out, since other work took the CPUs */
  size_t unordered; /* figures on which runs disagree, where the latest run is unknown */
  uint32_t run_count;
  bool out_of_memory;
} shk_series_set_t;

/* Skips rows that are not valid. */
shk_series_set_t shk_series_set_read(const shk_result_t *result, const shk_host_index_t *host_index,
                                     shk_family_t family);
void shk_series_set_free(shk_series_set_t *series_set);

/* For series_reader.c. `add` puts a figure in the series that matches `wanted`. `finish` then sorts
 * the figures, and keeps only the latest run's for each subject. */
void shk_series_set_add(shk_series_set_t *series_set, const shk_figure_series_t *wanted,
                        shk_figure_t figure);
void shk_series_set_finish(shk_series_set_t *series_set);
bool shk_series_same_work(const shk_figure_series_t *a, const shk_figure_series_t *b);

/* NULL if it has none. */
const shk_figure_t *shk_series_find(const shk_figure_series_t *series, uint32_t host,
                                    uint64_t part);

/* From a score to the unit of its series, and back. */
double shk_series_value(const shk_figure_series_t *series, double score);

/* Whether a row of "collectives" is where that figure came from. */
bool shk_series_has_row(const shk_figure_series_t *series, const shk_figure_t *figure,
                        const json_t *row);

/* The digits of "2027-01-14T03:12:09Z" as a number, for ordering; 0 for any other format. */
uint64_t shk_sortable_time(const char *text);

/* What an option was set to in the result's run, or "". */
const char *shk_result_setting(const shk_result_t *result, const char *option);

SHK_END_DECLS

#endif
