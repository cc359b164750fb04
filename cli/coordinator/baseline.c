#include "cli/coordinator/baseline.h"

#include "cli/coordinator/saved_files.h"
#include "core/baseline/node_figures.h"

static shk_status_t check_out(const char *out, const shk_saved_t *saved, shk_error_t *error) {
  char path[PATH_MAX];
  struct stat pairs;
  if (shk_saved_is_in_the_way(&saved->about, out, path) ||
      (stat(saved->pairs, &pairs) == 0 && shk_saved_is_in_the_way(&pairs, out, path))) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "--out would replace %s; give it another folder", path);
  }
  return SHK_OK;
}

shk_status_t shk_baseline_add_pairs(const char *path, shk_result_t *result, shk_error_t *error) {
  shk_import_t importer = {0};
  const shk_status_t status = shk_saved_read(path, shk_import_read, &importer, error);
  if (status == SHK_OK) {
    shk_node_figures_add(result, &importer.measurements, &importer.host_table);
  }
  shk_import_free(&importer);
  return status;
}

/* Bare pairs are judged among themselves, so that their own faults are known. */
static shk_status_t load(const shk_settings_t *settings, shk_import_t *importer,
                         shk_result_t *before, shk_error_t *error) {
  shk_saved_t saved = {0};
  const shk_expectations_t expectations = {.expect.oversubscription =
                                               settings->expect.oversubscription};
  SHK_TRY(shk_saved_find(settings->baseline, &saved, error));
  shk_saved_find_pairs(&saved);
  SHK_TRY(check_out(settings->out, &saved, error));
  SHK_TRY(shk_saved_read(saved.path, shk_import_read, importer, error));
  SHK_TRY(shk_import_judge(importer, &expectations, before, error));
  shk_node_figures_add(before, &importer->measurements, NULL);
  if (saved.pairs[0] != '\0' && json_object_get(before->sections, "node_figures") == NULL) {
    SHK_TRY(shk_baseline_add_pairs(saved.pairs, before, error));
  }
  return before->out_of_memory ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

shk_status_t shk_baseline_load(const shk_settings_t *settings, shk_comparison_t *comparison,
                               shk_error_t *error) {
  shk_import_t importer = {0};
  comparison->path = settings->baseline;
  const shk_status_t status = load(settings, &importer, &comparison->before, error);
  shk_import_free(&importer);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s",
                     shk_settings_source(settings, (const void *)&settings->baseline).text);
  }
  return status;
}

json_t *shk_baseline_outline(const shk_comparison_t *comparison) {
  const shk_result_t *before = &comparison->before;
  const char *started = shk_member_text(json_object_get(before->sections, "run"), "started");
  char text[SHK_ERROR_SIZE];
  shk_format(text, sizeof text, "%u host%s, %zu fault%s%s%s%s", before->host_count,
             shk_plural(before->host_count), before->finding_count,
             shk_plural(before->finding_count), before->drill[0] == '\0' ? "" : ", a drill",
             started[0] == '\0' ? "" : ", started ", started);
  return shk_json_text(text);
}
