/* A line of nccl-tests' output, freed from what launchers and NCCL add to it. */
#ifndef CORE_ARCHIVE_NCCL_TESTS_LINE_H
#define CORE_ARCHIVE_NCCL_TESTS_LINE_H

#include "core/config/nameset.h"

SHK_BEGIN_DECLS

enum { SHK_NCCL_LINE_SIZE = 1024, SHK_NCCL_MOST_WORDS = 40, SHK_NCCL_SPEAKER_SIZE = 128 };

typedef struct {
  char text[SHK_NCCL_LINE_SIZE];
  const char *at[SHK_NCCL_MOST_WORDS + 1]; /* "" past the last */
  size_t count;
} shk_nccl_words_t;

/* Copies the line without colour codes, and with plain spaces for the no-break ones of a web page.
 * What does not fit is left out. */
void shk_nccl_copy_plain(const char *line, char *plain, size_t size);

/* Skips times, and labels such as "[1,0]<stdout>:", "0: " and "node01: ". The labels go into
 * `speaker`, which has SHK_NCCL_SPEAKER_SIZE bytes. */
const char *shk_nccl_skip_prefix(const char *line, char *speaker);

/* How much of the line comes before a message of NCCL's own, which may begin in the middle of a
 * row, with one of the `nodes` hard against a cell. */
size_t shk_nccl_own_length(const char *line, const shk_nameset_t *nodes);

/* What does not fit is left out. */
void shk_nccl_split(const char *text, size_t length, shk_nccl_words_t *words);

SHK_END_DECLS

#endif
