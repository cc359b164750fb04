#include "cli/process/words.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/base/text.h"

void shk_words_add(shk_words_t *words, const char *format, ...) {
  char **items = (char **)shk_array_reserve((void *)words->items, &words->capacity,
                                            words->count + 2, sizeof(char *));
  if (items == NULL) {
    words->failed = true;
    return;
  }
  words->items = items;
  shk_text_t text = {0};
  va_list arguments;
  va_start(arguments, format);
  shk_text_vadd(&text, format, arguments);
  va_end(arguments);
  items[words->count] = text.failed ? NULL : strdup(shk_text_get(&text));
  shk_text_free(&text);
  if (items[words->count] == NULL) {
    words->failed = true;
    return;
  }
  items[++words->count] = NULL;
}

void shk_words_split(shk_words_t *words, const char *text) {
  while (*text != '\0') {
    const size_t length = strcspn(text, " ");
    shk_words_add(words, "%.*s", (int)length, text);
    text += text[length] == ' ' ? length + 1 : length;
  }
}

void shk_words_free(shk_words_t *words) {
  for (size_t i = 0; i < words->count; i++) {
    free(words->items[i]);
  }
  free((void *)words->items);
  *words = (shk_words_t){0};
}
