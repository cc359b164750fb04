#include "core/import/json_format.h"

#include <string.h>

#include "core/config/quote.h"
#include "core/import/nccl_tests/json_reader.h"

static shk_status_t read_line(void *state, shk_import_file_t *input, char *line, shk_claim_t *claim,
                              shk_error_t *error) {
  shk_text_t *text = state;
  if (text->length == 0) {
    if (input->has_text || line[strspn(line, " \t")] != '{') {
      return SHK_OK;
    }
    for (size_t blank = 1; blank < input->file->line; blank++) {
      shk_text_add(text, "\n");
    }
  }
  *claim = SHK_CLAIM_FILE;
  input->idle_lines = 0;
  shk_text_add(text, "%s\n", line);
  if (text->length > SHK_LINES_MOST_HELD) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "is larger than the limit of %d MiB",
                    SHK_LINES_MOST_HELD >> 20U);
  }
  return text->failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

static shk_status_t parse(const char *name, const shk_text_t *text, json_t **out,
                          shk_error_t *error) {
  json_error_t parse_error;
  *out = json_loadb(shk_text_get(text), text->length, JSON_REJECT_DUPLICATES, &parse_error);
  if (*out == NULL) {
    char reason[sizeof parse_error.text];
    shk_copy_printable(reason, sizeof reason, parse_error.text);
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s:%d: %s", name, parse_error.line, reason);
  }
  return SHK_OK;
}

static shk_status_t finish(void *state, shk_import_file_t *input, shk_error_t *error) {
  const char *name = input->file->name;
  json_t *document = NULL;
  SHK_TRY(parse(name, state, &document, error));
  if (!shk_nccl_json_is_one(document)) {
    return shk_import_file_add_result(input, document, error);
  }
  json_t *result = NULL;
  const shk_status_t status = shk_nccl_json_convert(name, document, &result, error);
  json_decref(document);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", name);
    return status;
  }
  return shk_import_file_add_result(input, result, error);
}

static void release(void *state) {
  shk_text_free(state);
}

const shk_reader_t shk_json_format = {.what = "a result.json",
                                      .state_size = sizeof(shk_text_t),
                                      .read_line = read_line,
                                      .finish = finish,
                                      .release = release};
