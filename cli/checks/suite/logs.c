#include "cli/checks/suite/logs.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "cli/coordinator/saving.h"

enum { TAIL_BYTES = 4096, ESCAPE = 0x1B, UTF8_MASK = 0xC0, UTF8_FOLLOWER = 0x80 };

void shk_test_folder(const shk_suite_plan_t *plan, uint32_t test,
                     char folder[SHK_TEST_FOLDER_SIZE]) {
  const int digits = plan->count < 100 ? 2 : 4;
  shk_format(folder, SHK_TEST_FOLDER_SIZE, SHK_TESTS_FOLDER "/%0*u", digits, test + 1);
  const char *gap = "-";
  for (const char *at = plan->tests[test].name; *at != '\0'; at++) {
    if (isalnum((unsigned char)*at) != 0 || *at == '_') {
      shk_format_append(folder, SHK_TEST_FOLDER_SIZE, "%s%c", gap, *at);
      gap = "";
    } else {
      gap = "-";
    }
  }
}

/* Appends to the path. Each of several nodes has a folder of its own. */
static void add_file(shk_log_t log, char path[PATH_MAX]) {
  char folder[SHK_TEST_FOLDER_SIZE];
  shk_test_folder(&log.results->plan, log.test, folder);
  shk_format_append(path, PATH_MAX, "%s/", folder);
  if (log.results->node_count > 1) {
    shk_format_append(path, PATH_MAX, "%s/", log.results->nodes[log.node].name);
  }
  shk_format_append(path, PATH_MAX, "attempt-%zu.log", log.attempt);
}

/* Opened for each piece, since thousands of nodes may be writing. */
static void write_log(shk_log_t log, const char *mode, const char *bytes, size_t count) {
  const char *folder = shk_saving_folder(log.results->run);
  if (folder == NULL) {
    return;
  }
  char path[PATH_MAX];
  shk_format(path, sizeof path, "%s/", folder);
  add_file(log, path);
  FILE *file = fopen(path, mode);
  const bool written = file != NULL && fwrite(bytes, 1, count, file) == count;
  if (file == NULL || fclose(file) != 0 || !written) {
    shk_error_t error;
    shk_error_set_errno(&error, "cannot write %s", path);
    shk_saving_fail(log.results->run, &error);
  }
}

void shk_log_create(shk_log_t log) {
  char name[PATH_MAX] = "";
  add_file(log, name);
  if (shk_saving_make_way(log.results->run, name)) {
    write_log(log, "wxe", "", 0);
  }
}

void shk_log_append(shk_log_t log, const char *bytes, size_t count) {
  write_log(log, "ae", bytes, count);
}

const char *shk_log_path(shk_log_t log) {
  char path[PATH_MAX] = "";
  add_file(log, path);
  return log.results->run->result.folder == NULL
             ? NULL
             : shk_pool_text(&log.results->run->result.pool, path);
}

void shk_tail_add(shk_text_t *tail, const char *bytes, size_t count) {
  shk_text_add_bytes(tail, bytes, count);
  if (tail->length > TAIL_BYTES) {
    memmove(tail->data, tail->data + tail->length - TAIL_BYTES, TAIL_BYTES);
    shk_text_cut(tail, TAIL_BYTES);
  }
}

const char *shk_tail_text(shk_pool_t *pool, const shk_text_t *tail) {
  const char *bytes = shk_text_get(tail);
  char plain[TAIL_BYTES + 1];
  size_t length = 0;
  for (size_t at = 0; at < tail->length && length < TAIL_BYTES; at++) {
    const unsigned char byte = (unsigned char)bytes[at];
    const bool cut_character = length == 0 && (byte & UTF8_MASK) == UTF8_FOLLOWER;
    if (byte == ESCAPE && bytes[at + 1] == '[') {
      at += 2 + strspn(bytes + at + 2, "0123456789;?");
    } else if (byte == '\r' && bytes[at + 1] != '\n') {
      plain[length++] = '\n';
    } else if (!cut_character && (iscntrl(byte) == 0 || byte == '\n' || byte == '\t')) {
      plain[length++] = (char)byte;
    }
  }
  plain[length] = '\0';
  return shk_pool_text(pool, plain);
}
