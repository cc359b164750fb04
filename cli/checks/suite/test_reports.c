#include "cli/checks/suite/test_reports.h"

#include <limits.h>
#include <string.h>

#include "cli/checks/suite/judge.h"
#include "cli/checks/suite/logs.h"
#include "cli/coordinator/output.h"

static void shorten_log_path(json_t *holder, const char *folder) {
  const char *path = json_string_value(json_object_get(holder, "log"));
  if (path != NULL) {
    (void)json_object_set_new(holder, "log", json_string(path + strlen(folder) + 1));
  }
}

/* Makes log paths relative to the test's folder. It copies the rows, which the whole run's result
 * shares. */
static void move_into(const char *folder, shk_result_t *result) {
  json_t *rows = json_object_get(result->sections, "tests");
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_copy(json_array_get(rows, i));
    json_t *attempts = json_deep_copy(json_object_get(row, "attempts"));
    for (size_t k = 0; k < json_array_size(attempts); k++) {
      shorten_log_path(json_array_get(attempts, k), folder);
    }
    (void)json_object_set_new(row, "attempts", attempts);
    (void)json_array_set_new(rows, i, row);
  }
  for (size_t i = 0; i < result->finding_count; i++) {
    shorten_log_path(result->findings[i].evidence, folder);
  }
}

static void make_result(const shk_suite_results_t *results, uint32_t test, shk_result_t *result) {
  const shk_result_t *whole = &results->run->result;
  for (uint32_t host = 0; host < whole->host_count; host++) {
    shk_result_add_host(result, whole->hosts[host].label, whole->hosts[host].node);
  }
  if (result->out_of_memory) {
    return;
  }
  shk_result_set_section(result, "run", json_incref(json_object_get(whole->sections, "run")));
  shk_check_t check = {.name = "suite"};
  shk_suite_judge(results, test, test + 1, result, &check);
  for (uint32_t node = 0; node < results->node_count; node++) {
    const shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
    const double seconds = json_real_value(json_object_get(entry->row, "seconds"));
    check.seconds = SHK_MAX(check.seconds, seconds);
    if (entry->state == SHK_TEST_CUT_SHORT) {
      shk_check_give_up(&check, "%s", shk_test_entry_text(entry, "reason"));
    }
  }
  if (check.status == SHK_CHECK_PASS && result->finding_count > 0) {
    check.status = SHK_CHECK_FAIL;
  }
  shk_result_add_check(result, &check);
}

void shk_suite_save_test_report(const shk_suite_results_t *results, uint32_t test) {
  if (results->run->result.folder == NULL) {
    return;
  }
  char folder[SHK_TEST_FOLDER_SIZE];
  shk_test_folder(&results->plan, test, folder);
  shk_result_t result = {0};
  make_result(results, test, &result);
  move_into(folder, &result);
  char path[PATH_MAX];
  shk_format(path, sizeof path, "%s/%s", results->run->result.folder, folder);
  shk_error_t error;
  if (shk_folder_make(path, &error) != SHK_OK ||
      shk_output_write(&result, path, &error) != SHK_OK) {
    shk_output_fail(results->run, &error);
  }
  shk_result_free(&result);
}
