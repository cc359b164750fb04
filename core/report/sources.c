#include "core/report/sources.h"

#include <limits.h>
#include <string.h>

#include "core/config/quote.h"

#define OF_A_FOLDER "/result.json"

enum { MOST_SHOWN = 4 };

static void add_name(shk_result_t *result, json_t **files, json_t *name) {
  bool wanted = json_is_string(name);
  for (size_t i = json_array_size(*files); wanted && i > 0; i--) {
    wanted = json_equal(json_array_get(*files, i - 1), name) == 0;
  }
  if (wanted) {
    *files = *files == NULL ? json_array() : *files;
    result->out_of_memory = json_array_append(*files, name) != 0 || result->out_of_memory;
  }
}

void shk_sources_add(shk_result_t *result, json_t **files, json_t *names) {
  add_name(result, files, names);
  for (size_t i = 0; i < json_array_size(names); i++) {
    add_name(result, files, json_array_get(names, i));
  }
}

static void show_name(const char *given, shk_text_t *out) {
  char name[PATH_MAX];
  shk_copy_printable(name, sizeof name, given);
  size_t length = strlen(name);
  if (length > strlen(OF_A_FOLDER) &&
      strcmp(name + length - strlen(OF_A_FOLDER), OF_A_FOLDER) == 0) {
    length -= strlen(OF_A_FOLDER);
  }
  shk_text_add(out, "%.*s", (int)length, name);
}

void shk_sources_show(const json_t *files, shk_text_t *out) {
  const size_t count = json_array_size(files);
  for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
    shk_text_add(out, "%s", i == 0 ? "" : ", ");
    show_name(json_string_value(json_array_get(files, i)), out);
  }
  if (count > MOST_SHOWN) {
    shk_text_add(out, " and %zu more", count - MOST_SHOWN);
  }
}
