#include "cli/coordinator/output.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/coordinator/page_and_maps.h"
#include "cli/coordinator/print_hosts.h"
#include "cli/coordinator/saved_files.h"
#include "core/report/formats.h"
#include "core/report/html/html.h"
#include "core/report/nccl_log.h"
#include "core/report/pairs_csv.h"

static shk_status_t open_folder(shk_run_t *run, const char *out, shk_error_t *error) {
  char dated[PATH_MAX];
  SHK_TRY(out == NULL ? shk_folder_make_dated(time(NULL), dated, sizeof dated, error)
                      : shk_folder_make(out, error));
  char *folder = shk_pool_alloc(&run->result.pool, PATH_MAX, 1);
  if (folder == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  shk_format(folder, PATH_MAX, "%s", out == NULL ? dated : out);
  run->result.folder = folder;
  SHK_TRY(shk_outfile_open(run->result.folder, SHK_PAIRS_FILE, &run->pairs, error));
  run->pair_sink.csv = run->pairs.stream;
  shk_pairs_csv_header(run->pairs.stream);
  run->empty_pairs_bytes = ftell(run->pairs.stream);
  /* Also leaves nothing buffered for a forked rank to write again. */
  return fflush(run->pairs.stream) == 0 ? SHK_OK
                                        : SHK_FAIL_ERRNO(error, "cannot write %s", run->pairs.path);
}

static bool saves(const char *out, bool dated_by_default) {
  return out == NULL ? dated_by_default : strcmp(out, "none") != 0;
}

static void blame_option(const char *out, shk_error_t *error) {
  shk_error_prefix(error, "%s", out == NULL ? "give --out a folder, or none" : "--out");
}

void shk_output_check_folder(const shk_settings_t *settings, bool dated_by_default) {
  const char *out = settings->out;
  shk_error_t error;
  if (saves(out, dated_by_default) &&
      shk_folder_check_writable(out == NULL ? "." : out, &error) != SHK_OK) {
    blame_option(out, &error);
    shk_console_error("a real run would not start: %s", error.text);
  }
}

shk_status_t shk_output_open(shk_run_t *run, bool dated_by_default, shk_error_t *error) {
  const char *out = run->settings->out;
  if (saves(out, dated_by_default) && open_folder(run, out, error) != SHK_OK) {
    blame_option(out, error);
    return SHK_ERR_INVALID;
  }
  shk_heat_maps_prepare(run);
  return SHK_OK;
}

void shk_output_fail(shk_run_t *run, const shk_error_t *error) {
  if (!run->save_failed) {
    shk_console_error("%s", error->text);
  }
  run->save_failed = true;
}

static shk_status_t write_file(const shk_result_t *result, shk_format_fn *format,
                               const char *folder, const char *name, shk_error_t *error) {
  shk_text_t text = {0};
  format(result, &text);
  const shk_status_t status = text.failed
                                  ? SHK_FAIL_NO_MEMORY(error)
                                  : shk_outfile_write(folder, name, shk_text_get(&text), error);
  shk_text_free(&text);
  return status;
}

shk_status_t shk_output_write(const shk_result_t *result, const char *folder, shk_error_t *error) {
  const shk_status_t first = write_file(result, shk_report_json, folder, SHK_RESULT_FILE, error);
  const shk_status_t second =
      write_file(result, shk_report_html, folder, SHK_PAGE_FILE, first == SHK_OK ? error : NULL);
  return first == SHK_OK ? second : first;
}

void shk_output_save(shk_run_t *run) {
  shk_error_t error;
  if (run->result.folder != NULL &&
      shk_output_write(&run->result, run->result.folder, &error) != SHK_OK) {
    shk_output_fail(run, &error);
  }
}

static shk_exit_t print(const shk_settings_t *settings, const shk_result_t *result,
                        const char *drawing) {
  static const shk_host_state_t states[] = {[SHK_PRINT_HEALTHY] = SHK_HOST_HEALTHY,
                                            [SHK_PRINT_FAULTY] = SHK_HOST_FAULTY,
                                            [SHK_PRINT_AFFECTED] = SHK_HOST_AFFECTED,
                                            [SHK_PRINT_UNTESTED] = SHK_HOST_UNTESTED};
  shk_text_t text = {0};
  if (settings->print != SHK_PRINT_NONE) {
    shk_print_hosts(settings, result, states[settings->print], &text);
    shk_text_add(&text, "%s", text.length == 0 ? "" : "\n");
  } else if (settings->format == SHK_FORMAT_TEXT && settings->coll.style == SHK_STYLE_NCCL_TESTS) {
    shk_report_commented(result, &text);
  } else {
    shk_report(settings->format, result, &text);
  }
  const bool printed = shk_console_print_with(&text, drawing);
  const shk_verdict_t verdict = shk_result_verdict(result);
  if (verdict == SHK_VERDICT_FAIL) {
    return SHK_EXIT_FAULT;
  }
  return verdict == SHK_VERDICT_PASS && printed ? SHK_EXIT_PASS : SHK_EXIT_INCOMPLETE;
}

/* A run that measured no pair must not overwrite an earlier run's pairs. They are renamed, so that
 * nobody takes them for this run's. */
static void keep_earlier_pairs(shk_run_t *run) {
  struct stat earlier;
  if (run->pairs.stream == NULL || ftell(run->pairs.stream) != run->empty_pairs_bytes ||
      stat(run->pairs.path, &earlier) != 0 || !S_ISREG(earlier.st_mode) ||
      earlier.st_size <= run->empty_pairs_bytes) {
    return;
  }
  char kept[PATH_MAX];
  shk_format(kept, sizeof kept, "%s/pairs.earlier.csv", run->result.folder);
  if (rename(run->pairs.path, kept) == 0) {
    shk_console_error("this run measured no pair; the earlier run's are kept as %s", kept);
  } else {
    shk_error_t error;
    shk_error_set_errno(&error, "cannot keep the earlier pairs as %s", kept);
    shk_output_fail(run, &error);
    shk_outfile_discard(&run->pairs);
  }
}

shk_exit_t shk_output_finish(shk_run_t *run) {
  shk_error_t error;
  keep_earlier_pairs(run);
  if (run->pairs.stream != NULL && shk_outfile_commit(&run->pairs, &error) != SHK_OK) {
    shk_output_fail(run, &error);
  }
  shk_heat_maps_record_switches(run);
  if (run->result.folder != NULL && write_file(&run->result, shk_report_json, run->result.folder,
                                               SHK_RESULT_FILE, &error) != SHK_OK) {
    shk_output_fail(run, &error);
  }
  shk_text_t drawing = {0};
  if (shk_heat_maps_draw(run, &drawing, &error) != SHK_OK) {
    shk_output_fail(run, &error);
  }
  shk_pair_sink_free(&run->pair_sink);
  if (run->save_failed) {
    shk_result_note(&run->result, "the results could not all be saved");
  }
  run->result.shows_files = isatty(STDOUT_FILENO) == 1; /* scripts read what goes to a pipe */
  const shk_exit_t status = print(run->settings, &run->result, shk_text_get(&drawing));
  shk_text_free(&drawing);
  shk_heat_maps_point_to_page(run);
  return status == SHK_EXIT_PASS && run->save_failed ? SHK_EXIT_INCOMPLETE : status;
}

void shk_output_abandon(shk_run_t *run) {
  shk_pair_sink_free(&run->pair_sink);
  shk_outfile_discard(&run->pairs);
  if (run->result.folder != NULL && run->settings->out == NULL) {
    (void)rmdir(run->result.folder);
  }
}
