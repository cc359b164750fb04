/* Strips from a line of nccl-tests' output what launchers and NCCL add to it. */
#ifndef CORE_IMPORT_NCCL_TESTS_LINE_H
#define CORE_IMPORT_NCCL_TESTS_LINE_H

#include "core/config/nameset.h"

SHK_BEGIN_DECLS

enum { SHK_NCCL_LINE_SIZE = 1024, SHK_NCCL_MOST_WORDS = 40, SHK_NCCL_LINE_LABEL_SIZE = 128 };

typedef struct {
  char text[SHK_NCCL_LINE_SIZE];
  const char *at[SHK_NCCL_MOST_WORDS + 1]; /* "" past the last */
  size_t count;
  bool is_comment; /* a '#' came before the first */
} shk_nccl_words_t;

/* Copies the line without colour codes, and with plain spaces for the no-break ones of a web page.
 * What does not fit is left out. */
void shk_nccl_copy_plain(const char *line, char *plain, size_t size);

/* mpirun tags each piece that it is handed, so a tag may come in the middle of a line. Takes out
 * those that only repeat the first, and returns the length before any other. */
size_t shk_nccl_join_pieces(char *line);

/* Skips timestamps, and labels such as "[1,0]<stdout>:", "0: " and "node01: ". The labels go into
 * `line_label`, which has SHK_NCCL_LINE_LABEL_SIZE bytes. */
const char *shk_nccl_skip_prefix(const char *line, char *line_label);

/* The length of the line before any NCCL log message. Such a message starts with one of the
 * `nodes`, and may follow a table cell with no space between. */
size_t shk_nccl_own_length(const char *line, const shk_nameset_t *nodes);

/* What does not fit is left out. */
void shk_nccl_split(const char *text, size_t length, shk_nccl_words_t *words);

SHK_END_DECLS

#endif
