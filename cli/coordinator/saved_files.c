#include "cli/coordinator/saved_files.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define STANDARD_INPUT "standard input"

static shk_status_t fail_to_read(const char *path, shk_error_t *error) {
  shk_error_set_errno(error, "%s: cannot be read", path);
  return SHK_ERR_INVALID;
}

void shk_saved_find_pairs(shk_saved_t *saved) {
  const char *slash = strrchr(saved->path, '/');
  const char *name = slash == NULL ? saved->path : slash + 1;
  struct stat about;
  shk_format(saved->pairs, sizeof saved->pairs, "%.*s" SHK_PAIRS_FILE, (int)(name - saved->path),
             saved->path);
  if (strcmp(name, SHK_RESULT_FILE) != 0 || stat(saved->pairs, &about) != 0 ||
      !S_ISREG(about.st_mode)) {
    saved->pairs[0] = '\0';
  }
}

static shk_status_t look_in_folder(const char *folder, shk_saved_t *saved, shk_error_t *error) {
  shk_format(saved->path, sizeof saved->path, "%s/" SHK_RESULT_FILE, folder);
  shk_saved_find_pairs(saved);
  if (access(saved->path, F_OK) != 0) {
    if (saved->pairs[0] == '\0') {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s: has no " SHK_RESULT_FILE " or " SHK_PAIRS_FILE,
                      folder);
    }
    memcpy(saved->path, saved->pairs, sizeof saved->path);
    saved->pairs[0] = '\0';
  }
  return stat(saved->path, &saved->about) == 0 ? SHK_OK : fail_to_read(saved->path, error);
}

shk_status_t shk_saved_find(const char *path, shk_saved_t *saved, shk_error_t *error) {
  saved->pairs[0] = '\0';
  (void)shk_copy_text(saved->path, sizeof saved->path, path);
  if (stat(path, &saved->about) != 0) {
    return fail_to_read(path, error);
  }
  SHK_TRY(S_ISDIR(saved->about.st_mode) ? look_in_folder(path, saved, error) : SHK_OK);
  if (!S_ISREG(saved->about.st_mode) && !S_ISFIFO(saved->about.st_mode)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is not a file", saved->path);
  }
  return SHK_OK;
}

shk_status_t shk_saved_find_stdin(shk_saved_t *saved, shk_error_t *error) {
  saved->path[0] = '\0';
  saved->pairs[0] = '\0';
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

shk_status_t shk_saved_read(const shk_saved_t *saved, shk_import_t *importer, shk_error_t *error) {
  const char *path = saved->path;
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
  return status == SHK_OK && saved->pairs[0] != '\0'
             ? shk_import_add_pairs_of_run(importer, saved->pairs, error)
             : status;
}
