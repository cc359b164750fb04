#include "core/archive/sections.h"

#include <string.h>

static bool is_derived(const char *key) {
  static const char *const keys[] = {"schema", "verdict", "drill",   "checks", "findings",
                                     "notes",  "hosts",   "healthy", "faulty", "untested"};
  for (size_t i = 0; i < SHK_COUNT_OF(keys); i++) {
    if (strcmp(key, keys[i]) == 0) {
      return true;
    }
  }
  return false;
}

static bool has_member(const shk_result_t *result, const char *key, const json_t *value) {
  const json_t *merged = json_object_get(result->sections, "merged");
  bool found = json_equal(json_object_get(result->sections, key), value) != 0;
  for (size_t i = 0; !found && i < json_array_size(merged); i++) {
    found = json_equal(json_object_get(json_array_get(merged, i), key), value) != 0;
  }
  return found;
}

/* Of a file that is itself a merge. Its rows are {"file": ..., KEY: VALUE}. */
static void add_earlier_merge(shk_result_t *result, json_t *rows) {
  json_t *fresh = json_array();
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    void *at = json_object_iter_next(row, json_object_iter(row));
    if (at == NULL || !has_member(result, json_object_iter_key(at), json_object_iter_value(at))) {
      result->out_of_memory = json_array_append(fresh, row) != 0 || result->out_of_memory;
    }
  }
  for (size_t i = 0; i < json_array_size(fresh); i++) {
    shk_result_add_row(result, "merged", json_incref(json_array_get(fresh, i)));
  }
  json_decref(fresh);
}

void shk_sections_merge(shk_result_t *result, const char *name, json_t *saved) {
  const bool run_is_known = has_member(result, "run", json_object_get(saved, "run"));
  add_earlier_merge(result, json_object_get(saved, "merged"));
  for (void *at = json_object_iter(saved); at != NULL; at = json_object_iter_next(saved, at)) {
    const char *key = json_object_iter_key(at);
    json_t *value = json_object_iter_value(at);
    json_t *known = json_object_get(result->sections, key);
    if (is_derived(key) || strcmp(key, "merged") == 0 ||
        (strcmp(key, "pingpong") == 0 && !json_is_array(value))) {
      continue;
    }
    if (known == NULL) {
      shk_result_set_section(result, key, json_copy(value));
    } else if (json_is_array(known) && json_is_array(value)) {
      result->out_of_memory = json_array_extend(known, value) != 0 || result->out_of_memory;
    } else if (json_equal(known, value) == 0 && !(run_is_known && has_member(result, key, value))) {
      shk_result_add_row(result, "merged",
                         json_pack("{s:o, s:O}", "file", shk_json_text(name), key, value));
    }
  }
}
