/* A result's findings by host, so that looking for a host's does not go through all of them. */
#ifndef CORE_BASELINE_DOCKET_H
#define CORE_BASELINE_DOCKET_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

typedef struct {
  size_t *findings; /* their indexes, in order */
  size_t count;
  size_t capacity;
} shk_docket_page_t;

/* Start from {0}. It serves one result, which may gain findings but neither loses any nor gains
 * hosts. */
typedef struct {
  shk_docket_page_t *pages; /* one for each host */
  uint32_t page_count;
  size_t entered; /* findings so far */
} shk_docket_t;

/* The first finding that has the host, and is neither of another device nor of the cluster on
 * another rail; or NULL. It is the result that runs out of memory. */
shk_finding_t *shk_docket_find(shk_docket_t *docket, shk_result_t *result, uint32_t host,
                               uint64_t device, const char *rail);
void shk_docket_free(shk_docket_t *docket);

SHK_END_DECLS

#endif
