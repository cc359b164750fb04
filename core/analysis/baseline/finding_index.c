#include "core/analysis/baseline/finding_index.h"

#include <string.h>

static bool index_new_findings(shk_finding_index_t *finding_index, shk_result_t *result) {
  if (finding_index->by_host == NULL) {
    finding_index->by_host =
        shk_pool_alloc(&result->pool, result->host_count, sizeof *finding_index->by_host);
  }
  for (; finding_index->by_host != NULL && finding_index->indexed < result->finding_count;
       finding_index->indexed++) {
    const shk_finding_t *finding = &result->findings[finding_index->indexed];
    for (uint32_t i = 0; i < finding->host_count; i++) {
      SHK_APPEND(&result->pool, &finding_index->by_host[finding->hosts[i]], finding_index->indexed);
    }
  }
  return finding_index->by_host != NULL;
}

shk_finding_t *shk_finding_index_find(shk_finding_index_t *finding_index, shk_result_t *result,
                                      uint32_t host, uint64_t device, const char *rail) {
  /* A collective's figure has host 0, even if its log names no host. */
  if (host >= result->host_count || !index_new_findings(finding_index, result)) {
    return NULL;
  }
  SHK_EACH (index, finding_index->by_host[host]) {
    shk_finding_t *finding = &result->findings[*index];
    const bool has_device = !finding->has_device || finding->device == device;
    const bool has_rail = finding->kind != SHK_KIND_CLUSTER || finding->rail[0] == '\0' ||
                          strcmp(finding->rail, rail) == 0;
    if (has_device && has_rail) {
      return finding;
    }
  }
  return NULL;
}
