#include "core/archive/reader.h"

#include "core/archive/saved_result.h"

static shk_status_t keep(json_t **list, json_t *item, shk_error_t *error) {
  *list = *list == NULL ? json_array() : *list;
  return json_array_append_new(*list, item) == 0 ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

shk_status_t shk_intake_add_result(shk_intake_t *intake, json_t *result, shk_error_t *error) {
  const char *name = intake->file->name;
  const shk_status_t status = shk_saved_result_enrol(name, result, &intake->archive->roll, error);
  if (status != SHK_OK) {
    json_decref(result);
    return status;
  }
  return keep(&intake->archive->results, json_pack("[o, o]", shk_json_text(name), result), error);
}

shk_status_t shk_intake_add_pairs(shk_intake_t *intake, shk_error_t *error) {
  return keep(&intake->archive->files_of_pairs, shk_json_text(intake->file->name), error);
}

shk_status_t shk_intake_remark(shk_intake_t *intake, const char *words, shk_error_t *error) {
  char text[SHK_ERROR_SIZE];
  shk_format(text, sizeof text, "%s %s", intake->file->name, words);
  return keep(&intake->archive->remarks, shk_json_text(text), error);
}
