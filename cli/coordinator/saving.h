/* Saves a run in its folder as it goes, so that little is lost if it is killed. Without a folder,
 * these do nothing. A failure to save is reported once, and the run goes on. */
#ifndef CLI_COORDINATOR_SAVING_H
#define CLI_COORDINATOR_SAVING_H

#include "cli/coordinator/run.h"
#include "core/report/run_files.h"

SHK_BEGIN_DECLS

/* Takes the folder, which must exist, and proves that it can be written. */
shk_status_t shk_saving_open(shk_run_t *run, const char *folder, shk_error_t *error);

/* Where the run's files are now, or NULL. Ask before each write, since another run may move them.
 */
const char *shk_saving_folder(shk_run_t *run);

/* Saves the result as that of a run which ended during the named check. */
void shk_saving_checkpoint(shk_run_t *run, const char *check);

/* Call between measurements, as often as is convenient. The rows of the CSV files are written each
 * time, and the result seldom enough to take a small share of the run. */
void shk_saving_keep_up(shk_run_t *run);

/* The stream for that file's rows, or NULL. The file is made on first use. */
FILE *shk_saving_csv(shk_run_t *run, shk_run_csv_t csv);

/* Frees a name in the folder for a new file. False if that failed, or there is no folder. */
bool shk_saving_make_way(shk_run_t *run, const char *name);

/* Saves a result of its own, such as one test's, in a folder within the run's. */
void shk_saving_add_result(shk_run_t *run, const shk_result_t *result, const char *folder);

void shk_saving_fail(shk_run_t *run, const shk_error_t *error);

/* A run that had to save below another moves up now, or never. Call it before showing any path. */
void shk_saving_settle(shk_run_t *run);

/* These end a run: the first completes the CSV files and result.json, and the second saves the page
 * and lets go of the folder. */
void shk_saving_complete(shk_run_t *run);
void shk_saving_close(shk_run_t *run, const shk_text_t *page);

/* For a run that never began: leaves the folder as it was. */
void shk_saving_abandon(shk_run_t *run);

SHK_END_DECLS

#endif
