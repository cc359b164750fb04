#include "cli/checks/suite/runner/junit.h"

#include <expat.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/config/units.h"

enum { DEEPEST = 64, BLOCK_BYTES = 1 << 20 };

typedef struct {
  XML_Parser parser;
  shk_case_fn *visit;
  void *context;
  const char *refusal;
  uint32_t depth;
  uint32_t case_depth; /* 0 outside a case */
  uint32_t count;
  bool wants_text; /* the element has no message attribute, so its text is used */
  shk_test_case_t item;
} reader_t;

/* The children of a case, and the values of its "status" and "result". */
static const struct {
  const char *word;
  shk_case_status_t status;
} status_words[] = {
    {"failure", SHK_CASE_FAIL},    {"error", SHK_CASE_FAIL},         {"fail", SHK_CASE_FAIL},
    {"failed", SHK_CASE_FAIL},     {"flakyFailure", SHK_CASE_FLAKY}, {"flakyError", SHK_CASE_FLAKY},
    {"skipped", SHK_CASE_SKIPPED}, {"notrun", SHK_CASE_SKIPPED},     {"disabled", SHK_CASE_SKIPPED},
};

static void refuse(reader_t *reader, const char *reason) {
  reader->refusal = reason;
  (void)XML_StopParser(reader->parser, XML_FALSE);
}

static const char *attribute(const XML_Char **attributes, const char *name) {
  for (; attributes[0] != NULL; attributes += 2) {
    if (strcmp(attributes[0], name) == 0) {
      return attributes[1];
    }
  }
  return "";
}

/* Sets the case's status from the word, unless it has a more severe one. Returns whether it did. */
static bool apply_status_word(shk_test_case_t *item, const char *word) {
  for (size_t i = 0; i < SHK_COUNT_OF(status_words); i++) {
    if (strcmp(word, status_words[i].word) == 0 &&
        (item->status == SHK_CASE_PASS || status_words[i].status > item->status ||
         (status_words[i].status == item->status && item->message[0] == '\0'))) {
      item->status = status_words[i].status;
      return true;
    }
  }
  return false;
}

/* Java writes "1,234.5" or "0,5", depending on its locale. An invalid time gives 0. */
static int64_t read_time(const char *text) {
  char plain[64] = "";
  const bool has_point = strchr(text, '.') != NULL;
  for (size_t length = 0; *text != '\0' && length < sizeof plain - 1; text++) {
    if (*text != ',' || !has_point) {
      plain[length++] = (char)(*text == ',' ? '.' : *text);
    }
  }
  const double nanoseconds = strtod(plain, NULL) * (double)SHK_SECOND;
  return nanoseconds > 0 && nanoseconds < (double)SHK_MAX_DURATION ? (int64_t)nanoseconds : 0;
}

static void begin_case(reader_t *reader, const XML_Char **attributes) {
  shk_test_case_t *item = &reader->item;
  *item = (shk_test_case_t){.status = SHK_CASE_PASS,
                            .duration_ns = read_time(attribute(attributes, "time"))};
  (void)shk_copy_text(item->name, sizeof item->name, attribute(attributes, "name"));
  (void)shk_copy_text(item->class_name, sizeof item->class_name,
                      attribute(attributes, "classname"));
  (void)apply_status_word(item, attribute(attributes, "status"));
  (void)apply_status_word(item, attribute(attributes, "result"));
  reader->case_depth = reader->depth;
  if (++reader->count > SHK_MAX_JUNIT_CASES) {
    refuse(reader, "too many cases");
  }
}

