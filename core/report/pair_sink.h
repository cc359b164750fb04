/* Where the readings of pairs go, one at a time, since they are too many to keep in memory: to
 * pairs.csv, and to a temporary file. The heat maps are drawn from that at the end, when all hosts
 * and switches are known. */
#ifndef CORE_REPORT_PAIR_SINK_H
#define CORE_REPORT_PAIR_SINK_H

#include "core/config/nameset.h"
#include "core/report/pairs_csv.h"

SHK_BEGIN_DECLS

/* Start from {0}. Either stream may be NULL. */
typedef struct {
  FILE *csv; /* stays the caller's */
  FILE *spool;
  shk_nameset_t names; /* of hosts and rails */
  bool failed;
} shk_pair_sink_t;

/* What the temporary file holds. The first three are indexes into the sink's names. */
typedef struct {
  uint32_t source;
  uint32_t destination;
  uint32_t rail;
  enum { SHK_PAIR_OK, SHK_PAIR_FAILED, SHK_PAIR_CORRUPT } status;
  uint64_t bytes; /* 0 if unknown, or chosen to suit the link */
  float latency_us;
  float bandwidth_GBps;
} shk_spooled_pair_t;

/* Makes the temporary file in that folder, or in the system's if it is NULL. */
void shk_pair_sink_spool(shk_pair_sink_t *sink, const char *folder);

/* `auto_sized` means that the message size was chosen to suit the link. */
void shk_pair_sink_add(shk_pair_sink_t *sink, const shk_pair_row_t *row, bool auto_sized);
void shk_pair_sink_free(shk_pair_sink_t *sink);

SHK_END_DECLS

#endif
