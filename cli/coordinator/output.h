/* Where a result goes: into its folder, and to standard output in the form that was asked for. */
#ifndef CLI_COORDINATOR_OUTPUT_H
#define CLI_COORDINATOR_OUTPUT_H

#include "cli/coordinator/run.h"
#include "cli/exit_status.h"

SHK_BEGIN_DECLS

/* Makes the folder, if there is to be one, and proves that it can be written. `dated_by_default`
 * says what happens without --out. */
shk_status_t shk_output_open(shk_run_t *run, bool dated_by_default, shk_error_t *error);

/* For a dry run: warns if that would fail, and makes nothing. */
void shk_output_check_folder(const shk_settings_t *settings, bool dated_by_default);

/* Writes result.json, and the page without its heat maps, into a folder that is there. */
shk_status_t shk_output_write(const shk_result_t *result, const char *folder, shk_error_t *error);

/* Saves the result as it stands. A failure is reported once, and the run goes on. */
void shk_output_save(shk_run_t *run);

/* Reports, in the same way, that some other file of the results could not be written. */
void shk_output_fail(shk_run_t *run, const shk_error_t *error);

/* Completes the files, prints the result, and returns the exit status. */
shk_exit_t shk_output_finish(shk_run_t *run);

/* For a run that never began: removes what shk_output_open() made. */
void shk_output_abandon(shk_run_t *run);

SHK_END_DECLS

#endif
