#include "core/baseline/saved_comparisons.h"

#include <string.h>

#include "core/report/members.h"

size_t shk_merge_slot_count(const shk_result_t *result) {
  return 1 + json_array_size(json_object_get(result->sections, "merged"));
}

const json_t *shk_merge_member_at(const shk_result_t *result, size_t slot, const char *key) {
  const json_t *merged = json_object_get(result->sections, "merged");
  return json_object_get(slot == 0 ? result->sections : json_array_get(merged, slot - 1), key);
}

static void drop_note(shk_result_t *result, const json_t *note) {
  for (size_t i = json_array_size(result->notes); i > 0; i--) {
    if (json_equal(json_array_get(result->notes, i - 1), note) != 0) {
      (void)json_array_remove(result->notes, i - 1);
    }
  }
}

bool shk_saved_comparisons_drop(shk_result_t *result) {
  for (size_t slot = 0; slot < shk_merge_slot_count(result); slot++) {
    const json_t *notes = json_object_get(shk_merge_member_at(result, slot, "baseline"), "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
      drop_note(result, json_array_get(notes, i));
    }
  }
  bool found = false;
  size_t kept = 0;
  for (size_t i = 0; i < result->check_count; i++) {
    const shk_check_t check = result->checks[i];
    if (strcmp(check.name, "baseline") == 0) {
      found = found || check.status == SHK_CHECK_FAIL;
      json_decref(check.files);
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
  for (size_t slot = 0; slot < shk_merge_slot_count(result); slot++) {
    if (strcmp(shk_member_text(shk_merge_member_at(result, slot, "run"), "started"), started) ==
        0) {
      return true;
    }
  }
  return false;
}

void shk_merge_note_repairs(shk_result_t *result) {
  static const char words[] =
      "a merge keeps the faults of every run, even those that a later one found repaired; leave "
      "the earlier run out to see the cluster as it is now";
  const json_t *baseline = json_object_get(result->sections, "baseline");
  const json_t *repaired = json_object_get(baseline, "repaired");
  bool listed = false;
  for (size_t i = 0; i < json_array_size(repaired) && !listed; i++) {
    listed = has_finding(result, shk_member_text(json_array_get(repaired, i), "message"));
  }
  if (listed && shk_merge_slot_count(result) > 1 &&
      shk_merge_has_run(result, shk_member_text(baseline, "started"))) {
    json_t *note = json_string(words);
    drop_note(result, note); /* a saved merge has it already */
    json_decref(note);
    shk_result_note(result, "%s", words);
  }
}
