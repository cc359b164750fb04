#include "cli/suite/transcript.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LAST_LINES_BYTES = 512 };

static void pass_on(const shk_transcript_t *transcript, const char *bytes, size_t count) {
  for (size_t at = 0; at < count; at += SHK_OUTPUT_PIECE_BYTES) {
    shk_event_t event = {.kind = SHK_EVENT_OUTPUT, .test = transcript->test};
    event.as.output.size = (uint32_t)SHK_MIN(count - at, (size_t)SHK_OUTPUT_PIECE_BYTES);
    memcpy(event.as.output.bytes, bytes + at, event.as.output.size);
    shk_news_add(transcript->news, &event);
  }
}

bool shk_transcript_read(shk_transcript_t *transcript, int descriptor) {
  if (transcript->tail_length + SHK_OUTPUT_PIECE_BYTES > sizeof transcript->tail) {
    memmove(transcript->tail, transcript->tail + transcript->tail_length - SHK_LOG_TAIL_BYTES,
            SHK_LOG_TAIL_BYTES);
    transcript->tail_length = SHK_LOG_TAIL_BYTES;
  }
  char *piece = transcript->tail + transcript->tail_length;
  const ssize_t got = read(descriptor, piece, SHK_OUTPUT_PIECE_BYTES);
  if (got <= 0) {
    return false;
  }
  const size_t count = (size_t)got;
  if (transcript->total < SHK_LOG_HEAD_BYTES) {
    pass_on(transcript, piece, SHK_MIN(count, SHK_LOG_HEAD_BYTES - transcript->total));
  }
  shk_search_feed(&transcript->pass, piece, count);
  shk_search_feed(&transcript->fail, piece, count);
  transcript->tail_length += count;
  transcript->total += count;
  return true;
}

void shk_transcript_close(shk_transcript_t *transcript) {
  shk_search_close(&transcript->pass);
  shk_search_close(&transcript->fail);
  if (transcript->total <= SHK_LOG_HEAD_BYTES) {
    return;
  }
  const uint64_t rest = transcript->total - SHK_LOG_HEAD_BYTES;
  const size_t kept = SHK_MIN(rest, (uint64_t)SHK_LOG_TAIL_BYTES);
  if (rest > kept) {
    char mark[80];
    shk_format(mark, sizeof mark, "\n[shakedown: %" PRIu64 " bytes are left out]\n", rest - kept);
    pass_on(transcript, mark, strlen(mark));
  }
  pass_on(transcript, transcript->tail + transcript->tail_length - kept, kept);
}

void shk_transcript_last_line(const shk_transcript_t *transcript, char *line, size_t size) {
  const char *tail = transcript->tail;
  size_t end = transcript->tail_length;
  while (end > 0 && (unsigned char)tail[end - 1] <= ' ') {
    end--;
  }
  size_t start = end;
  while (start > 0 && tail[start - 1] != '\n' && tail[start - 1] != '\r') {
    start--;
  }
  shk_format(line, size, "%.*s", (int)(end - start), tail + start);
}

bool shk_transcript_ends_with(const shk_transcript_t *transcript, const char *word) {
  const size_t length = strlen(word);
  const size_t end = transcript->tail_length;
  for (size_t at = end - SHK_MIN(end, (size_t)LAST_LINES_BYTES); at + length <= end; at++) {
    if (strncasecmp(transcript->tail + at, word, length) == 0) {
      return true;
    }
  }
  return false;
}
