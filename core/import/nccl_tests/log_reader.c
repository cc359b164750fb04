/* Reads the output of nccl-tests, from 2017 on, mixed with any other text. Each test in it becomes
 * a result. */
#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/quote.h"
#include "core/import/nccl_tests/stream.h"
#include "core/import/reader.h"

enum { MOST_TESTS = 16384, MOST_TABLE_LINES = 500000, MOST_LINES = 1 << 27 };

/* Under pdsh or `srun --label`, several processes may each print a test of their own at once. */
typedef struct {
  shk_nameset_t line_labels;
  shk_nccl_stream_t *streams; /* one for each line label */
  size_t capacity;
  uint32_t latest;
  size_t tests;
  size_t table_lines;
  char name[sizeof((shk_nccl_test_t *)NULL)->name]; /* from a command line, for the next test */
  char drill[sizeof((shk_nccl_test_t *)NULL)->drill];
} log_t;

static shk_status_t close_test(shk_import_file_t *input, shk_nccl_stream_t *stream,
                               shk_error_t *error) {
  shk_nccl_stream_end(stream);
  shk_result_t result = shk_nccl_test_take_result(&stream->test);
  shk_nccl_stream_free(stream);
  return shk_import_file_add_result(input, SHK_OK, &result, error);
}

static shk_status_t add_stream(log_t *log, const char *line_label, shk_error_t *error) {
  shk_nccl_stream_t *grown =
      shk_array_reserve(log->streams, &log->capacity, log->line_labels.count + 1, sizeof *grown);
  if (grown == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  log->streams = grown;
  grown[log->line_labels.count] = (shk_nccl_stream_t){0};
  return shk_nameset_add(&log->line_labels, line_label, &log->latest, error);
}

/* From the file's name, or else from its folder's. */
static void find_name_in_path(const char *path, shk_nccl_test_t *test) {
  const char *start = path + strlen(path);
  for (int part = 0; part < 2 && start > path && test->name[0] == '\0'; part++) {
    const char *slash = memrchr(path, '/', (size_t)(start - path));
    start = slash == NULL ? path : slash;
    shk_nccl_find_name(start, test->name, sizeof test->name);
  }
}

static shk_status_t open_test(log_t *log, shk_import_file_t *input, const char *line_label,
                              shk_error_t *error) {
  if (++log->tests > MOST_TESTS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d tests", MOST_TESTS);
  }
  SHK_TRY(log->streams != NULL && shk_nameset_find(&log->line_labels, line_label, &log->latest)
              ? close_test(input, &log->streams[log->latest], error)
              : add_stream(log, line_label, error));
  shk_nccl_test_t *test = &log->streams[log->latest].test;
  shk_format(test->source, sizeof test->source, "%s:%zu", input->file->name, input->file->line);
  (void)shk_copy_text(test->drill, sizeof test->drill, log->drill);
  (void)shk_copy_text(test->name, sizeof test->name, log->name);
  find_name_in_path(input->file->name, test);
  log->name[0] = '\0';
  return SHK_OK;
}

/* A test has many rank lines and two totals, and in early versions each process lists its own
 * ranks. So those begin a new test only when they come out of order. */
static bool begins_a_test(const log_t *log, const char *line_label, shk_nccl_part_t part) {
  uint32_t own = log->latest;
  const bool has_own = shk_nameset_find(&log->line_labels, line_label, &own);
  if (part == SHK_NCCL_NO_PART || log->streams == NULL) {
    return part != SHK_NCCL_NO_PART;
  }
  const shk_nccl_stream_t *stream = &log->streams[own];
  if (part == SHK_NCCL_RANK) {
    return stream->reached > part;
  }
  if (part == SHK_NCCL_TOTAL) {
    return stream->test.has_check_total && stream->test.has_mean;
  }
  return !has_own || stream->reached >= part;
}

static shk_nccl_stream_t *stream_of(const log_t *log, const char *line_label) {
  uint32_t own = log->latest;
  return log->streams == NULL
             ? NULL
             : &log->streams[shk_nameset_find(&log->line_labels, line_label, &own) ? own
                                                                                   : log->latest];
}

/* Where "HOST: Test NCCL failure" or the like has its colon, or NULL. */
static const char *find_failure(const char *line) {
  static const char *const kinds[] = {"NCCL failure", "CUDA failure", "failure", "timeout"};
  const char *colon = strstr(line, ": Test ");
  for (size_t i = 0; colon != NULL && i < SHK_COUNT_OF(kinds); i++) {
    const char *kind = colon + strlen(": Test ");
    if (strncmp(kind, kinds[i], strlen(kinds[i])) == 0 && strstr(kind, ".cu") != NULL) {
      return colon;
    }
  }
  return NULL;
}

/* The node's name may follow a table cell with no space between, so it may be read wrongly. */
static void read_failure(shk_nccl_test_t *test, const char *line, const char *colon) {
  const char *node = colon;
  while (node > line && strchr(" \t:]", node[-1]) == NULL) {
    node--;
  }
  if (test->failure[0] == '\0') {
    char text[sizeof test->failure];
    shk_format(text, sizeof text, "the test failed, and a log cannot tell whose fault that is: %s",
               strstr(line, " pid ") == NULL ? node : colon + 2);
    shk_copy_printable(test->failure, sizeof test->failure, text);
  }
  if (strstr(colon, "Test CUDA failure") != NULL && strstr(colon, "uncorrectable ECC") != NULL) {
    shk_format(test->ecc_node, sizeof test->ecc_node, "%.*s", (int)(colon - node), node);
    shk_copy_printable(test->failure, sizeof test->failure, node);
  }
}

/* A second set of totals shows that another test wrote its rows among this one's. */
static void mark_as_mixed(shk_nccl_test_t *test) {
  test->hosts_in_doubt = true;
  shk_format(test->failure, sizeof test->failure,
             "the rows of several tests are mixed; give each a file of its own");
}

/* What a script or shakedown printed ahead of a test. */
static void read_preface(log_t *log, const char *line) {
  const char *program = strstr(line, "_perf");
  if (program != NULL && strstr(line, "Collective test") == NULL) {
    const char *start = program;
    while (start > line && strchr(" \t/", start[-1]) == NULL) {
      start--;
    }
    char word[sizeof log->name];
    shk_format(word, sizeof word, "%.*s", (int)(program - start), start);
    shk_nccl_find_name(word, log->name, sizeof log->name);
  }
  const char *drill = strstr(line, "DRILL: ");
  if (drill != NULL && strstr(drill, "(--inject)") != NULL) {
    (void)shk_copy_text(log->drill, sizeof log->drill, drill + strlen("DRILL: "));
  }
}

static shk_status_t read_text(log_t *log, shk_import_file_t *input, const char *line, bool *used,
                              shk_error_t *error) {
  static const shk_nameset_t nobody = {0};
  char line_label[SHK_NCCL_LINE_LABEL_SIZE];
  shk_nccl_words_t words;
  const char *text = shk_nccl_skip_prefix(line, line_label);
  shk_nccl_stream_t *earlier = stream_of(log, line_label);
  const size_t length = shk_nccl_own_length(text, earlier == NULL ? &nobody : &earlier->test.nodes);
  shk_nccl_split(text, length, &words);
  const char *failure = find_failure(line);
  const shk_nccl_part_t part = shk_nccl_recognise_part(&words);
  if (begins_a_test(log, line_label, part) || (failure != NULL && earlier == NULL)) {
    if (part == SHK_NCCL_TOTAL && earlier != NULL) {
      mark_as_mixed(&earlier->test);
    }
    SHK_TRY(open_test(log, input, line_label, error));
  }
  shk_nccl_stream_t *stream = stream_of(log, line_label);
  if (stream == NULL) {
    return SHK_OK;
  }
  SHK_TRY(shk_nccl_stream_read(stream, line, &words, used, error));
  if (failure != NULL) {
    read_failure(&stream->test, line, failure);
  }
  if ((*used && ++log->table_lines > MOST_TABLE_LINES) || input->file->line > MOST_LINES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d rows, or %d lines", MOST_TABLE_LINES,
                    MOST_LINES);
  }
  *used = *used || failure != NULL || text[length] != '\0' || strncmp(text, "NCCL ", 5) == 0;
  return SHK_OK;
}

