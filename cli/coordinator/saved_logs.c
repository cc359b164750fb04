#include "cli/coordinator/saved_logs.h"

void shk_saved_logs_rename(shk_result_t *result, shk_log_rename_fn *rename_log, void *context) {
  shk_pool_t *pool = &result->pool;
  SHK_EACH (test, result->rows.tests) {
    SHK_EACH (attempt, test->attempts) {
      attempt->log = attempt->log[0] == '\0' ? "" : rename_log(context, pool, attempt->log);
    }
  }
  for (size_t i = 0; i < result->finding_count; i++) {
    shk_value_t *evidence = &result->findings[i].evidence;
    const char *log = shk_value_find_text(evidence, "log");
    if (log[0] != '\0') {
      SHK_PUT(pool, evidence, shk_value_text("log", rename_log(context, pool, log)));
    }
  }
}

static const char *in_folder(void *folder, shk_pool_t *pool, const char *path) {
  return shk_pool_format(pool, "%s/%s", *(const char *const *)folder, path);
}

void shk_saved_logs_add_folder(shk_result_t *result, const char *folder, size_t length) {
  const char *prefix = shk_pool_format(&result->pool, "%.*s", (int)length, folder);
  shk_saved_logs_rename(result, in_folder, (void *)&prefix);
}
