#include "cli/checks/suite/runner/suite_file.h"

#include <string.h>
#include <strings.h>

#include "cli/checks/suite/runner/pattern.h"
#include "core/config/suggest.h"
#include "core/config/units.h"

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xC2\xA0"

enum { HIGHEST_NUMA_NODE = 1023 };

typedef shk_status_t setter_fn(shk_suite_test_t *test, char *value, shk_error_t *error);

typedef struct {
  const shk_settings_t *settings;
  shk_textfile_t *file;
  shk_suite_plan_t *plan;
  shk_suite_test_t defaults;
  size_t heading_line; /* of the current test */
  uint32_t seen;       /* a bit for each key that it has */
} reader_t;

static shk_status_t copy(char *field, size_t size, const char *value, shk_error_t *error) {
  return shk_copy_text(field, size, value)
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID, "longer than %zu bytes", size - 1);
}

static shk_status_t set_command(shk_suite_test_t *test, char *value, shk_error_t *error) {
  shk_words_split(&test->command, "/bin/sh -c");
  shk_words_add(&test->command, "%s", value);
  test->is_script = true;
  return test->command.failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

static shk_status_t set_folder(shk_suite_test_t *test, char *value, shk_error_t *error) {
  return copy(test->folder, sizeof test->folder, value, error);
}

static shk_status_t set_junit(shk_suite_test_t *test, char *value, shk_error_t *error) {
  return copy(test->junit, sizeof test->junit, value, error);
}

static shk_status_t set_devices(shk_suite_test_t *test, char *value, shk_error_t *error) {
  uint64_t count = strcasecmp(value, "all") == 0 ? SHK_DEVICES_ALL : SHK_DEVICES_AUTO;
  if (count == SHK_DEVICES_AUTO && strcasecmp(value, "auto") != 0 &&
      shk_parse_count(value, 0, SHK_MAX_ACCELERATORS, &count, NULL) != SHK_OK) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not auto, all or a number from 0 to %d",
                    shk_quote(value).text, SHK_MAX_ACCELERATORS);
  }
  test->devices = (uint32_t)count;
  return SHK_OK;
}

static shk_status_t set_reruns(shk_suite_test_t *test, char *value, shk_error_t *error) {
  uint64_t count = 0;
  SHK_TRY(shk_parse_count(value, 0, SHK_MAX_RERUNS, &count, error));
  test->reruns = (uint32_t)count;
  return SHK_OK;
}

static shk_status_t set_numa(shk_suite_test_t *test, char *value, shk_error_t *error) {
  uint64_t node = 0;
  SHK_TRY(shk_parse_count(value, 0, HIGHEST_NUMA_NODE, &node, error));
  test->numa = (int32_t)node;
  return SHK_OK;
}

static shk_status_t set_timeout(shk_suite_test_t *test, char *value, shk_error_t *error) {
  SHK_TRY(shk_parse_duration(value, &test->timeout_ns, error));
  return test->timeout_ns >= SHK_MILLISECOND ? SHK_OK
                                             : SHK_FAIL(error, SHK_ERR_INVALID, "less than 1 ms");
}

static shk_status_t set_pattern(char *field, const char *value, shk_error_t *error) {
  SHK_TRY(copy(field, SHK_TEST_PATTERN_SIZE, value, error));
  shk_search_t search;
  SHK_TRY(shk_search_open(&search, value, error));
  shk_search_close(&search);
  return SHK_OK;
}

static shk_status_t set_pass(shk_suite_test_t *test, char *value, shk_error_t *error) {
  return set_pattern(test->pass, value, error);
}

static shk_status_t set_fail(shk_suite_test_t *test, char *value, shk_error_t *error) {
  return set_pattern(test->fail, value, error);
}

static shk_status_t set_skips(shk_suite_test_t *test, char *value, shk_error_t *error) {
  memset(test->skips, 0, sizeof test->skips);
  for (char *rest = strcasecmp(value, "none") == 0 ? NULL : value; rest != NULL;) {
    uint64_t status = 0;
    SHK_TRY(shk_parse_count(strsep(&rest, ","), 1, UINT8_MAX, &status, error));
    shk_suite_test_set_skip(test, (uint8_t)status);
  }
  return SHK_OK;
}

static const struct {
  const char *name;
  setter_fn *set;
  bool of_one_test;
} keys[] = {
    {"command", set_command, true},    {"folder", set_folder, true},
    {"devices", set_devices, false},   {"timeout", set_timeout, false},
    {"reruns", set_reruns, false},     {"numa", set_numa, false},
    {"pass", set_pass, false},         {"fail", set_fail, false},
    {"skip-status", set_skips, false}, {"junit", set_junit, true},
};

static char *trim(char *text) {
  text += strspn(text, BLANKS);
  size_t length = strlen(text);
  while (length > 0 && strchr(BLANKS, text[length - 1]) != NULL) {
    length--;
  }
  text[length] = '\0';
  return text;
}

static bool is_comment_or_end(const char *text) {
  text += strspn(text, BLANKS);
  return *text == '\0' || *text == '#' || *text == ';';
}

