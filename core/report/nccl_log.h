/* nccl-tests' output, as its parsers expect it. Each function appends to the text. */
#ifndef CORE_REPORT_NCCL_LOG_H
#define CORE_REPORT_NCCL_LOG_H

#include "core/report/coll_row.h"

SHK_BEGIN_DECLS

typedef struct {
  const char *program;   /* "all_reduce_perf" */
  const char *transport; /* the library, the rails and the memory in words */
  uint64_t min_bytes;
  uint64_t max_bytes;
  uint64_t step_bytes;
  uint64_t step_factor; /* used if above 1 */
  uint32_t warmups;
  uint32_t iterations;
  uint32_t aggregated;
  uint32_t checks;
  bool blocking;
  uint32_t graph_launches;
} shk_nccl_setup_t;

typedef struct {
  uint32_t rank;
  uint32_t group;
  uint32_t pid;
  const char *host;
  uint32_t device;
  const char *pci; /* "0000:1a:00" */
  const char *model;
} shk_nccl_rank_t;

typedef struct {
  uint64_t failed_checks;
  double mean_bus_rate;  /* bytes a second */
  double least_bus_rate; /* 0 if there is no threshold */
} shk_nccl_totals_t;

/* Whether the mean is under 90% of the threshold. */
bool shk_nccl_falls_short(const shk_nccl_totals_t *totals);

/* In this order: the setup, each rank, the head of the table, each row, the totals. */
void shk_nccl_log_setup(const shk_nccl_setup_t *setup, shk_text_t *out);
void shk_nccl_log_rank(const shk_nccl_rank_t *rank, shk_text_t *out);
void shk_nccl_log_header(shk_text_t *out);
void shk_nccl_log_row(const shk_coll_row_t *row, shk_text_t *out);
void shk_nccl_log_totals(const shk_nccl_setup_t *setup, const shk_nccl_totals_t *totals,
                         shk_text_t *out);

/* As shk_report_text(), with '#' before every line that is not of the result's tables. */
void shk_report_commented(const shk_result_t *result, shk_text_t *out);

SHK_END_DECLS

#endif
