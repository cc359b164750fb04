#include "cli/coordinator/saved_files.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/coordinator/saved_logs.h"
#include "core/import/unfinished_run.h"

#define STANDARD_INPUT "standard input"

static shk_status_t fail_to_read(const char *path, shk_error_t *error) {
  shk_error_set_errno(error, "%s: cannot be read", path);
  return SHK_ERR_INVALID;
}

static bool is_plain_file(const char *folder, const char *name) {
  struct stat about;
  return stat(shk_path_in(folder, name).text, &about) == 0 && S_ISREG(about.st_mode);
}

static void find_rest_of_run(shk_saved_t *saved) {
  saved->is_unfinished = is_plain_file(saved->folder, SHK_UNFINISHED_FILE) ||
                         is_plain_file(saved->folder, SHK_FAIL_FILE);
  if (is_plain_file(saved->folder, SHK_PAIRS_FILE)) {
    shk_format(saved->pairs, sizeof saved->pairs, "%s/" SHK_PAIRS_FILE, saved->folder);
  }
}

static void look_beside(const char *file, shk_saved_t *saved) {
  const char *slash = strrchr(file, '/');
  if (strcmp(slash == NULL ? file : slash + 1, SHK_RESULT_FILE) == 0) {
    shk_format(saved->folder, sizeof saved->folder, "%.*s", slash == NULL ? 1 : (int)(slash - file),
               slash == NULL ? "." : file);
    find_rest_of_run(saved);
  }
}

static shk_status_t look_in_folder(const char *folder, shk_saved_t *saved, shk_error_t *error) {
  (void)shk_copy_text(saved->folder, sizeof saved->folder, folder);
  find_rest_of_run(saved);
  if (access(shk_path_in(folder, SHK_RESULT_FILE).text, F_OK) == 0) {
    shk_format(saved->path, sizeof saved->path, "%s/" SHK_RESULT_FILE, folder);
  } else if (saved->is_unfinished || shk_run_has_csv(folder, SHK_CSV_PAIRS)) {
    saved->is_unfinished = true;
    return SHK_OK;
  } else if (saved->pairs[0] != '\0') {
    memcpy(saved->path, saved->pairs, sizeof saved->path);
    saved->pairs[0] = saved->folder[0] = '\0';
  } else {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: has no " SHK_RESULT_FILE " or " SHK_PAIRS_FILE,
                    folder);
  }
  return stat(saved->path, &saved->about) == 0 ? SHK_OK : fail_to_read(saved->path, error);
}

shk_status_t shk_saved_find(const char *path, shk_saved_t *saved, shk_error_t *error) {
  *saved = (shk_saved_t){0};
  (void)shk_copy_text(saved->path, sizeof saved->path, path);
  if (stat(path, &saved->about) != 0) {
    return fail_to_read(path, error);
  }
  if (S_ISDIR(saved->about.st_mode)) {
    SHK_TRY(look_in_folder(path, saved, error));
  } else {
    look_beside(path, saved);
  }
  if (!S_ISREG(saved->about.st_mode) && !S_ISFIFO(saved->about.st_mode) && !saved->is_unfinished) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is not a file", saved->path);
  }
  return SHK_OK;
}

shk_status_t shk_saved_find_stdin(shk_saved_t *saved, shk_error_t *error) {
  *saved = (shk_saved_t){0};
  return fstat(STDIN_FILENO, &saved->about) == 0 ? SHK_OK : fail_to_read(STANDARD_INPUT, error);
}

bool shk_saved_is_in_the_way(const struct stat *file, const char *out, char path[PATH_MAX]) {
  static const char *const written[] = {SHK_RESULT_FILE, SHK_PAIRS_FILE};
  for (size_t i = 0; out != NULL && strcmp(out, "none") != 0 && i < SHK_COUNT_OF(written); i++) {
    struct stat about;
    shk_format(path, PATH_MAX, "%s/%s", out, written[i]);
    if (stat(path, &about) == 0 && about.st_dev == file->st_dev && about.st_ino == file->st_ino) {
      return true;
    }
  }
  return false;
}

shk_status_t shk_saved_read_file(const char *path, shk_import_t *importer, shk_error_t *error) {
  const bool own = path[0] != '\0';
  /* A plain open of a pipe would wait for its writer with no deadline. */
  shk_lines_t lines = {
      .block = {.name = own ? path : STANDARD_INPUT},
      .descriptor = own ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : STDIN_FILENO};
  if (lines.descriptor < 0) {
    return fail_to_read(path, error);
  }
  const shk_status_t status = shk_import_read(importer, &lines, error);
  if (own) {
    (void)close(lines.descriptor);
  }
  shk_lines_free(&lines);
  return status;
}

typedef struct {
  const char *folder;
  shk_import_t *importer;
} tests_t;

static shk_status_t read_if_of_a_test(void *context, const char *name, shk_error_t *error) {
  const tests_t *tests = context;
  const char *slash = strrchr(name, '/');
  if (slash == NULL || strcmp(slash + 1, SHK_RESULT_FILE) != 0) {
    return SHK_OK;
  }
  shk_saved_results_t *results = &tests->importer->results;
  const size_t first = results->count;
  SHK_TRY(shk_saved_read_file(shk_path_in(tests->folder, name).text, tests->importer, error));
  for (size_t i = first; i < results->count; i++) {
    shk_saved_logs_add_folder(&results->items[i].result, name, (size_t)(slash - name));
  }
  return SHK_OK;
}

/* A suite adds its tests to the run's result only at its end, but saves each as it ends. */
static shk_status_t read_unfinished(const shk_saved_t *saved, shk_import_t *importer,
                                    shk_error_t *error) {
  shk_unfinished_run_t run = {
      .folder = saved->folder, .pairs = saved->pairs, .first_result = importer->results.count};
  SHK_TRY(S_ISREG(saved->about.st_mode) ? shk_saved_read_file(saved->path, importer, error)
                                        : SHK_OK);
  if (run.first_result == importer->results.count ||
      importer->results.items[run.first_result].result.rows.tests.count == 0) {
    SHK_TRY(shk_run_files_visit(saved->folder, read_if_of_a_test,
                                &(tests_t){saved->folder, importer}, error));
  }
  if (is_plain_file(saved->folder, SHK_FAIL_FILE)) {
    run.has_verdict = shk_saved_read_file(shk_path_in(saved->folder, SHK_FAIL_FILE).text, importer,
                                          error) == SHK_OK;
    run.has_failed = !run.has_verdict;
  }
  return shk_unfinished_run_add(importer, &run, error);
}

shk_status_t shk_saved_read(const shk_saved_t *saved, shk_import_t *importer, shk_error_t *error) {
  if (saved->is_unfinished) {
    return read_unfinished(saved, importer, error);
  }
  SHK_TRY(shk_saved_read_file(saved->path, importer, error));
  return saved->pairs[0] == '\0' ? SHK_OK
                                 : shk_import_add_pairs_of_run(importer, saved->pairs, error);
}
