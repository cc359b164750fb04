/* An index of a result's findings by host, to avoid a linear search. */
#ifndef CORE_ANALYSIS_BASELINE_FINDING_INDEX_H
#define CORE_ANALYSIS_BASELINE_FINDING_INDEX_H

#include "core/model/result.h"

SHK_BEGIN_DECLS

/* The indexes of a host's findings, in order. */
typedef SHK_LIST(size_t) shk_host_findings_t;

/* Start from {0}. It indexes one result, and lives in its pool. Findings may be added to that
 * result, but none may be removed, and no host added. */
typedef struct {
  shk_host_findings_t *by_host; /* one for each host */

  size_t indexed; /* how many findings are in the index */
} shk_finding_index_t;

/* The first finding that names the host, or NULL. Skips findings about another device, and cluster
 * findings about another rail.  */
shk_finding_t *shk_finding_index_find(shk_finding_index_t *finding_index, shk_result_t *result,
                                      uint32_t host, uint64_t device, const char *rail);

SHK_END_DECLS

#endif
