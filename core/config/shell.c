#include "core/config/shell.h"

#include <string.h>

#include "core/config/printable.h"

#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-=.,:/%"

void shk_shell_quote(const char *word, shk_text_t *out) {
  if (word[0] != '\0' && word[strspn(word, PLAIN)] == '\0') {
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

/* Moves one part of a word to `*to`, and returns what follows it; NULL if it is not understood. */
static const char *take_part(const char *at, char **to) {
  const char *start = at;
  size_t length = strspn(at, PLAIN "+@");
  const char *next = at + length;
  if (at[0] == '\\' && (at[1] == '\'' || at[1] == '!')) {
    start = at + 1;
    length = 1;
    next = at + 2;
  } else if (at[0] == '\'') {
    start = at + 1;
    length = strcspn(start, "'!");
    /* In fish, a backslash would keep the quotes open. */
    next = start[length] == '\'' && at[length] != '\\' ? start + length + 1 : at;
  }
  if (next == at) {
    return NULL;
  }
  memmove(*to, start, length);
  *to += length;
  return next;
}

size_t shk_shell_split(char *command) {
  if (!shk_is_printable(command)) {
    return 0;
  }
  size_t count = 0;
  char *to = command;
  for (const char *at = command + strspn(command, " "); *at != '\0'; count++) {
    while (*at != ' ' && *at != '\0') {
      at = take_part(at, &to);
      if (at == NULL) {
        return 0;
      }
    }
    at += strspn(at, " ");
    *to++ = '\0';
  }
  return count;
}
