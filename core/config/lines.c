#include "core/config/lines.h"

#include <string.h>

#include "core/base/clock.h"

#define IDLE_TIMEOUT_NS (3600 * SHK_SECOND)

enum { BLOCK_SIZE = 262144 };

static shk_status_t read_chunk(shk_lines_t *lines, shk_error_t *error) {
  const char *name = lines->block.name;
  SHK_TRY(shk_textfile_read_more(name, lines->descriptor, shk_clock_ns() + IDLE_TIMEOUT_NS,
                                 &lines->unread, &lines->ended, error));
  if (lines->unread.length > SHK_LINES_MOST_HELD) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: over %d MiB, a file must be lines of UTF-8", name,
                    SHK_LINES_MOST_HELD >> 20U);
  }
  return SHK_OK;
}

static size_t whole_lines(const shk_text_t *text) {
  const char *end = memrchr(shk_text_get(text), '\n', text->length);
  return end == NULL ? 0 : (size_t)(end + 1 - shk_text_get(text));
}

/* Reads until there is a block of whole lines, and gives its length. UTF-16 is not cut. */
static shk_status_t fill(shk_lines_t *lines, size_t *length, shk_error_t *error) {
  const shk_text_t *unread = &lines->unread;
  for (size_t wanted = BLOCK_SIZE; !lines->ended && lines->descriptor >= 0;) {
    SHK_TRY(read_chunk(lines, error));
    if (unread->length < wanted || lines->ended) {
      continue;
    }
    *length = whole_lines(unread);
    if (*length > 0 &&
        (lines->block.line > 0 || memchr(shk_text_get(unread), '\0', unread->length) == NULL)) {
      return SHK_OK;
    }
    wanted *= 2;
  }
  *length = lines->may_be_cut ? whole_lines(unread) : unread->length;
  return SHK_OK;
}

static shk_status_t take_block(shk_lines_t *lines, shk_error_t *error) {
  size_t length = 0;
  SHK_TRY(fill(lines, &length, error));
  shk_textfile_t *block = &lines->block;
  const char *bytes = shk_text_get(&lines->unread);
  const size_t line = block->line;
  if (line > 0 && memchr(bytes, '\0', length) != NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s: has a NUL byte after line %zu; " SHK_HOW_TO_SAVE_TEXT, block->name, line);
  }
  block->next = 0;
  if (line > 0 && strcspn(bytes, "\r\xEF\x1A") >= length) { /* nothing to decode */
    shk_text_clear(&block->text);
    shk_text_add_bytes(&block->text, bytes, length);
  } else {
    shk_textfile_free(block);
    SHK_TRY(shk_textfile_from_bytes(block->name, bytes, length, block, error));
    block->line = line;
  }
  shk_text_t rest = {0};
  shk_text_add_bytes(&rest, bytes + length, lines->unread.length - length);
  shk_text_free(&lines->unread);
  lines->unread = rest;
  return rest.failed || block->text.failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

shk_status_t shk_lines_next(shk_lines_t *lines, char **line, shk_error_t *error) {
  *line = shk_textfile_next_line(&lines->block);
  if (*line == NULL) {
    SHK_TRY(take_block(lines, error));
    *line = shk_textfile_next_line(&lines->block);
  }
  return SHK_OK;
}

void shk_lines_free(shk_lines_t *lines) {
  shk_textfile_free(&lines->block);
  shk_text_free(&lines->unread);
}
