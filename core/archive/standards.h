/* What a newly given --expect or --topology adds to saved results. */
#ifndef CORE_ARCHIVE_STANDARDS_H
#define CORE_ARCHIVE_STANDARDS_H

#include "core/archive/roll.h"
#include "core/config/topology.h"

SHK_BEGIN_DECLS

/* What saved data is judged against, beside itself. Zero or NULL where the user did not say. */
typedef struct {
  const shk_topology_t *topology;
  uint32_t nodes;
  double bytes_per_second;
  double latency_ns;
  uint32_t oversubscription;
  const char *expect_text; /* as the user wrote it */
} shk_standards_t;

/* Compares the usual figures of a saved run's rails with the expected ones, unless the run itself
 * did: it could measure pairs alone, and so knew better. */
void shk_standards_apply_to_run(const shk_standards_t *standards, const json_t *saved,
                                const shk_roll_t *roll, shk_result_t *result);

/* Names the switches of the findings from `first` on. `nodes` are the result's first hosts. */
shk_status_t shk_standards_name_switches(const shk_standards_t *standards,
                                         const shk_hostlist_t *nodes, size_t first,
                                         shk_result_t *result, shk_error_t *error);

/* Counts the nodes, and leaves the result incomplete if an expected figure was never measured. */
void shk_standards_apply_to_all(const shk_standards_t *standards, shk_result_t *result);

/* Holds each finished test of nccl-tests to what `coll` would: its best bus bandwidth, and its
 * shortest time. */
void shk_standards_apply_to_logs(const shk_standards_t *standards, const shk_roll_t *roll,
                                 shk_result_t *result);

SHK_END_DECLS

#endif
