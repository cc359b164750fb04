#include "core/report/json_tools.h"

json_t *shk_json_push(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) != 0) {
    json_decref(array);
    return NULL;
  }
  return array;
}

static int append_bytes(const char *bytes, size_t size, void *text) {
  shk_text_add_bytes(text, bytes, size);
  return 0;
}

void shk_json_dump(const json_t *value, size_t flags, shk_text_t *out) {
  if (json_dump_callback(value, append_bytes, out, flags) != 0) {
    out->failed = true;
  }
}
