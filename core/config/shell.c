#include "core/config/shell.h"

#include <string.h>

void shk_shell_quote(const char *word, shk_text_t *out) {
  static const char plain[] =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-=.,:/%";
  if (word[0] != '\0' && word[strspn(word, plain)] == '\0') {
    shk_text_add(out, "%s", word);
    return;
  }
  shk_text_add(out, "'");
  for (; *word != '\0'; word++) {
    /* csh expands a '!' even within quotes. */
    shk_text_add(out, *word == '\'' || *word == '!' ? "'\\%c'" : "%c", *word);
  }
  shk_text_add(out, "'");
}