/* Takes off quotes round the whole, and a comment. A command's comment is left to the shell. */
static char *bare_value(char *value, bool is_command) {
  char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
  if (closing != NULL && is_comment_or_end(closing + 1) &&
      (!is_command || strchr(closing, ';') == NULL)) {
    *closing = '\0';
    return value + 1;
  }
  for (char *at = value; *at != '\0' && !is_command; at++) {
    if (at > value && strchr(BLANKS, at[-1]) != NULL && is_comment_or_end(at)) {
      *at = '\0';
      break;
    }
  }
  return trim(value);
}

static shk_status_t find_key(const char *name, uint32_t *key, shk_error_t *error) {
  const char *names[SHK_COUNT_OF(keys) + 1] = {NULL};
  for (size_t i = 0; i < SHK_COUNT_OF(keys); i++) {
    names[i] = keys[i].name;
  }
  return shk_parse_choice(name, names, key, error);
}

static shk_status_t read_setting(reader_t *reader, char *line, shk_error_t *error) {
  /* It comes with text pasted from a page, and would keep a pattern from ever matching. */
  if (strstr(line, NO_BREAK_SPACE) != NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the line holds a no-break space; type a plain one");
  }
  char *equals = strchr(line, '=');
  if (equals == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is neither [NAME] nor KEY = VALUE",
                    shk_quote(line).text);
  }
  *equals = '\0';
  uint32_t key = 0;
  SHK_TRY(find_key(trim(line), &key, error));
  const shk_suite_plan_t *plan = reader->plan;
  char *value = bare_value(trim(equals + 1), keys[key].set == set_command);
  shk_status_t status = SHK_OK;
  if (plan->count == 0 && keys[key].of_one_test) {
    status = SHK_FAIL(error, SHK_ERR_INVALID, "a [NAME] line must come first");
  } else if ((reader->seen & (1U << key)) != 0) {
    status = SHK_FAIL(error, SHK_ERR_INVALID, "given twice");
  } else if (value[0] == '\0') {
    status = SHK_FAIL(error, SHK_ERR_INVALID, "the value is empty");
  } else {
    reader->seen |= 1U << key;
    status = keys[key].set(plan->count == 0 ? &reader->defaults : &plan->tests[plan->count - 1],
                           value, error);
  }
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", keys[key].name);
  }
  return status;
}

static shk_status_t close_test(reader_t *reader, shk_error_t *error) {
  const shk_suite_plan_t *plan = reader->plan;
  if (plan->count == 0) {
    return SHK_OK;
  }
  const shk_suite_test_t *test = &plan->tests[plan->count - 1];
  if ((test->command.count == 0) != (test->folder[0] == '\0')) {
    return SHK_OK;
  }
  reader->file->line = reader->heading_line;
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s needs either a command or a folder",
                  shk_quote(test->name).text);
}

static shk_status_t read_heading(reader_t *reader, char *line, shk_error_t *error) {
  SHK_TRY(close_test(reader, error));
  char *closing = strchr(line, ']');
  while (closing != NULL && !is_comment_or_end(closing + 1)) {
    closing = strchr(closing + 1, ']');
  }
  if (closing == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s does not end with ]", shk_quote(line).text);
  }
  *closing = '\0';
  const char *name = trim(line + 1);
  if (name[0] == '\0' || strlen(name) >= SHK_TEST_NAME_SIZE) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a name has 1 to %d bytes", SHK_TEST_NAME_SIZE - 1);
  }
  shk_suite_test_t test = reader->defaults;
  shk_suite_test_apply_options(&test, reader->settings);
  shk_suite_test_set_name(&test, name);
  for (uint32_t i = 0; i < reader->plan->count; i++) {
    if (strcmp(reader->plan->tests[i].name, test.name) == 0) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "there is already a test %s", shk_quote(name).text);
    }
  }
  reader->heading_line = reader->file->line;
  reader->seen = 0;
  return shk_suite_plan_add(reader->plan, &test, error);
}

/* A backslash at the end of a line joins the next to it. False after the last. */
static bool next_statement(shk_textfile_t *file, shk_text_t *statement) {
  shk_text_clear(statement);
  for (char *line = shk_textfile_next_line(file); line != NULL;
       line = shk_textfile_next_line(file)) {
    const char *text = trim(line);
    if (statement->length == 0 && is_comment_or_end(text)) {
      continue;
    }
    const size_t length = strlen(text);
    const bool goes_on = length > 0 && text[length - 1] == '\\';
    shk_text_add_bytes(statement, text, goes_on ? length - 1 : length);
    if (!goes_on) {
      break;
    }
  }
  return statement->length > 0 && !statement->failed;
}

shk_status_t shk_suite_file_parse(shk_textfile_t *file, const shk_settings_t *settings,
                                  shk_suite_plan_t *plan, shk_error_t *error) {
  reader_t reader = {.settings = settings,
                     .file = file,
                     .plan = plan,
                     .defaults = shk_suite_test_default(settings)};
  shk_text_t statement = {0};
  shk_status_t status = SHK_OK;
  while (status == SHK_OK && next_statement(file, &statement)) {
    status =
        (statement.data[0] == '[' ? read_heading : read_setting)(&reader, statement.data, error);
  }
  if (status == SHK_OK) {
    status = statement.failed ? SHK_FAIL_NO_MEMORY(error) : close_test(&reader, error);
  }
  shk_text_free(&statement);
  if (status != SHK_OK) {
    shk_textfile_locate(file, error);
    return status;
  }
  return plan->count > 0
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID,
                        "%s: there is no test; each starts with a [NAME] line", file->name);
}
