#include "core/import/nccl_tests/line.h"

#include <string.h>

#include "core/base/limits.h"
#include "core/base/text.h"

#define BLANKS " \t"
#define DIGITS "0123456789"

enum { MOST_PREFIXES = 6, TAG_LENGTH = sizeof "<stdout>:" - 1 };

void shk_nccl_copy_plain(const char *line, char *plain, size_t size) {
  size_t length = 0;
  while (*line != '\0' && length + 1 < size) {
    if (strncmp(line, "\x1B[", 2) == 0) {
      line += 2 + strspn(line + 2, DIGITS ";");
      line += *line == '\0' ? 0 : 1;
    } else if (strncmp(line, "\xC2\xA0", 2) == 0) {
      plain[length++] = ' ';
      line += 2;
    } else {
      plain[length++] = *line++;
    }
  }
  plain[length] = '\0';
}

static bool has_time(const char *text, size_t length) {
  for (size_t i = 0; i + strlen("0:00:00") <= length; i++) {
    if (strspn(text + i, DIGITS) > 0 && text[i + 1] == ':' && text[i + 4] == ':') {
      return true;
    }
  }
  return false;
}

static size_t measure_prefix(const char *text, bool *is_time) {
  const size_t word = strcspn(text, BLANKS);
  const size_t bracket = text[0] == '[' ? strcspn(text, "]") : 0;
  if (text[bracket] == ']') {
    *is_time = has_time(text, bracket);
    return bracket + (text[bracket + 1] == ':' ? 2 : 1);
  }
  const bool is_date = strspn(text, DIGITS) == 4 && (text[4] == '-' || text[4] == '/');
  *is_time = is_date || (strspn(text, DIGITS) == 2 && has_time(text, word));
  return *is_time || (word > 1 && text[0] != '#' && text[word - 1] == ':') ? word : 0;
}

static const char *find_stream_tag(const char *line) {
  const char *tag = strstr(line, "<std");
  while (tag != NULL && strncmp(tag, "<stdout>:", TAG_LENGTH) != 0 &&
         strncmp(tag, "<stderr>:", TAG_LENGTH) != 0) {
    tag = strstr(tag + 1, "<std");
  }
  return tag;
}

size_t shk_nccl_join_pieces(char *line) {
  const char *first = find_stream_tag(line);
  const size_t length = first == NULL ? 0 : (size_t)(first - line) + TAG_LENGTH;
  char *piece = line + length;
  for (const char *tag = find_stream_tag(piece); tag != NULL; tag = find_stream_tag(piece)) {
    char *next = memrchr(piece, '[', (size_t)(tag - piece));
    if (next == NULL) {
      break;
    }
    if (strncmp(next, line, length) != 0) {
      return (size_t)(next - line);
    }
    memmove(next, next + length, strlen(next + length) + 1);
    piece = next;
  }
  return strlen(line);
}

/* Open MPI puts the time, if asked, and then "[job,rank]" before it. */
static const char *skip_stream_tag(const char *line, char *line_label) {
  const char *tag = find_stream_tag(line);
  if (tag == NULL) {
    return line;
  }
  const char *label = memrchr(line, '[', (size_t)(tag - line));
  if (label != NULL) {
    shk_format(line_label, SHK_NCCL_LINE_LABEL_SIZE, "%.*s", (int)(tag - label), label);
  }
  return tag + TAG_LENGTH;
}

const char *shk_nccl_skip_prefix(const char *line, char *line_label) {
  line_label[0] = '\0';
  line = skip_stream_tag(line, line_label);
  for (int i = 0; i < MOST_PREFIXES; i++) {
    bool is_time = false;
    const char *start = line + strspn(line, BLANKS);
    const size_t length = measure_prefix(start, &is_time);
    if (length == 0) {
      break;
    }
    if (!is_time) {
      shk_format_append(line_label, SHK_NCCL_LINE_LABEL_SIZE, "%.*s", (int)length, start);
    }
    line = start + length;
  }
  return line + strspn(line, BLANKS);
}

/* The first colon of "HOST:PID:THREAD [GPU]", or NULL. */
static const char *find_signature(const char *line) {
  for (const char *colon = strchr(line, ':'); colon != NULL; colon = strchr(colon + 1, ':')) {
    const char *second = colon + 1 + strspn(colon + 1, DIGITS);
    if (second > colon + 1 && *second == ':' &&
        strncmp(second + 1 + strspn(second + 1, DIGITS), " [", 2) == 0) {
      return colon;
    }
  }
  return NULL;
}

size_t shk_nccl_own_length(const char *line, const shk_nameset_t *nodes) {
  const char *colon = find_signature(line);
  if (colon == NULL || strstr(colon, "NCCL ") == NULL) {
    return strlen(line);
  }
  const char *word = colon;
  while (word > line && strchr(BLANKS, word[-1]) == NULL && colon - word < SHK_HOST_NAME_SIZE) {
    word--;
  }
  for (const char *start = word; start < colon; start++) {
    char name[SHK_HOST_NAME_SIZE];
    uint32_t index = 0;
    shk_format(name, sizeof name, "%.*s", (int)(colon - start), start);
    if (shk_nameset_find(nodes, name, &index)) {
      return (size_t)(start - line);
    }
  }
  const size_t cell = strncmp(word, "N/A", 3) == 0 ? 3 : strspn(word, DIGITS "-.");
  return word == line ? 0 : (size_t)(word - line) + cell;
}

void shk_nccl_split(const char *text, size_t length, shk_nccl_words_t *words) {
  shk_format(words->text, sizeof words->text, "%.*s", (int)SHK_MIN(length, sizeof words->text),
             text);
  words->count = 0;
  char *at = words->text + strspn(words->text, BLANKS);
  words->is_comment = *at == '#';
  at += strspn(at, BLANKS "#");
  while (*at != '\0' && words->count < SHK_NCCL_MOST_WORDS) {
    words->at[words->count++] = at;
    char *end = at + strcspn(at, BLANKS);
    at = end + strspn(end, BLANKS);
    *end = '\0';
  }
  for (size_t i = words->count; i <= SHK_NCCL_MOST_WORDS; i++) {
    words->at[i] = "";
  }
}
