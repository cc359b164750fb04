/* A list of strings as execve() takes it: a command line, or an environment. */
#ifndef CLI_PROCESS_WORDS_H
#define CLI_PROCESS_WORDS_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Start from {0}. A failed allocation sets `failed`, so one check at the end is enough. */
typedef struct {
  char **items; /* ends with NULL, once there is a word */
  size_t count;
  size_t capacity;
  bool failed;
} shk_words_t;

void shk_words_add(shk_words_t *words, const char *format, ...) SHK_PRINTF(2, 3);

/* Adds each of the words that single spaces separate. */
void shk_words_split(shk_words_t *words, const char *text);

void shk_words_free(shk_words_t *words);

SHK_END_DECLS

#endif
