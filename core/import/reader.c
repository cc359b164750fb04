#include "core/import/reader.h"

#include "core/import/saved_result.h"

static shk_status_t keep(json_t **list, json_t *item, shk_error_t *error) {
  *list = *list == NULL ? json_array() : *list;
  return json_array_append_new(*list, item) == 0 ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

shk_status_t shk_import_file_add_result(shk_import_file_t *input, json_t *result,
                                        shk_error_t *error) {
  const char *name = input->file->name;
  const shk_status_t status =
      shk_saved_result_add_hosts(name, result, &input->importer->host_table, error);
  if (status != SHK_OK) {
    json_decref(result);
    return status;
  }
  return keep(&input->importer->results, json_pack("[o, o]", shk_json_text(name), result), error);
}

shk_status_t shk_import_file_add_pairs(shk_import_file_t *input, shk_error_t *error) {
  return keep(&input->importer->pair_files, shk_json_text(input->file->name), error);
}

shk_status_t shk_import_file_note(shk_import_file_t *input, const char *words, shk_error_t *error) {
  char text[SHK_ERROR_SIZE];
  shk_format(text, sizeof text, "%s %s", input->file->name, words);
  return keep(&input->importer->notes, shk_json_text(text), error);
}
