/* The files and runs that the operands of `report` stand for. */
#ifndef CLI_COMMANDS_REPORT_INPUTS_H
#define CLI_COMMANDS_REPORT_INPUTS_H

#include "cli/commands/report_summary.h"
#include "cli/coordinator/run.h"
#include "cli/coordinator/saved_files.h"

SHK_BEGIN_DECLS

/* A run; or a file on its own, of which there may be too many to give each a shk_saved_t. */
typedef struct {
  shk_saved_t *run;
  const char *file;
} shk_report_input_t;

/* Start from {0}. */
typedef struct {
  shk_pool_t pool;
  SHK_LIST(shk_report_input_t) found;
  shk_nameset_t identities;
  size_t mentions;      /* of those, counting repeats */
  shk_texts_t failures; /* why each of the others cannot be read */
  shk_texts_t notes;
  shk_nameset_t outdated; /* the identities of the files of summaries that no longer hold */
  bool saves_summary;
  shk_summary_t summary;
} shk_report_inputs_t;

/* A folder that is no run stands for all the files and runs below it. Call it before anything is
 * written to --out. Fails if nothing is found. */
shk_status_t shk_report_inputs_find(const shk_settings_t *settings, shk_report_inputs_t *inputs,
                                    shk_error_t *error);

/* An input that cannot be read leaves the result incomplete. Fails if none can. The inputs must
 * last as long as the importer. */
shk_status_t shk_report_inputs_read(shk_report_inputs_t *inputs, shk_run_t *run,
                                    shk_import_t *importer, shk_error_t *error);
void shk_report_inputs_free(shk_report_inputs_t *inputs);

SHK_END_DECLS

#endif
