/* A verdict from saved files, with no cluster at hand. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/run/baseline.h"
#include "cli/run/output.h"
#include "core/archive/archive.h"
#include "core/baseline/node_figures.h"

#define RESULT "result.json"
#define PAIRS "pairs.csv"

typedef struct {
  char path[PATH_MAX];  /* "" for standard input */
  char pairs[PATH_MAX]; /* the pairs.csv beside a result folder's result.json, or "" */
  struct stat about;
} input_t;

typedef shk_status_t read_fn(shk_archive_t *archive, shk_lines_t *lines, shk_error_t *error);

static shk_status_t fail_to_read(const char *path, shk_error_t *error) {
  shk_error_set_errno(error, "%s: cannot be read", path);
  return SHK_ERR_INVALID;
}

static bool is_file(const char *path, const struct stat *wanted) {
  struct stat about;
  return stat(path, &about) == 0 && about.st_dev == wanted->st_dev &&
         about.st_ino == wanted->st_ino;
}

static shk_status_t look_in_folder(const char *folder, input_t *input, shk_error_t *error) {
  shk_format(input->path, sizeof input->path, "%s/" RESULT, folder);
  shk_format(input->pairs, sizeof input->pairs, "%s/" PAIRS, folder);
  const bool has_pairs = stat(input->pairs, &input->about) == 0 && S_ISREG(input->about.st_mode);
  if (access(input->path, F_OK) != 0) {
    if (!has_pairs) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s: has no " RESULT " or " PAIRS, folder);
    }
    memcpy(input->path, input->pairs, sizeof input->path);
    input->pairs[0] = '\0';
  } else if (!has_pairs) {
    input->pairs[0] = '\0';
  }
  return stat(input->path, &input->about) == 0 ? SHK_OK : fail_to_read(input->path, error);
}

static shk_status_t find_input(const char *operand, input_t *input, shk_error_t *error) {
  if (strcmp(operand, "-") == 0) {
    return fstat(STDIN_FILENO, &input->about) == 0 ? SHK_OK : fail_to_read("standard input", error);
  }
  if (stat(operand, &input->about) != 0) {
    return fail_to_read(operand, error);
  }
  (void)shk_copy_text(input->path, sizeof input->path, operand);
  SHK_TRY(S_ISDIR(input->about.st_mode) ? look_in_folder(operand, input, error) : SHK_OK);
  if (!S_ISREG(input->about.st_mode) && !S_ISFIFO(input->about.st_mode)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is not a file", input->path);
  }
  return SHK_OK;
}

static shk_status_t find_inputs(const shk_settings_t *settings, input_t *inputs,
                                shk_error_t *error) {
  static const char *const written[] = {RESULT, PAIRS};
  if (settings->operand_count == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "report needs a result folder or a file, or '-' for standard input");
  }
  for (size_t i = 0; i < settings->operand_count; i++) {
    SHK_TRY(find_input(settings->operands[i], &inputs[i], error));
    for (size_t k = 0; settings->out != NULL && k < SHK_COUNT_OF(written); k++) {
      char path[PATH_MAX];
      shk_format(path, sizeof path, "%s/%s", settings->out, written[k]);
      if (strcmp(settings->out, "none") != 0 && is_file(path, &inputs[i].about)) {
        return SHK_FAIL(error, SHK_ERR_INVALID, "--out: would replace %s, which is to be read",
                        path);
      }
    }
  }
  return SHK_OK;
}

static shk_status_t read_file(shk_archive_t *archive, const char *path, read_fn *read_lines,
                              shk_error_t *error) {
  const bool own = path[0] != '\0';
  /* A plain open of a pipe would wait for its writer with no deadline. */
  shk_lines_t lines = {
      .block = {.name = own ? path : "standard input"},
      .descriptor = own ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : STDIN_FILENO};
  if (lines.descriptor < 0) {
    return fail_to_read(path, error);
  }
  const shk_status_t status = read_lines(archive, &lines, error);
  if (own) {
    (void)close(lines.descriptor);
  }
  shk_lines_free(&lines);
  return status;
}

