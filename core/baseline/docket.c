#include "core/baseline/docket.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"

static bool enter(shk_docket_page_t *page, size_t finding) {
  size_t *grown =
      shk_array_reserve(page->findings, &page->capacity, page->count + 1, sizeof *grown);
  if (grown != NULL) {
    page->findings = grown;
    grown[page->count++] = finding;
  }
  return grown != NULL;
}

static bool catch_up(shk_docket_t *docket, const shk_result_t *result) {
  if (docket->pages == NULL) {
    docket->pages = calloc((size_t)result->host_count + 1, sizeof *docket->pages);
    if (docket->pages == NULL) {
      return false;
    }
    docket->page_count = result->host_count;
  }
  bool whole = true;
  for (; docket->entered < result->finding_count; docket->entered++) {
    const shk_finding_t *finding = &result->findings[docket->entered];
    for (uint32_t i = 0; i < finding->host_count && whole; i++) {
      whole = enter(&docket->pages[finding->hosts[i]], docket->entered);
    }
  }
  return whole;
}

shk_finding_t *shk_docket_find(shk_docket_t *docket, shk_result_t *result, uint32_t host,
                               uint64_t device, const char *rail) {
  if (!catch_up(docket, result)) {
    result->out_of_memory = true;
    return NULL;
  }
  const shk_docket_page_t *page = &docket->pages[host];
  for (size_t i = 0; i < page->count; i++) {
    shk_finding_t *finding = &result->findings[page->findings[i]];
    const bool has_device = !finding->has_device || finding->device == device;
    const bool has_rail = finding->kind != SHK_KIND_CLUSTER || finding->rail[0] == '\0' ||
                          strcmp(finding->rail, rail) == 0;
    if (has_device && has_rail) {
      return finding;
    }
  }
  return NULL;
}

void shk_docket_free(shk_docket_t *docket) {
  for (uint32_t i = 0; i < docket->page_count; i++) {
    free(docket->pages[i].findings);
  }
  free(docket->pages);
  *docket = (shk_docket_t){0};
}
