#include "core/analysis/baseline/saved_comparisons.h"

#include <string.h>

static void drop_note(shk_result_t *result, const char *dropped) {
  size_t kept = 0;
  SHK_EACH (note, result->notes) {
    if (strcmp(*note, dropped) != 0) {
      result->notes.items[kept++] = *note;
    }
  }
  result->notes.count = kept;
}

bool shk_saved_comparisons_drop(shk_result_t *result) {
  for (size_t i = 0; i <= result->merged.count; i++) {
    const shk_baseline_row_t *baseline = shk_result_metadata_at(result, i)->baseline;
    for (size_t k = 0; baseline != NULL && k < baseline->notes.count; k++) {
      drop_note(result, baseline->notes.items[k]);
    }
  }
  bool found = false;
  size_t kept = 0;
  for (size_t i = 0; i < result->check_count; i++) {
    const shk_check_t check = result->checks[i];
    if (strcmp(check.name, "baseline") == 0) {
      found = found || check.status == SHK_CHECK_FAIL;
    } else {
      result->checks[kept++] = check;
    }
  }
  result->check_count = kept;
  return found;
}

static bool has_finding(const shk_result_t *result, const char *message) {
  for (size_t i = 0; i < result->finding_count; i++) {
    if (strcmp(result->findings[i].message, message) == 0) {
      return true;
    }
  }
  return false;
}

bool shk_merge_has_run(const shk_result_t *result, const char *started) {
  for (size_t i = 0; i <= result->merged.count; i++) {
    if (strcmp(shk_run_started(shk_result_metadata_at(result, i)->run), started) == 0) {
      return true;
    }
  }
  return false;
}

void shk_merge_note_repairs(shk_result_t *result) {
  static const char words[] =
      "a merge keeps the faults of every run, even those that a later one found repaired; leave "
      "the earlier run out to see the cluster as it is now";
  const shk_baseline_row_t *baseline = result->metadata.baseline;
  bool listed = false;
  for (size_t i = 0; baseline != NULL && i < baseline->repaired.count && !listed; i++) {
    listed = has_finding(result, baseline->repaired.items[i].message);
  }
  if (listed && result->merged.count > 0 && shk_merge_has_run(result, baseline->started)) {
    drop_note(result, words); /* a saved merge has it already */
    shk_result_note(result, "%s", words);
  }
}