static void on_start(void *context, const XML_Char *name, const XML_Char **attributes) {
  reader_t *reader = context;
  shk_test_case_t *item = &reader->item;
  if (++reader->depth > DEEPEST) {
    refuse(reader, "nested too deeply");
  } else if (reader->depth == 1 && strcmp(name, "testsuites") != 0 &&
             strcmp(name, "testsuite") != 0) {
    refuse(reader, "it does not start with <testsuites> or <testsuite>");
  } else if (reader->case_depth == 0 && strcmp(name, "testcase") == 0) {
    begin_case(reader, attributes);
  } else if (reader->case_depth > 0 && reader->depth == reader->case_depth + 1 &&
             apply_status_word(item, name)) {
    (void)shk_copy_text(item->message, sizeof item->message, attribute(attributes, "message"));
    reader->wants_text = item->message[0] == '\0';
  }
}

static void on_text(void *context, const XML_Char *text, int length) {
  reader_t *reader = context;
  char *message = reader->item.message;
  for (; length > 0 && message[0] == '\0' && (unsigned char)*text <= ' '; length--) {
    text++;
  }
  if (reader->wants_text) {
    shk_format_append(message, sizeof reader->item.message, "%.*s", length, text);
  }
}

static void on_end(void *context, const XML_Char *name) {
  (void)name;
  reader_t *reader = context;
  reader->wants_text = false;
  if (reader->depth-- == reader->case_depth && reader->refusal == NULL) {
    reader->case_depth = 0;
    reader->visit(reader->context, &reader->item);
  }
}

static void on_doctype(void *context, const XML_Char *name, const XML_Char *system_id,
                       const XML_Char *public_id, int has_declarations) {
  (void)name;
  (void)system_id;
  (void)public_id;
  if (has_declarations != 0) {
    refuse(context, "declarations in a DOCTYPE are not read");
  }
}

shk_status_t shk_junit_parse(const char *bytes, size_t size, shk_case_fn *visit, void *context,
                             shk_error_t *error) {
  reader_t reader = {.parser = XML_ParserCreate(NULL), .visit = visit, .context = context};
  if (reader.parser == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  XML_SetUserData(reader.parser, &reader);
  XML_SetElementHandler(reader.parser, on_start, on_end);
  XML_SetCharacterDataHandler(reader.parser, on_text);
  XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
  shk_status_t status = SHK_OK;
  for (size_t at = 0; at <= size && status == SHK_OK; at += BLOCK_BYTES) {
    const size_t count = SHK_MIN(size - at, (size_t)BLOCK_BYTES);
    if (XML_Parse(reader.parser, bytes + at, (int)count, count < BLOCK_BYTES) != XML_STATUS_OK) {
      status = SHK_FAIL(error, SHK_ERR_INVALID, "line %lu: %s",
                        (unsigned long)XML_GetCurrentLineNumber(reader.parser),
                        reader.refusal != NULL ? reader.refusal
                                               : XML_ErrorString(XML_GetErrorCode(reader.parser)));
    }
  }
  XML_ParserFree(reader.parser);
  return status;
}

static shk_status_t read_bytes(int file, shk_text_t *bytes, shk_error_t *error) {
  struct stat about;
  if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size > SHK_MAX_JUNIT_BYTES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "not a file of at most %s",
                    shk_size_phrase(SHK_MAX_JUNIT_BYTES).text);
  }
  for (ssize_t count = 1; count > 0 && bytes->length < (size_t)about.st_size && !bytes->failed;) {
    char block[16384];
    count = read(file, block, sizeof block);
    if (count < 0) {
      return SHK_FAIL_ERRNO(error, "cannot be read");
    }
    shk_text_add_bytes(bytes, block, (size_t)count);
  }
  return bytes->failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

shk_status_t shk_junit_read(const char *path, shk_case_fn *visit, void *context,
                            shk_error_t *error) {
  const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) {
    return SHK_FAIL_ERRNO(error, "cannot be opened");
  }
  shk_text_t bytes = {0};
  shk_status_t status = read_bytes(file, &bytes, error);
  (void)close(file);
  if (status == SHK_OK) {
    status = shk_junit_parse(shk_text_get(&bytes), bytes.length, visit, context, error);
  }
  shk_text_free(&bytes);
  return status;
}
