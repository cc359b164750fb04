#include "cli/checks/suite/cases.h"

#include <string.h>

#include "core/base/clock.h"
#include "core/report/result.h"

static const char *const statuses[SHK_CASE_STATUS_COUNT] = {"skipped", "pass", "flaky", "fail"};

typedef struct {
  char text[sizeof(shk_test_case_t)];
} case_key_t;

static case_key_t key_of(const shk_test_case_t *item) {
  case_key_t key;
  shk_format(key.text, sizeof key.text, "%s\n%s", item->class_name, item->name);
  return key;
}

shk_case_status_t shk_cases_status(const json_t *row) {
  const char *word = json_string_value(json_object_get(row, "status"));
  for (size_t i = 0; i < SHK_COUNT_OF(statuses) && word != NULL; i++) {
    if (strcmp(word, statuses[i]) == 0) {
      return (shk_case_status_t)i;
    }
  }
  return SHK_CASE_SKIPPED;
}

bool shk_cases_contain(const json_t *cases, const shk_test_case_t *item) {
  return json_object_get(cases, key_of(item).text) != NULL;
}

size_t shk_cases_add(json_t *cases, const shk_test_case_t *item) {
  const case_key_t key = key_of(item);
  const size_t before = json_object_size(cases);
  const json_t *known = json_object_get(cases, key.text);
  if (known == NULL || shk_cases_status(known) < item->status) {
    (void)json_object_set_new_nocheck(
        cases, key.text,
        json_pack("{s:o, s:o, s:s, s:f, s:o}", "name", shk_json_text(item->name), "class",
                  shk_json_text(item->class_name), "status", statuses[item->status], "seconds",
                  shk_seconds(item->duration_ns), "message", shk_json_text(item->message)));
  }
  return json_object_size(cases) - before;
}

size_t shk_cases_merge(json_t *cases, json_t *later) {
  size_t known_count = 0;
  for (void *at = json_object_iter(later); at != NULL; at = json_object_iter_next(later, at)) {
    json_t *row = json_object_iter_value(at);
    json_t *known = json_object_get(cases, json_object_iter_key(at));
    const shk_case_status_t was = shk_cases_status(known);
    const shk_case_status_t now = shk_cases_status(row);
    known_count += known == NULL ? 0 : 1;
    /* The row of a failure is the one with the message. */
    json_t *kept = known != NULL && now < was && now != SHK_CASE_FLAKY ? known : row;
    if (was != now && was != SHK_CASE_SKIPPED && now != SHK_CASE_SKIPPED) {
      (void)json_object_set_new(kept, "status", json_string(statuses[SHK_CASE_FLAKY]));
    }
    (void)json_object_set_nocheck(cases, json_object_iter_key(at), kept);
  }
  return known_count;
}

bool shk_cases_have_flaky(json_t *cases) {
  for (void *at = json_object_iter(cases); at != NULL; at = json_object_iter_next(cases, at)) {
    if (shk_cases_status(json_object_iter_value(at)) == SHK_CASE_FLAKY) {
      return true;
    }
  }
  return false;
}

json_t *shk_cases_list(json_t *cases) {
  json_t *list = json_array();
  for (void *at = json_object_iter(cases); at != NULL; at = json_object_iter_next(cases, at)) {
    (void)json_array_append(list, json_object_iter_value(at));
  }
  return list;
}
