/* What an attempt prints: its start is passed on as it comes, and its end when it is known. */
#ifndef CLI_SUITE_TRANSCRIPT_H
#define CLI_SUITE_TRANSCRIPT_H

#include "cli/suite/news.h"
#include "cli/suite/pattern.h"

SHK_BEGIN_DECLS

enum { SHK_LOG_HEAD_BYTES = 16 << 20, SHK_LOG_TAIL_BYTES = 64 << 10 };

typedef struct {
  shk_news_t *news;
  uint32_t test;
  uint64_t total;
  shk_search_t pass;
  shk_search_t fail;
  size_t tail_length;
  char tail[2 * SHK_LOG_TAIL_BYTES];
} shk_transcript_t;

/* Passes on one piece from a descriptor that never blocks. False if it had none. */
bool shk_transcript_read(shk_transcript_t *transcript, int descriptor);

/* Passes on the end, if the start was not all of it, and completes the searches. */
void shk_transcript_close(shk_transcript_t *transcript);

/* The last line that is not blank, or "". */
void shk_transcript_last_line(const shk_transcript_t *transcript, char *line, size_t size);

/* Whether the last few lines hold the word, in any case. */
bool shk_transcript_ends_with(const shk_transcript_t *transcript, const char *word);

SHK_END_DECLS

#endif
