#include "cli/checks/suite/runner/plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/shell.h"

enum { AUTOMAKE_SKIP = 77 };

shk_suite_test_t shk_suite_test_default(const shk_settings_t *settings) {
  shk_suite_test_t test = {.devices = SHK_DEVICES_AUTO,
                           .reruns = settings->suite.reruns,
                           .timeout_ns = settings->suite.timeout_ns,
                           .numa = -1};
  shk_suite_test_set_skip(&test, AUTOMAKE_SKIP);
  shk_suite_test_apply_options(&test, settings);
  return test;
}

void shk_suite_test_apply_options(shk_suite_test_t *test, const shk_settings_t *settings) {
  const shk_suite_settings_t *suite = &settings->suite;
  if (shk_settings_given(settings, &suite->devices)) {
    test->devices = suite->devices;
  }
  if (shk_settings_given(settings, &suite->reruns)) {
    test->reruns = suite->reruns;
  }
  if (shk_settings_given(settings, &suite->timeout_ns)) {
    test->timeout_ns = suite->timeout_ns;
  }
  if (shk_settings_given(settings, &settings->where.numa)) {
    test->numa = settings->where.numa;
  }
}

void shk_suite_test_set_name(shk_suite_test_t *test, const char *name) {
  (void)shk_copy_text(test->name, sizeof test->name, name);
  for (char *at = test->name; *at != '\0'; at++) {
    if (iscntrl((unsigned char)*at) != 0) {
      *at = '?';
    }
  }
}

void shk_suite_test_set_skip(shk_suite_test_t *test, uint8_t exit_status) {
  test->skips[exit_status / 8] |= (uint8_t)(1U << (exit_status % 8U));
}

bool shk_suite_test_skips_on(const shk_suite_test_t *test, uint8_t exit_status) {
  return (test->skips[exit_status / 8] & (1U << (exit_status % 8U))) != 0;
}

void shk_suite_test_show(const shk_suite_test_t *test, shk_text_t *out) {
  if (test->folder[0] != '\0') {
    shk_text_add(out, "cd ");
    shk_shell_quote(test->folder, out);
    shk_text_add(out, " && ");
  }
  if (test->is_script) {
    shk_text_add(out, "%s", test->command.items[test->command.count - 1]);
    return;
  }
  for (size_t i = 0; i < test->command.count; i++) {
    shk_text_add(out, "%s", i == 0 ? "" : " ");
    shk_shell_quote(test->command.items[i], out);
  }
}

shk_status_t shk_suite_plan_add(shk_suite_plan_t *plan, shk_suite_test_t *test,
                                shk_error_t *error) {
  const bool full = plan->count == SHK_MAX_TESTS;
  shk_suite_test_t *grown =
      full || test->command.failed
          ? NULL
          : shk_array_reserve(plan->tests, &plan->capacity, (size_t)plan->count + 1, sizeof *grown);
  if (grown == NULL) {
    shk_words_free(&test->command);
    return full ? SHK_FAIL(error, SHK_ERR_INVALID, "more than %d tests", SHK_MAX_TESTS)
                : SHK_FAIL_NO_MEMORY(error);
  }
  plan->tests = grown;
  grown[plan->count++] = *test;
  test->command = (shk_words_t){0};
  return SHK_OK;
}

void shk_suite_plan_free(shk_suite_plan_t *plan) {
  for (uint32_t i = 0; i < plan->count; i++) {
    shk_words_free(&plan->tests[i].command);
  }
  free(plan->tests);
  *plan = (shk_suite_plan_t){0};
}
