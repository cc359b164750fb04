#include "cli/checks/suite/suite.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/checks/suite/runner/plan_variables.h"
#include "cli/checks/suite/runner/sources.h"
#include "cli/checks/suite/step.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/coordinator/coordinator.h"
#include "core/base/clock.h"

/* Here --timeout is the tests' own. A node under their load may be silent for this long. */
#define SILENCE_NS (15 * SHK_SECOND)

static const shk_phase_t *const phases[] = {&shk_suite_phase, NULL};

/* The plan goes into the environment: ranks that we launch inherit it, and those of an outer launch
 * each do this themselves. */
static shk_status_t publish_plan(const shk_settings_t *settings, shk_error_t *error) {
  shk_suite_plan_t plan = {0};
  shk_words_t entries = {0};
  /* Ranks that ssh starts change to $PWD, which our parent may not have set. */
  char *folder = get_current_dir_name();
  shk_words_add(&entries, "PWD=%s", folder == NULL ? "." : folder);
  free(folder);
  shk_status_t status = shk_suite_plan_make(settings, shk_env_process(), &plan, error);
  if (status == SHK_OK) {
    status = shk_suite_plan_export(&plan, &entries, error);
  }
  for (size_t i = 0; i < entries.count && status == SHK_OK; i++) {
    char *value = entries.items[i];
    const char *name = strsep(&value, "=");
    // codechecker_intentional [concurrency-mt-unsafe] no other thread exists yet
    status = setenv(name, value, 1) == 0 ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
  }
  shk_words_free(&entries);
  shk_suite_plan_free(&plan);
  return status;
}

static void preview_accelerators(const shk_placement_t *placement, json_t *facts) {
  shk_accelerators_t accelerators;
  shk_error_t error;
  shk_text_t text = {0};
  if (shk_rank_find_accelerators(placement->node_name, &accelerators, &error) == SHK_OK) {
    shk_accelerators_describe(&accelerators, &text);
  } else {
    shk_text_add(&text, "%s", error.text);
  }
  (void)json_object_set_new(facts, "accelerators", shk_json_text(shk_text_get(&text)));
  shk_text_free(&text);
}

static json_t *text_if_any(const char *text) {
  return text[0] == '\0' ? NULL : shk_json_text(text);
}

static json_t *preview_test(const shk_suite_test_t *test) {
  shk_text_t command = {0};
  shk_suite_test_show(test, &command);
  const char *word = test->devices == SHK_DEVICES_ALL ? "all" : "auto";
  /* clang-format off */
  json_t *row = json_pack("{s:o, s:o, s:o, s:f, s:I, s:o*, s:o*, s:o*, s:o*}",
      "name", shk_json_text(test->name),
      "command", shk_json_text(shk_text_get(&command)),
      "devices", test->devices < SHK_DEVICES_AUTO ? json_integer(test->devices) : json_string(word),
      "timeout", shk_seconds(test->timeout_ns),
      "reruns", (json_int_t)test->reruns,
      "numa", test->numa < 0 ? NULL : json_integer(test->numa),
      "pass", text_if_any(test->pass),
      "fail", text_if_any(test->fail),
      "junit", text_if_any(test->junit));
  /* clang-format on */
  shk_text_free(&command);
  return row;
}

static json_t *preview(const shk_settings_t *settings, const shk_placement_t *placement) {
  json_t *facts = json_object();
  if (placement->single_host) {
    preview_accelerators(placement, facts);
  }
  shk_suite_plan_t plan = {0};
  uint64_t digest = 0;
  (void)shk_suite_plan_import(shk_env_process(), &plan, &digest,
                              NULL); /* we have just exported it */
  json_t *tests = json_array();
  const bool as_list = settings->format == SHK_FORMAT_JSON;
  for (uint32_t i = 0; i < plan.count; i++) {
    char line[32];
    shk_format(line, sizeof line, "test %u", i + 1);
    json_t *row = preview_test(&plan.tests[i]);
    (void)(as_list ? json_array_append_new(tests, row) : json_object_set_new(facts, line, row));
  }
  if (as_list) {
    (void)json_object_set(facts, "tests", tests);
  }
  json_decref(tests);
  shk_suite_plan_free(&plan);
  return facts;
}

shk_exit_t shk_command_suite(const shk_settings_t *settings, const char *const *arguments) {
  shk_error_t error;
  const shk_status_t status = publish_plan(settings, &error);
  if (status != SHK_OK) {
    shk_console_error("%s", error.text);
    return shk_exit_for(status);
  }
  shk_settings_t own = *settings;
  own.timeout_ns = SILENCE_NS;
  const shk_command_plan_t plan = {
      .phases = phases, .saves_by_default = true, .needs_no_pair = true, .preview = preview};
  return shk_coordinate(&plan, &own, arguments);
}
