/* The bandwidth of each queue pair between two nodes. A fabric that routes by a hash gives each its
 * own path, so one that reads low while the others do not shows a bad link between switches. */
#ifndef CLI_CHECKS_PINGPONG_QUEUE_PAIRS_H
#define CLI_CHECKS_PINGPONG_QUEUE_PAIRS_H

#include "cli/coordinator/run.h"
#include "transport/checks/pingpong/pingpong.h"

SHK_BEGIN_DECLS

/* What one host received from another. */
typedef struct {
  uint32_t sender;
  uint32_t receiver;
  uint32_t count;
  double bytes_per_second[SHK_MAX_PATHS];
} shk_queue_pair_rates_t;

/* Of one rail. Start from {.run = ..., .rail = ..., .file = ...}. */
typedef struct {
  shk_run_t *run;
  const char *rail;
  shk_queue_pair_rates_t most_uneven; /* whose slowest is the least share of its fastest */
} shk_queue_pairs_t;

/* Does nothing for a transport with one path. */
void shk_queue_pairs_add(shk_queue_pairs_t *record, uint32_t sender, uint32_t receiver,
                         const shk_pingpong_result_t *received);

/* These give the most uneven pair: no value, and nothing, if there was none. */
shk_value_t shk_queue_pairs_value(const shk_queue_pairs_t *record);
void shk_queue_pairs_show(const shk_queue_pairs_t *record, shk_text_t *out);

SHK_END_DECLS

#endif
