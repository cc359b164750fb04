#include "cli/checks/suite/test_reports.h"

#include <string.h>

#include "cli/checks/suite/judge.h"
#include "cli/checks/suite/logs.h"
#include "cli/coordinator/saved_logs.h"
#include "cli/coordinator/saving.h"

static const char *within(void *folder, shk_pool_t *pool, const char *path) {
  return shk_pool_text(pool, path + SHK_MIN(strlen(folder) + 1, strlen(path)));
}

static void make_result(const shk_suite_results_t *results, uint32_t test, shk_result_t *result) {
  const shk_result_t *whole = &results->run->result;
  for (uint32_t host = 0; host < whole->host_count; host++) {
    shk_result_add_host(result, whole->hosts[host].label, whole->hosts[host].node);
  }
  if (result->pool.out_of_memory) {
    return;
  }
  shk_result_set_metadata(result, (shk_metadata_t){.run = whole->metadata.run});
  shk_check_t check = {.name = "suite"};
  shk_suite_judge(results, test, test + 1, result, &check);
  for (uint32_t node = 0; node < results->node_count; node++) {
    const shk_test_entry_t *entry = shk_suite_results_entry(results, test, node);
    check.seconds = SHK_MAX(check.seconds, entry->row.seconds);
    if (entry->state == SHK_TEST_CUT_SHORT) {
      shk_check_give_up(&check, "%s", entry->row.reason);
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
  shk_saved_logs_rename(&result, within, folder);
  shk_saving_add_result(results->run, &result, folder);
  shk_result_free(&result);
}
