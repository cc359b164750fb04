/* ringpingpong's table of pairs, fastest first. Of a long one it keeps only the two ends. */
#ifndef CORE_REPORT_PAIR_TABLE_H
#define CORE_REPORT_PAIR_TABLE_H

#include "core/model/result.h"

SHK_BEGIN_DECLS

enum { SHK_TABLE_ROWS = 128 };

typedef struct {
  uint32_t hosts[2];
  double latency_ns; /* 0 if the pair failed */
  bool corrupt;
} shk_table_row_t;

/* Start from {0}. */
typedef struct {
  shk_table_row_t rows[SHK_TABLE_ROWS + 1]; /* in order; failures last */
  uint32_t kept;
  uint64_t count;
} shk_pair_table_t;

void shk_pair_table_add(shk_pair_table_t *table, shk_table_row_t row);

/* `bytes` is the message size that the latencies are of. */
void shk_pair_table_show(const shk_pair_table_t *table, const shk_result_t *result, uint64_t bytes,
                         shk_text_t *out);

SHK_END_DECLS

#endif
