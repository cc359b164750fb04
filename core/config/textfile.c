#include "core/config/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/config/units.h"

#define UTF8_MARK "\xEF\xBB\xBF"
#define PIPE_PATIENCE (10 * SHK_SECOND)

enum { CHUNK_SIZE = 65536, DOS_END_OF_FILE = 0x1A };

typedef enum { ENCODING_BYTES, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG } encoding_t;

/* Without a mark, UTF-16 shows by the zero that is half of each ASCII character. */
static encoding_t guess_encoding(const uint8_t *bytes, size_t size) {
  if (size < 2) {
    return ENCODING_BYTES;
  }
  size_t zeros[2] = {0, 0};
  for (size_t i = 0; i < size; i++) {
    zeros[i % 2] += bytes[i] == 0 ? 1 : 0;
  }
  if (bytes[0] == 0xFE && bytes[1] == 0xFF) {
    return ENCODING_UTF16_BIG;
  }
  if ((bytes[0] == 0xFF && bytes[1] == 0xFE) || zeros[1] > zeros[0] + (size / 4)) {
    return ENCODING_UTF16_LITTLE;
  }
  return zeros[0] > zeros[1] + (size / 4) ? ENCODING_UTF16_BIG : ENCODING_BYTES;
}

static void add_utf8(shk_text_t *text, uint32_t code) {
  static const uint8_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
  const size_t followers = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  uint8_t bytes[4] = {0};
  for (size_t i = followers; i > 0; i--) {
    bytes[i] = (uint8_t)(0x80U | (code & 0x3FU));
    code >>= 6U;
  }
  bytes[0] = (uint8_t)(leads[followers] | code);
  shk_text_add_bytes(text, bytes, followers + 1);
}

/* False if the last character is cut short or half of a surrogate pair stands alone. */
static bool add_utf16(shk_text_t *text, const uint8_t *bytes, size_t size, encoding_t encoding) {
  const size_t high = encoding == ENCODING_UTF16_LITTLE ? 1 : 0;
  uint32_t first_half = 0;
  for (size_t i = 0; i + 1 < size; i += 2) {
    const uint32_t unit = ((uint32_t)bytes[i + high] << 8U) | bytes[i + 1 - high];
    const bool second_half = (unit & 0xFC00U) == 0xDC00U;
    if (second_half != (first_half != 0)) {
      return false;
    }
    if (second_half) {
      add_utf8(text, 0x10000U + ((first_half & 0x3FFU) << 10U) + (unit & 0x3FFU));
      first_half = 0;
    } else if ((unit & 0xFC00U) == 0xD800U) {
      first_half = unit;
    } else {
      add_utf8(text, unit);
    }
  }
  return size % 2 == 0 && first_half == 0;
}

/* Works in place. Joining files leaves a byte order mark at the start of any line. */
static shk_status_t normalise(shk_textfile_t *file, shk_error_t *error) {
  char *data = file->text.data;
  size_t kept = 0;
  size_t line = 1;
  for (size_t at = 0; at < file->text.length; at++) {
    const char byte = data[at];
    if (byte == '\0') {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s:%zu: has a NUL byte, so it is not a text file",
                      file->name, line);
    }
    if ((kept == 0 || data[kept - 1] == '\n') && strncmp(data + at, UTF8_MARK, 3) == 0) {
      at += 2;
    } else if (byte == '\r' || byte == '\n') {
      at += byte == '\r' && data[at + 1] == '\n' ? 1 : 0;
      data[kept++] = '\n';
      line++;
    } else if (byte != DOS_END_OF_FILE || at + 1 < file->text.length) {
      data[kept++] = byte;
    }
  }
  if (data != NULL) {
    data[kept] = '\0';
  }
  file->text.length = kept;
  return SHK_OK;
}

/* Turns the file's bytes into its text. */
static shk_status_t decode(shk_textfile_t *file, shk_error_t *error) {
  const uint8_t *bytes = (const uint8_t *)file->text.data;
  const encoding_t encoding = guess_encoding(bytes, file->text.length);
  if (encoding != ENCODING_BYTES && !file->text.failed) {
    shk_text_t converted = {0};
    const bool whole = add_utf16(&converted, bytes, file->text.length, encoding);
    shk_text_free(&file->text);
    file->text = converted;
    if (!whole) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is damaged UTF-16, or not a text file",
                      file->name);
    }
  }
  return file->text.failed ? SHK_FAIL_NO_MEMORY(error) : normalise(file, error);
}

