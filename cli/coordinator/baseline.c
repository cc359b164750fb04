#include "cli/coordinator/baseline.h"

#include "cli/coordinator/saved_files.h"
#include "cli/coordinator/saved_retests.h"

static shk_status_t check_out(const char *out, const shk_saved_t *saved, shk_error_t *error) {
  char path[PATH_MAX];
  struct stat pairs;
  if (shk_saved_is_in_the_way(&saved->about, out, path) ||
      (stat(saved->pairs, &pairs) == 0 && shk_saved_is_in_the_way(&pairs, out, path))) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "--out would move %s away; give it another folder",
                    path);
  }
  return SHK_OK;
}

/* Bare pairs are judged among themselves, so that their own faults are known. */
static shk_status_t load(const shk_settings_t *settings, shk_import_t *importer,
                         shk_result_t *before, shk_error_t *error) {
  shk_saved_t saved = {0};
  const shk_expectations_t expectations = {.expect.oversubscription =
                                               settings->expect.oversubscription};
  SHK_TRY(shk_saved_find(settings->baseline, &saved, error));
  SHK_TRY(check_out(settings->out, &saved, error));
  SHK_TRY(shk_saved_read(&saved, importer, error));
  SHK_TRY(shk_import_judge(importer, &expectations, before, error));
  shk_saved_retests_check(before);
  return SHK_OK;
}

shk_status_t shk_baseline_load(const shk_settings_t *settings, shk_comparison_t *comparison,
                               shk_error_t *error) {
  shk_import_t importer = {.needs_node_figures = true};
  comparison->path = settings->baseline;
  const shk_status_t status = load(settings, &importer, &comparison->before, error);
  shk_import_free(&importer);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s",
                     shk_settings_source(settings, (const void *)&settings->baseline).text);
  }
  return status;
}

const char *shk_baseline_outline(shk_pool_t *pool, const shk_comparison_t *comparison) {
  const shk_result_t *before = &comparison->before;
  const char *started = shk_run_started(before->metadata.run);
  return shk_pool_format(
      pool, "%u host%s, %zu fault%s%s%s%s", before->host_count, shk_plural(before->host_count),
      before->finding_count, shk_plural(before->finding_count),
      before->drill[0] == '\0' ? "" : ", a drill", started[0] == '\0' ? "" : ", started ", started);
}
