#include "core/baseline/finding_index.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"

static bool append(shk_host_findings_t *host_findings, size_t finding) {
  size_t *grown = shk_array_reserve(host_findings->findings, &host_findings->capacity,
                                    host_findings->count + 1, sizeof *grown);
  if (grown != NULL) {
    host_findings->findings = grown;
    grown[host_findings->count++] = finding;
  }
  return grown != NULL;
}

static bool index_new_findings(shk_finding_index_t *finding_index, const shk_result_t *result) {
  if (finding_index->by_host == NULL) {
    finding_index->by_host = calloc((size_t)result->host_count + 1, sizeof *finding_index->by_host);
    if (finding_index->by_host == NULL) {
      return false;
    }
    finding_index->host_count = result->host_count;
  }
  bool whole = true;
  for (; finding_index->indexed < result->finding_count; finding_index->indexed++) {
    const shk_finding_t *finding = &result->findings[finding_index->indexed];
    for (uint32_t i = 0; i < finding->host_count && whole; i++) {
      whole = append(&finding_index->by_host[finding->hosts[i]], finding_index->indexed);
    }
  }
  return whole;
}

shk_finding_t *shk_finding_index_find(shk_finding_index_t *finding_index, shk_result_t *result,
                                      uint32_t host, uint64_t device, const char *rail) {
  if (!index_new_findings(finding_index, result)) {
    result->out_of_memory = true;
    return NULL;
  }
  const shk_host_findings_t *host_findings = &finding_index->by_host[host];
  for (size_t i = 0; i < host_findings->count; i++) {
    shk_finding_t *finding = &result->findings[host_findings->findings[i]];
    const bool has_device = !finding->has_device || finding->device == device;
    const bool has_rail = finding->kind != SHK_KIND_CLUSTER || finding->rail[0] == '\0' ||
                          strcmp(finding->rail, rail) == 0;
    if (has_device && has_rail) {
      return finding;
    }
  }
  return NULL;
}

void shk_finding_index_free(shk_finding_index_t *finding_index) {
  for (uint32_t i = 0; i < finding_index->host_count; i++) {
    free(finding_index->by_host[i].findings);
  }
  free(finding_index->by_host);
  *finding_index = (shk_finding_index_t){0};
}
