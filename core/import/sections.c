#include "core/import/sections.h"

#include <string.h>

#include "core/config/nameset.h"
#include "core/report/json_tools.h"

typedef struct {
  shk_result_t *result;
  shk_nameset_t merged; /* each member of the rows of "merged", as identify() has it */
} section_merge_t;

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

static shk_text_t identify(const char *key, const json_t *value) {
  shk_text_t identity = {0};
  shk_text_add(&identity, "%zu %s", strlen(key), key);
  shk_json_dump(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS, &identity);
  return identity;
}

static bool has_member(const section_merge_t *merge, const char *key, const json_t *value) {
  if (value == NULL) {
    return false;
  }
  uint32_t index = 0;
  shk_text_t identity = identify(key, value);
  const bool found = json_equal(json_object_get(merge->result->sections, key), value) != 0 ||
                     shk_nameset_find(&merge->merged, shk_text_get(&identity), &index);
  merge->result->out_of_memory = merge->result->out_of_memory || identity.failed;
  shk_text_free(&identity);
  return found;
}

/* Takes over the row, which is {"file": ..., KEY: VALUE}. */
static void add_merged(section_merge_t *merge, json_t *row) {
  for (void *at = json_object_iter(row); at != NULL; at = json_object_iter_next(row, at)) {
    uint32_t index = 0;
    shk_text_t identity = identify(json_object_iter_key(at), json_object_iter_value(at));
    if (identity.failed || shk_nameset_add(&merge->merged, identity.data, &index, NULL) != SHK_OK) {
      merge->result->out_of_memory = true;
    }
    shk_text_free(&identity);
  }
  shk_result_add_row(merge->result, "merged", row);
}

/* Of a file that is itself a merge. */
static void add_earlier_merge(section_merge_t *merge, const json_t *rows) {
  json_t *fresh = json_array();
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    void *at = json_object_iter_next(row, json_object_iter(row));
    if (at == NULL || !has_member(merge, json_object_iter_key(at), json_object_iter_value(at))) {
      merge->result->out_of_memory =
          json_array_append(fresh, row) != 0 || merge->result->out_of_memory;
    }
  }
  for (size_t i = 0; i < json_array_size(fresh); i++) {
    add_merged(merge, json_incref(json_array_get(fresh, i)));
  }
  json_decref(fresh);
}

static void merge_one(section_merge_t *merge, json_t *name, json_t *saved) {
  shk_result_t *result = merge->result;
  const bool run_is_known = has_member(merge, "run", json_object_get(saved, "run"));
  add_earlier_merge(merge, json_object_get(saved, "merged"));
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
    } else if (json_equal(known, value) == 0 && !(run_is_known && has_member(merge, key, value))) {
      add_merged(merge, json_pack("{s:O, s:O}", "file", name, key, value));
    }
  }
}

void shk_sections_merge(const json_t *results, shk_result_t *result) {
  section_merge_t merge = {.result = result};
  for (size_t i = 0; i < json_array_size(results); i++) {
    const json_t *entry = json_array_get(results, i);
    merge_one(&merge, json_array_get(entry, 0), json_array_get(entry, 1));
  }
  shk_nameset_free(&merge.merged);
}
