/* A verdict from saved files, with no cluster at hand. */
#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/coordinator/baseline.h"
#include "cli/coordinator/copied_files.h"
#include "cli/coordinator/output.h"
#include "cli/coordinator/saved_files.h"
#include "cli/coordinator/saved_retests.h"
#include "core/analysis/baseline/saved_comparisons.h"
#include "core/config/quote.h"
#include "core/import/wrong_leaves.h"
#include "core/report/cabling.h"

typedef struct {
  shk_saved_t saved;
  bool is_repeat;
} input_t;

static shk_phrase_t identity_of(const struct stat *file) {
  shk_phrase_t identity;
  shk_format(identity.text, sizeof identity.text, "%ju %ju", (uintmax_t)file->st_dev,
             (uintmax_t)file->st_ino);
  return identity;
}

/* A file that is named twice is read once, or each of its readings would pass for repeated. */
static shk_status_t find_input(const char *operand, shk_nameset_t *files, input_t *input,
                               shk_error_t *error) {
  shk_saved_t *saved = &input->saved;
  SHK_TRY(strcmp(operand, "-") == 0 ? shk_saved_find_stdin(saved, error)
                                    : shk_saved_find(operand, saved, error));
  const shk_phrase_t identity = identity_of(&saved->about);
  uint32_t index = 0;
  input->is_repeat = shk_nameset_find(files, identity.text, &index);
  return shk_nameset_add(files, identity.text, &index, error);
}

static void leave_out_pairs_if_named(const shk_nameset_t *files, shk_saved_t *saved) {
  struct stat about;
  uint32_t index = 0;
  if (stat(saved->pairs, &about) == 0 &&
      shk_nameset_find(files, identity_of(&about).text, &index)) {
    saved->pairs[0] = '\0';
  }
}

static shk_status_t find_inputs(const shk_settings_t *settings, input_t *inputs,
                                shk_error_t *error) {
  if (settings->operand_count == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "report needs a result folder or a file, or '-' for standard input");
  }
  shk_nameset_t files = {0};
  shk_status_t status = SHK_OK;
  for (size_t i = 0; i < settings->operand_count && status == SHK_OK; i++) {
    status = find_input(settings->operands[i], &files, &inputs[i], error);
  }
  for (size_t i = 0; i < settings->operand_count; i++) {
    leave_out_pairs_if_named(&files, &inputs[i].saved);
  }
  shk_nameset_free(&files);
  return status;
}

static shk_expectations_t standards_of(const shk_settings_t *settings) {
  shk_expectations_t expectations = {.topology = settings->topology, .expect = settings->expect};
  for (size_t i = 0; i < settings->resolved_count; i++) {
    if (settings->resolved[i].offset == offsetof(shk_settings_t, expect)) {
      expectations.expect_text = settings->resolved[i].value;
    }
  }
  return expectations;
}

static shk_status_t read_input(shk_run_t *run, const shk_saved_t *saved, shk_import_t *importer,
                               shk_error_t *error) {
  const size_t first = importer->results.count;
  SHK_TRY(shk_saved_read(saved, importer, error));
  shk_copy_saved_files(run, saved->folder, &importer->results, first);
  return SHK_OK;
}

static shk_status_t judge(shk_run_t *run, shk_import_t *importer, input_t *inputs,
                          shk_error_t *error) {
  const shk_expectations_t expectations = standards_of(run->settings);
  SHK_TRY(find_inputs(run->settings, inputs, error));
  SHK_TRY(run->comparison == NULL ? SHK_OK
                                  : shk_baseline_load(run->settings, run->comparison, error));
  SHK_TRY(shk_output_open(run, false, error));
  const bool keeps_pairs = run->pair_sink.csv != NULL || run->pair_sink.spool != NULL;
  importer->sink = keeps_pairs ? &run->pair_sink : NULL;
  importer->needs_node_figures = run->comparison != NULL;
  for (size_t i = 0; i < run->settings->operand_count; i++) {
    SHK_TRY(inputs[i].is_repeat ? SHK_OK : read_input(run, &inputs[i].saved, importer, error));
  }
  SHK_TRY(shk_import_judge(importer, &expectations, &run->result, error));
  shk_saved_retests_check(&run->result);
  shk_measurements_judge_leaves(&importer->measurements, expectations.topology, &run->result);
  shk_result_apply_cabling(&run->result, expectations.topology);
  if (run->comparison != NULL) {
    shk_comparison_finish(run->comparison, &run->result);
  }
  shk_merge_note_repairs(&run->result);
  return SHK_OK;
}

shk_exit_t shk_command_report(const shk_settings_t *settings, const char *const *arguments) {
  (void)arguments;
  shk_comparison_t comparison = {0};
  shk_run_t run = {.settings = settings,
                   .comparison = settings->baseline == NULL ? NULL : &comparison};
  shk_import_t importer = {0};
  shk_error_t error = {""};
  input_t *inputs = shk_allocate(settings->operand_count, sizeof *inputs);
  const shk_status_t status = judge(&run, &importer, inputs, &error);
  free(inputs);
  shk_import_free(&importer);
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