/* A file that is named twice is read once, or each of its readings would pass for repeated. */
static shk_status_t read_inputs(shk_archive_t *archive, const input_t *inputs, size_t count,
                                shk_error_t *error) {
  for (size_t i = 0; i < count; i++) {
    bool fresh = true;
    for (size_t k = 0; k < i && fresh; k++) {
      fresh = inputs[k].about.st_dev != inputs[i].about.st_dev ||
              inputs[k].about.st_ino != inputs[i].about.st_ino;
    }
    SHK_TRY(fresh ? read_file(archive, inputs[i].path, shk_archive_read, error) : SHK_OK);
    if (fresh && inputs[i].pairs[0] != '\0' && archive->copy != NULL) {
      SHK_TRY(read_file(archive, inputs[i].pairs, shk_archive_copy_pairs, error));
    }
  }
  return SHK_OK;
}

static shk_standards_t standards_of(const shk_settings_t *settings) {
  shk_standards_t standards = {.topology = settings->topology,
                               .nodes = settings->expect.nodes,
                               .bytes_per_second = settings->expect.bytes_per_second,
                               .latency_ns = (double)settings->expect.latency_ns,
                               .oversubscription = settings->expect.oversubscription};
  for (size_t i = 0; i < settings->resolved_count; i++) {
    if (settings->resolved[i].offset == offsetof(shk_settings_t, expect)) {
      standards.expect_text = settings->resolved[i].value;
    }
  }
  return standards;
}

/* Runs that were saved without "node_figures" have them only in their pairs. */
static shk_status_t compare(shk_run_t *run, const input_t *inputs, shk_error_t *error) {
  const bool has_figures = json_object_get(run->result.sections, "node_figures") != NULL;
  for (size_t i = 0; i < run->settings->operand_count; i++) {
    const bool needs_pairs =
        inputs[i].pairs[0] != '\0' && (!has_figures || run->settings->operand_count > 1);
    SHK_TRY(needs_pairs ? shk_baseline_add_pairs(inputs[i].pairs, &run->result, error) : SHK_OK);
  }
  shk_comparison_finish(run->comparison, &run->result);
  return SHK_OK;
}

static shk_status_t judge(shk_run_t *run, shk_archive_t *archive, input_t *inputs,
                          shk_error_t *error) {
  const shk_standards_t standards = standards_of(run->settings);
  SHK_TRY(find_inputs(run->settings, inputs, error));
  SHK_TRY(run->comparison == NULL ? SHK_OK
                                  : shk_baseline_load(run->settings, run->comparison, error));
  SHK_TRY(shk_output_open(run, false, error));
  archive->copy = run->pairs.stream;
  SHK_TRY(read_inputs(archive, inputs, run->settings->operand_count, error));
  SHK_TRY(shk_archive_judge(archive, &standards, &run->result, error));
  shk_node_figures_add(&run->result, &archive->measurements, NULL);
  return run->comparison == NULL ? SHK_OK : compare(run, inputs, error);
}

shk_exit_t shk_command_report(const shk_settings_t *settings, const char *const *arguments) {
  (void)arguments;
  shk_comparison_t comparison = {0};
  shk_run_t run = {.settings = settings,
                   .comparison = settings->baseline == NULL ? NULL : &comparison};
  shk_archive_t archive = {0};
  shk_error_t error = {"out of memory"};
  input_t *inputs = calloc(settings->operand_count + 1, sizeof *inputs);
  const shk_status_t status =
      inputs == NULL ? SHK_ERR_NO_MEMORY : judge(&run, &archive, inputs, &error);
  free(inputs);
  shk_archive_free(&archive);
  shk_comparison_free(&comparison);
  shk_exit_t exit_status = shk_exit_for(status);
  if (status == SHK_OK) {
    exit_status = shk_output_finish(&run);
  } else {
    shk_console_error("%s", error.text);
    shk_output_abandon(&run);
  }
  shk_result_free(&run.result);
  return exit_status;
}
