/* What a column of a table of pairs holds, as its heading tells: "Bandwidth (MB/s)", "lat_avg_us",
 * "t_min[usec]". */
#ifndef CORE_IMPORT_HEADING_H
#define CORE_IMPORT_HEADING_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_QUANTITY_UNKNOWN,
  SHK_QUANTITY_CONTEXT,    /* says nothing of the pair's health: a date, a limit, a deviation */
  SHK_QUANTITY_OTHER_TIME, /* has a unit of time, and is not called a latency */
  SHK_QUANTITY_SIZE,
  SHK_QUANTITY_LATENCY,
  SHK_QUANTITY_BANDWIDTH,
} shk_quantity_t;

/* From the best figure to judge by to the worst. */
typedef enum {
  SHK_STATISTIC_PLAIN,
  SHK_STATISTIC_MEDIAN,
  SHK_STATISTIC_MEAN,
  SHK_STATISTIC_OTHER,
  SHK_STATISTIC_MINIMUM,
  SHK_STATISTIC_P99,
} shk_statistic_t;

typedef struct {
  shk_quantity_t quantity;
  shk_statistic_t statistic;
  double unit; /* in bytes, nanoseconds or bytes a second; 0 if the heading has none */
  bool has_other_words;
  bool has_small_b; /* as in "Gbps", which is read as bits */
  bool may_be_bits; /* as "gbps" may, which is read as bytes */
} shk_heading_t;

shk_heading_t shk_heading_read(const char *text);

SHK_END_DECLS

#endif