static shk_status_t read_line(void *state, shk_import_file_t *input, char *line, shk_claim_t *claim,
                              shk_error_t *error) {
  bool used = false;
  char plain[2 * SHK_NCCL_LINE_SIZE];
  shk_nccl_copy_plain(line, plain, sizeof plain);
  for (char *rest = plain; *rest != '\0';) {
    char piece[sizeof plain];
    const size_t length = shk_nccl_join_pieces(rest);
    bool used_piece = false;
    memcpy(piece, rest, length);
    piece[length] = '\0';
    SHK_TRY(read_text(state, input, piece, &used_piece, error));
    used = used || used_piece;
    rest += length;
  }
  if (used) {
    *claim = SHK_CLAIM_LINE;
    input->idle_lines = 0;
  } else {
    read_preface(state, plain);
  }
  return SHK_OK;
}

static shk_status_t finish(void *state, shk_import_file_t *input, shk_error_t *error) {
  log_t *log = state;
  for (uint32_t i = 0; i < log->line_labels.count; i++) {
    SHK_TRY(close_test(input, &log->streams[i], error));
  }
  return SHK_OK;
}

static void release(void *state) {
  log_t *log = state;
  for (uint32_t i = 0; i < log->line_labels.count; i++) {
    shk_nccl_stream_free(&log->streams[i]);
  }
  free(log->streams);
  shk_nameset_free(&log->line_labels);
}

const shk_reader_t shk_nccl_log_reader = {.what = "a log of nccl-tests",
                                          .state_size = sizeof(log_t),
                                          .read_line = read_line,
                                          .finish = finish,
                                          .release = release};
