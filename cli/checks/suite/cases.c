#include "cli/checks/suite/cases.h"

#include "core/base/clock.h"

static const shk_test_status_t statuses[SHK_CASE_STATUS_COUNT] = {
    SHK_TEST_STATUS_SKIPPED, SHK_TEST_STATUS_PASS, SHK_TEST_STATUS_FLAKY, SHK_TEST_STATUS_FAIL};

typedef struct {
  char text[sizeof(shk_test_case_t)];
} case_key_t;

static case_key_t key_of(const shk_test_case_t *item) {
  case_key_t key;
  shk_format(key.text, sizeof key.text, "%s\n%s", item->class_name, item->name);
  return key;
}

bool shk_cases_contain(const shk_cases_t *cases, const shk_test_case_t *item) {
  uint32_t index = 0;
  return shk_nameset_find(&cases->keys, key_of(item).text, &index);
}

size_t shk_cases_add(shk_pool_t *pool, shk_cases_t *cases, const shk_test_case_t *item) {
  const size_t before = cases->count;
  shk_case_row_t *row = SHK_DICT_AT(pool, cases, key_of(item).text);
  if (row != NULL && row->status < statuses[item->status]) {
    *row = (shk_case_row_t){.name = shk_pool_text(pool, item->name),
                            .class_ = shk_pool_text(pool, item->class_name),
                            .status = statuses[item->status],
                            .seconds = shk_seconds(item->duration_ns),
                            .message = shk_pool_text(pool, item->message)};
  }
  return cases->count - before;
}

size_t shk_cases_merge(shk_pool_t *pool, shk_cases_t *cases, shk_cases_t *later) {
  const size_t all = cases->count + later->count;
  SHK_EACH (row, *later) {
    shk_case_row_t *known = SHK_DICT_AT(pool, cases, later->keys.names[row - later->items]);
    if (known == NULL) {
      break;
    }
    const shk_test_status_t was = known->status;
    /* The row of a failure is the one with the message. */
    *known = row->status < was && row->status != SHK_TEST_STATUS_FLAKY ? *known : *row;
    if (was != row->status && SHK_MIN(was, row->status) > SHK_TEST_STATUS_SKIPPED) {
      known->status = SHK_TEST_STATUS_FLAKY;
    }
  }
  shk_nameset_free(&later->keys);
  *later = (shk_cases_t){0};
  return all - cases->count;
}
