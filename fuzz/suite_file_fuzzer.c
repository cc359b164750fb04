/* A suite file, and the environment that carries it: what is accepted reaches a rank unchanged. */
#include <string.h>

#include "cli/checks/suite/runner/plan_variables.h"
#include "cli/checks/suite/runner/suite_file.h"
#include "fuzz/support/fuzz.h"

static void require_round_trip(shk_suite_plan_t *plan) {
  shk_words_t entries = {0};
  shk_suite_plan_t carried = {0};
  uint64_t digest = 0;
  if (shk_suite_plan_export(plan, &entries, NULL) == SHK_OK) {
    FUZZ_REQUIRE(shk_suite_plan_import((shk_env_t)entries.items, &carried, &digest, NULL) ==
                 SHK_OK);
    FUZZ_REQUIRE(carried.count == plan->count);
    for (uint32_t i = 0; i < plan->count; i++) {
      const shk_suite_test_t *sent = &plan->tests[i];
      const shk_suite_test_t *got = &carried.tests[i];
      FUZZ_REQUIRE(strcmp(got->name, sent->name) == 0 && strcmp(got->fail, sent->fail) == 0);
      FUZZ_REQUIRE(strcmp(got->command.items[2], sent->command.items[2]) == 0);
      FUZZ_REQUIRE(got->numa == sent->numa && got->timeout_ns == sent->timeout_ns);
    }
  }
  shk_suite_plan_free(&carried);
  shk_words_free(&entries);
}

static void read_as_variable(const char *text) {
  shk_words_t entries = {0};
  shk_words_add(&entries, SHK_PLAN_VARIABLE_PREFIX "0=%s", text);
  shk_suite_plan_t plan = {0};
  uint64_t digest = 0;
  if (shk_suite_plan_import((shk_env_t)entries.items, &plan, &digest, NULL) == SHK_OK) {
    FUZZ_REQUIRE(plan.tests[plan.count - 1].command.count > 0);
  }
  shk_suite_plan_free(&plan);
  shk_words_free(&entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  shk_textfile_t file;
  if (shk_textfile_from_bytes("suite.ini", data, size, &file, NULL) != SHK_OK) {
    return 0;
  }
  read_as_variable(shk_text_get(&file.text));
  const shk_settings_t settings = {0};
  shk_suite_plan_t plan = {0};
  shk_error_t error = {""};
  bool all_scripts = shk_suite_file_parse(&file, &settings, &plan, &error) == SHK_OK;
  FUZZ_REQUIRE(all_scripts ? plan.count > 0 : strstr(error.text, "suite.ini:") == error.text);
  for (uint32_t i = 0; i < plan.count; i++) {
    all_scripts = all_scripts && plan.tests[i].is_script;
  }
  if (all_scripts) {
    require_round_trip(&plan);
  }
  shk_suite_plan_free(&plan);
  shk_textfile_free(&file);
  return 0;
}
