#include "cli/run/baseline.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/archive/archive.h"
#include "core/baseline/node_figures.h"

#define RESULT "result.json"
#define PAIRS "pairs.csv"

typedef struct {
  char main[PATH_MAX];
  char pairs[PATH_MAX]; /* beside a result.json, or "" */
} files_t;

static shk_status_t fail_to_read(const char *path, shk_error_t *error) {
  shk_error_set_errno(error, "%s: cannot be read", path);
  return SHK_ERR_INVALID;
}

static shk_status_t read_file(const char *path, shk_archive_t *archive, shk_error_t *error) {
  struct stat about;
  if (stat(path, &about) != 0) {
    return fail_to_read(path, error);
  }
  if (!S_ISREG(about.st_mode) && !S_ISFIFO(about.st_mode)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is not a file", path);
  }
  shk_lines_t lines = {.block = {.name = path},
                       .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (lines.descriptor < 0) {
    return fail_to_read(path, error);
  }
  const shk_status_t status = shk_archive_read(archive, &lines, error);
  (void)close(lines.descriptor);
  shk_lines_free(&lines);
  return status;
}

static shk_status_t find_files(const char *path, files_t *files, shk_error_t *error) {
  struct stat about;
  const char *slash = strrchr(path, '/');
  const char *name = slash == NULL ? path : slash + 1;
  shk_format(files->main, sizeof files->main, "%s", path);
  if (stat(path, &about) == 0 && S_ISDIR(about.st_mode)) {
    shk_format(files->main, sizeof files->main, "%s/" RESULT, path);
    shk_format(files->pairs, sizeof files->pairs, "%s/" PAIRS, path);
    if (access(files->main, F_OK) != 0) {
      memcpy(files->main, files->pairs, sizeof files->main);
      files->pairs[0] = '\0';
    }
    if (access(files->main, F_OK) != 0) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s: has no " RESULT " or " PAIRS, path);
    }
  } else if (strcmp(name, RESULT) == 0) {
    shk_format(files->pairs, sizeof files->pairs, "%.*s" PAIRS, (int)(name - path), path);
  }
  if (access(files->pairs, F_OK) != 0) {
    files->pairs[0] = '\0';
  }
  return SHK_OK;
}

static bool is_same_file(const char *one, const char *other) {
  struct stat a;
  struct stat b;
  return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static shk_status_t check_out(const char *out, const files_t *files, shk_error_t *error) {
  static const char *const written[] = {RESULT, PAIRS};
  for (size_t i = 0; out != NULL && strcmp(out, "none") != 0 && i < SHK_COUNT_OF(written); i++) {
    char path[PATH_MAX];
    shk_format(path, sizeof path, "%s/%s", out, written[i]);
    if (is_same_file(path, files->main) || is_same_file(path, files->pairs)) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "--out would replace %s; give it another folder",
                      path);
    }
  }
  return SHK_OK;
}

shk_status_t shk_baseline_add_pairs(const char *path, shk_result_t *result, shk_error_t *error) {
  shk_archive_t archive = {0};
  const shk_status_t status = read_file(path, &archive, error);
  if (status == SHK_OK) {
    shk_node_figures_add(result, &archive.measurements, &archive.roll);
  }
  shk_archive_free(&archive);
  return status;
}

/* Bare pairs are judged among themselves, so that their own faults are known. */
static shk_status_t load(const shk_settings_t *settings, shk_archive_t *archive,
                         shk_result_t *before, shk_error_t *error) {
  files_t files = {"", ""};
  const shk_standards_t standards = {.oversubscription = settings->expect.oversubscription};
  SHK_TRY(find_files(settings->baseline, &files, error));
  SHK_TRY(check_out(settings->out, &files, error));
  SHK_TRY(read_file(files.main, archive, error));
  SHK_TRY(shk_archive_judge(archive, &standards, before, error));
  shk_node_figures_add(before, &archive->measurements, NULL);
  if (files.pairs[0] != '\0' && json_object_get(before->sections, "node_figures") == NULL) {
    SHK_TRY(shk_baseline_add_pairs(files.pairs, before, error));
  }
  return before->out_of_memory ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

shk_status_t shk_baseline_load(const shk_settings_t *settings, shk_comparison_t *comparison,
                               shk_error_t *error) {
  shk_archive_t archive = {0};
  comparison->path = settings->baseline;
  const shk_status_t status = load(settings, &archive, &comparison->before, error);
  shk_archive_free(&archive);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s",
                     shk_settings_source(settings, (const void *)&settings->baseline).text);
  }
  return status;
}

json_t *shk_baseline_outline(const shk_comparison_t *comparison) {
  const shk_result_t *before = &comparison->before;
  const char *started = shk_member_text(json_object_get(before->sections, "run"), "started");
  char text[SHK_ERROR_SIZE];
  shk_format(text, sizeof text, "%u host%s, %zu fault%s%s%s%s", before->host_count,
             shk_plural(before->host_count), before->finding_count,
             shk_plural(before->finding_count), before->drill[0] == '\0' ? "" : ", a drill",
             started[0] == '\0' ? "" : ", started ", started);
  return shk_json_text(text);
}
