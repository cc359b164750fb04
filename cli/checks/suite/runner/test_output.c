#include "cli/checks/suite/runner/test_output.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LAST_LINES_BYTES = 512 };

static void send_output(const shk_test_output_t *output, const char *bytes, size_t count) {
  for (size_t at = 0; at < count; at += SHK_OUTPUT_PIECE_BYTES) {
    shk_event_t event = {.kind = SHK_EVENT_OUTPUT, .test = output->test};
    event.as.output.size = (uint32_t)SHK_MIN(count - at, (size_t)SHK_OUTPUT_PIECE_BYTES);
    memcpy(event.as.output.bytes, bytes + at, event.as.output.size);
    shk_event_queue_add(output->events, &event);
  }
}

bool shk_test_output_read(shk_test_output_t *output, int descriptor) {
  if (output->tail_length + SHK_OUTPUT_PIECE_BYTES > sizeof output->tail) {
    memmove(output->tail, output->tail + output->tail_length - SHK_LOG_TAIL_BYTES,
            SHK_LOG_TAIL_BYTES);
    output->tail_length = SHK_LOG_TAIL_BYTES;
  }
  char *piece = output->tail + output->tail_length;
  const ssize_t got = read(descriptor, piece, SHK_OUTPUT_PIECE_BYTES);
  if (got <= 0) {
    return false;
  }
  const size_t count = (size_t)got;
  if (output->total < SHK_LOG_HEAD_BYTES) {
    send_output(output, piece, SHK_MIN(count, SHK_LOG_HEAD_BYTES - output->total));
  }
  shk_search_feed(&output->pass, piece, count);
  shk_search_feed(&output->fail, piece, count);
  output->tail_length += count;
  output->total += count;
  return true;
}

void shk_test_output_close(shk_test_output_t *output) {
  shk_search_close(&output->pass);
  shk_search_close(&output->fail);
  if (output->total <= SHK_LOG_HEAD_BYTES) {
    return;
  }
  const uint64_t rest = output->total - SHK_LOG_HEAD_BYTES;
  const size_t kept = SHK_MIN(rest, (uint64_t)SHK_LOG_TAIL_BYTES);
  if (rest > kept) {
    char mark[80];
    shk_format(mark, sizeof mark, "\n[shakedown: %" PRIu64 " bytes are left out]\n", rest - kept);
    send_output(output, mark, strlen(mark));
  }
  send_output(output, output->tail + output->tail_length - kept, kept);
}

void shk_test_output_last_line(const shk_test_output_t *output, char *line, size_t size) {
  const char *tail = output->tail;
  size_t end = output->tail_length;
  while (end > 0 && (unsigned char)tail[end - 1] <= ' ') {
    end--;
  }
  size_t start = end;
  while (start > 0 && tail[start - 1] != '\n' && tail[start - 1] != '\r') {
    start--;
  }
  shk_format(line, size, "%.*s", (int)(end - start), tail + start);
}

bool shk_test_output_ends_with(const shk_test_output_t *output, const char *word) {
  const size_t length = strlen(word);
  const size_t end = output->tail_length;
  for (size_t at = end - SHK_MIN(end, (size_t)LAST_LINES_BYTES); at + length <= end; at++) {
    if (strncasecmp(output->tail + at, word, length) == 0) {
      return true;
    }
  }
  return false;
}
