/* A summary is the result that `report` saves in a folder that holds its inputs. It stands for the
 * folder only until the files there change, which SHK_INPUTS_FILE tells. */
#ifndef CLI_COMMANDS_REPORT_SUMMARY_H
#define CLI_COMMANDS_REPORT_SUMMARY_H

#include "core/report/run_files.h"

SHK_BEGIN_DECLS

/* Stops a walk that was started in the wrong folder. */
enum { SHK_MOST_FOLDER_ENTRIES = 1 << 17 };

typedef struct {
  uint64_t digest; /* of the folder's other files, or 0 if there are none */
  bool holds_run;  /* it includes the run that was there before, which no other file has */
} shk_summary_t;

/* Whether a folder's file or folder of that name is never an input. */
bool shk_summary_ignores(const char *name);

/* Covers the name, size and time of each file below the folder but those of its saved result. */
uint64_t shk_summary_digest(const char *folder);

/* False if the folder has no summary. */
bool shk_summary_read(const char *folder, shk_summary_t *summary);
shk_status_t shk_summary_write(const char *folder, const shk_summary_t *summary,
                               shk_error_t *error);

SHK_END_DECLS

#endif
