/* The suite file: a "[name]" line for each test, then its "key = value" lines. */
#ifndef CLI_CHECKS_SUITE_RUNNER_SUITE_FILE_H
#define CLI_CHECKS_SUITE_RUNNER_SUITE_FILE_H

#include "cli/checks/suite/runner/plan.h"
#include "core/config/textfile.h"

SHK_BEGIN_DECLS

enum { SHK_MAX_SUITE_FILE_BYTES = 1 << 20 };

/* Adds at least one test to an empty plan, which must be freed after a failure too. One that names
 * a folder has no command. Keys before the first test hold for all, unless an option says
 * otherwise. The error names the file and the line. */
shk_status_t shk_suite_file_parse(shk_textfile_t *file, const shk_settings_t *settings,
                                  shk_suite_plan_t *plan, shk_error_t *error);

SHK_END_DECLS

#endif
