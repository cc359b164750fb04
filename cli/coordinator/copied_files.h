/* `report --out` keeps what a saved run has besides its result and its pairs. */
#ifndef CLI_COORDINATOR_COPIED_FILES_H
#define CLI_COORDINATOR_COPIED_FILES_H

#include "cli/coordinator/run.h"
#include "core/import/merge.h"

SHK_BEGIN_DECLS

/* Adds the rows of that folder's other CSV files to the run's, and copies its tests' folders. One
 * whose name is taken gets ".2" or the like, and so do the paths of its logs in `results` from
 * `first` on. A failure is reported as one to save. */
void shk_copy_saved_files(shk_run_t *run, const char *folder, const shk_saved_results_t *results,
                          size_t first);

SHK_END_DECLS

#endif