static shk_status_t finish(shk_textfile_t *file, shk_status_t status, shk_error_t *error) {
  if (status == SHK_OK) {
    status = decode(file, error);
  }
  if (status != SHK_OK) {
    shk_textfile_free(file);
  }
  return status;
}

shk_status_t shk_textfile_from_bytes(const char *name, const void *bytes, size_t size,
                                     shk_textfile_t *file, shk_error_t *error) {
  *file = (shk_textfile_t){.name = name};
  shk_text_add_bytes(&file->text, bytes, size);
  return finish(file, SHK_OK, error);
}

static shk_status_t fail_to_read(const char *name, shk_error_t *error) {
  shk_error_set_errno(error, "%s: cannot be read", name);
  return SHK_ERR_INVALID;
}

static shk_status_t fail_too_large(const char *name, size_t most_bytes, shk_error_t *error) {
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is larger than the limit of %s", name,
                  shk_size_phrase(most_bytes).text);
}

static shk_status_t read_to_end(shk_textfile_t *file, int descriptor, size_t most_bytes,
                                int64_t deadline_ns, shk_error_t *error) {
  while (!file->text.failed) {
    struct pollfd input = {.fd = descriptor, .events = POLLIN};
    const int ready = poll(&input, 1, shk_ms_until(deadline_ns));
    if (ready == 0 && shk_clock_ns() >= deadline_ns) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s: gave up waiting for its end", file->name);
    }
    if (ready == 0) {
      continue;
    }
    char chunk[CHUNK_SIZE];
    const ssize_t count = ready < 0 ? -1 : read(descriptor, chunk, sizeof chunk);
    if (count == 0) {
      return SHK_OK;
    }
    if (count > 0) {
      if ((size_t)count > most_bytes - file->text.length) {
        return fail_too_large(file->name, most_bytes, error);
      }
      shk_text_add_bytes(&file->text, chunk, (size_t)count);
    } else if (errno != EINTR && errno != EAGAIN) {
      return fail_to_read(file->name, error);
    }
  }
  return SHK_FAIL_NO_MEMORY(error);
}

shk_status_t shk_textfile_read_stream(const char *name, int descriptor, size_t most_bytes,
                                      int64_t deadline_ns, shk_textfile_t *file,
                                      shk_error_t *error) {
  *file = (shk_textfile_t){.name = name};
  return finish(file, read_to_end(file, descriptor, most_bytes, deadline_ns, error), error);
}

/* Before it is opened, since opening a device can itself do something. */
static shk_status_t check_kind(const char *path, size_t most_bytes, shk_error_t *error) {
  struct stat about;
  if (stat(path, &about) != 0) {
    return fail_to_read(path, error);
  }
  if (!S_ISREG(about.st_mode) && !S_ISFIFO(about.st_mode)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is a %s, not a file", path,
                    S_ISDIR(about.st_mode) ? "folder" : "device or socket");
  }
  return (uint64_t)about.st_size > most_bytes ? fail_too_large(path, most_bytes, error) : SHK_OK;
}

shk_status_t shk_textfile_read(const char *path, size_t most_bytes, shk_textfile_t *file,
                               shk_error_t *error) {
  *file = (shk_textfile_t){.name = path};
  SHK_TRY(check_kind(path, most_bytes, error));
  /* A plain open of a pipe would wait for its writer with no deadline. */
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    return fail_to_read(path, error);
  }
  const shk_status_t status = shk_textfile_read_stream(path, descriptor, most_bytes,
                                                       shk_clock_ns() + PIPE_PATIENCE, file, error);
  (void)close(descriptor);
  return status;
}

void shk_textfile_free(shk_textfile_t *file) {
  shk_text_free(&file->text);
}

char *shk_textfile_next_line(shk_textfile_t *file) {
  if (file->next >= file->text.length) {
    return NULL;
  }
  char *line = file->text.data + file->next;
  const size_t length = strcspn(line, "\n");
  line[length] = '\0';
  file->next += length + 1;
  file->line++;
  return line;
}

void shk_textfile_locate(const shk_textfile_t *file, shk_error_t *error) {
  shk_error_prefix(error, "%s:%zu", file->name, file->line);
}
