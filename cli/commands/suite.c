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

static const char *preview_accelerators(shk_pool_t *pool, const shk_placement_t *placement) {
  shk_accelerators_t accelerators;
  shk_error_t error;
  shk_text_t text = {0};
  if (shk_rank_find_accelerators(placement->node_name, &accelerators, &error) == SHK_OK) {
    shk_accelerators_describe(&accelerators, &text);
  } else {
    shk_text_add(&text, "%s", error.text);
  }
  return shk_pool_take(pool, &text);
}

static shk_value_t preview_test(shk_pool_t *pool, const char *key, const shk_suite_test_t *test) {
  shk_text_t command = {0};
  shk_suite_test_show(test, &command);
  const char *word = test->devices == SHK_DEVICES_ALL ? "all" : "auto";
  return SHK_OBJECT(pool, key, shk_value_text("name", test->name),
                    shk_value_text("command", shk_pool_take(pool, &command)),
                    test->devices < SHK_DEVICES_AUTO ? shk_value_integer("devices", test->devices)
                                                     : shk_value_text("devices", word),
                    shk_value_number("timeout", shk_seconds(test->timeout_ns)),
                    shk_value_integer("reruns", test->reruns),
                    shk_value_if(test->numa >= 0, shk_value_integer("numa", test->numa)),
                    shk_value_text_if_any("pass", test->pass),
                    shk_value_text_if_any("fail", test->fail),
                    shk_value_text_if_any("junit", test->junit));
}

static void preview(const shk_settings_t *settings, const shk_placement_t *placement,
                    shk_pool_t *pool, shk_value_t *facts) {
  if (placement->single_host) {
    SHK_PUT(pool, facts, shk_value_text("accelerators", preview_accelerators(pool, placement)));
  }
  shk_suite_plan_t plan = {0};
  uint64_t digest = 0;
  (void)shk_suite_plan_import(shk_env_process(), &plan, &digest,
                              NULL); /* we have just exported it */
  shk_value_t tests = shk_value_empty("tests", SHK_VALUE_LIST);
  const bool as_list = settings->format == SHK_FORMAT_JSON;
  for (uint32_t i = 0; i < plan.count; i++) {
    shk_value_append(pool, as_list ? &tests : facts,
                     preview_test(pool, shk_pool_format(pool, "test %u", i + 1), &plan.tests[i]));
  }
  SHK_PUT(pool, facts, shk_value_if(as_list, tests));
  shk_suite_plan_free(&plan);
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
