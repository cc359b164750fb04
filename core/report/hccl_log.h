/* hccl_demo's output, as its parsers expect it. Each function appends to the text. */
#ifndef CORE_REPORT_HCCL_LOG_H
#define CORE_REPORT_HCCL_LOG_H

#include "core/base/text.h"

SHK_BEGIN_DECLS

enum { SHK_HCCL_SAMPLES = 4 };

/* One size, by one rank's clock. */
typedef struct {
  const char *test; /* "all_reduce" */
  const char *call; /* "hcclAllReduce" */
  const char *type;
  const char *op;
  uint32_t rank;
  uint64_t input_bytes;
  uint64_t input_count;
  uint32_t iterations;
  double seconds;        /* for one operation; above 0 */
  double network_factor; /* on the input's bytes a second */
  bool shows_latency;
} shk_hccl_entry_t;

/* The first values of a rank's buffers. */
typedef struct {
  char input[SHK_HCCL_SAMPLES][32];
  char output[SHK_HCCL_SAMPLES][32];
} shk_hccl_samples_t;

/* The block for a single size. */
void shk_hccl_log_benchmark(const shk_hccl_entry_t *entry, shk_text_t *out);

/* The table for a range of sizes. Its head takes any of its entries. */
void shk_hccl_log_summary_head(const shk_hccl_entry_t *entry, shk_text_t *out);
void shk_hccl_log_summary_row(const shk_hccl_entry_t *entry, shk_text_t *out);

void shk_hccl_log_correctness(const shk_hccl_entry_t *entry, const shk_hccl_samples_t *samples,
                              bool right, shk_text_t *out);

/* A line of the result CSV. */
void shk_hccl_csv_row(const shk_hccl_entry_t *entry, shk_text_t *out);

/* The lines of scale_validation, with rates in bytes a second. `scope` is "ScaleUp" or "ScaleOut".
 */
void shk_hccl_log_expectation(const char *scope, double expected, shk_text_t *out);
void shk_hccl_log_slow_pair(const uint32_t ranks[2], double rate, double expected, shk_text_t *out);
void shk_hccl_log_scope_passed(shk_text_t *out);

SHK_END_DECLS

#endif
