#include "core/import/reader.h"

static shk_status_t add(shk_import_t *importer, const char *file, const shk_result_t *result,
                        shk_error_t *error) {
  const shk_saved_result_t saved = {
      .file = shk_pool_text(&importer->pool, file),
      .result = *result,
      .hosts = shk_pool_alloc(&importer->pool, result->host_count, sizeof(uint32_t))};
  if (saved.hosts == NULL || result->pool.out_of_memory) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  /* These are the numbers of labels, until the table is resolved. */
  for (uint32_t i = 0; i < result->host_count; i++) {
    SHK_TRY(
        shk_host_table_add(&importer->host_table, result->hosts[i].label, &saved.hosts[i], error));
  }
  const size_t count = importer->results.count;
  SHK_APPEND(&importer->pool, &importer->results, saved);
  return importer->results.count > count ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

shk_status_t shk_import_file_add_result(shk_import_file_t *input, shk_status_t status,
                                        shk_result_t *result, shk_error_t *error) {
  status = status == SHK_OK ? add(input->importer, input->file->name, result, error) : status;
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", input->file->name);
    shk_result_free(result);
  }
  *result = (shk_result_t){0};
  return status;
}
