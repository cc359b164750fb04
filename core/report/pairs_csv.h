/* pairs.csv, written a row at a time. A failed write shows in the stream's error flag. */
#ifndef CORE_REPORT_PAIRS_CSV_H
#define CORE_REPORT_PAIRS_CSV_H

#include <stdio.h>

#include "core/base/api.h"

SHK_BEGIN_DECLS

#define SHK_PAIRS_HEADER \
  "src,dst,rail,bytes,latency_us,bandwidth_GBps,status,latency_min_us,latency_p99_us"

/* A figure of 0 was not measured, and its cell is left empty. */
typedef struct {
  const char *source;
  const char *destination;
  const char *rail;
  bool has_bytes;
  uint64_t bytes;
  double latency_ns;
  double minimum_ns;
  double p99_ns;
  double bytes_per_second;
  const char *status; /* "ok", "corrupt" or "failed" */
} shk_pair_row_t;

/* One cell of any CSV file, and the comma after it. */
void shk_csv_put_text(FILE *stream, const char *text);

void shk_pairs_csv_row(FILE *stream, const shk_pair_row_t *row);

SHK_END_DECLS

#endif
