#include "core/archive/reader_of_json.h"

#include <string.h>

#include "core/archive/nccl_tests/json_reader.h"
#include "core/config/quote.h"

static shk_status_t read_line(void *state, shk_intake_t *intake, char *line, shk_claim_t *claim,
                              shk_error_t *error) {
  shk_text_t *text = state;
  if (text->length == 0) {
    if (intake->has_text || line[strspn(line, " \t")] != '{') {
      return SHK_OK;
    }
    for (size_t blank = 1; blank < intake->file->line; blank++) {
      shk_text_add(text, "\n");
    }
  }
  *claim = SHK_CLAIM_FILE;
  intake->idle_lines = 0;
  shk_text_add(text, "%s\n", line);
  if (text->length > SHK_LINES_MOST_HELD) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "is larger than the limit of %d MiB",
                    SHK_LINES_MOST_HELD >> 20U);
  }
  return text->failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

static shk_status_t parse(const char *name, const shk_text_t *text, json_t **out,
                          shk_error_t *error) {
  json_error_t flaw;
  *out = json_loadb(shk_text_get(text), text->length, JSON_REJECT_DUPLICATES, &flaw);
  if (*out == NULL) {
    char reason[sizeof flaw.text];
    shk_copy_printable(reason, sizeof reason, flaw.text);
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s:%d: %s", name, flaw.line, reason);
  }
  return SHK_OK;
}

static shk_status_t finish(void *state, shk_intake_t *intake, shk_error_t *error) {
  const char *name = intake->file->name;
  json_t *document = NULL;
  SHK_TRY(parse(name, state, &document, error));
  if (!shk_nccl_json_is_one(document)) {
    return shk_intake_add_result(intake, document, error);
  }
  json_t *result = NULL;
  const shk_status_t status = shk_nccl_json_convert(name, document, &result, error);
  json_decref(document);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", name);
    return status;
  }
  return shk_intake_add_result(intake, result, error);
}

static void release(void *state) {
  shk_text_free(state);
}

const shk_reader_t shk_reader_of_json = {.what = "a result.json",
                                         .state_size = sizeof(shk_text_t),
                                         .read_line = read_line,
                                         .finish = finish,
                                         .release = release};
