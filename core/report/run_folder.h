/* The folder of --out, which one run holds at a time. Nothing in it is ever replaced: what is in a
 * run's way goes to a new folder in SHK_EARLIER_FOLDER. A run that finds it held saves in such a
 * folder itself, and may move up later. */
#ifndef CORE_REPORT_RUN_FOLDER_H
#define CORE_REPORT_RUN_FOLDER_H

#include "core/report/run_files.h"

SHK_BEGIN_DECLS

typedef struct {
  char top[PATH_MAX];     /* as the user named it */
  char path[PATH_MAX];    /* where this run's files are: `top`, or a folder below it */
  char earlier[PATH_MAX]; /* where what was in the way has gone, or "" */
  int mark;               /* the open and locked SHK_UNFINISHED_FILE of `path` */
  bool earlier_is_unfinished;
  bool has_no_locks; /* the file system */
} shk_run_folder_t;

/* `top` must exist. `starts_below` leaves its files in place until the run moves up, so that they
 * can still be read. A failure leaves the folder as it was. */
shk_status_t shk_run_folder_open(const char *top, bool starts_below, shk_run_folder_t *folder,
                                 shk_error_t *error);

bool shk_run_folder_is_below(const shk_run_folder_t *folder);

/* Without locks, another run may take this one for dead and move its files below. This updates
 * `path` if so, and otherwise holds the folder for long enough to write. Call it before writing. */
void shk_run_folder_follow(shk_run_folder_t *folder);

/* Brings the run's files to the top, unless another run holds that. They may be open. */
shk_status_t shk_run_folder_move_up(shk_run_folder_t *folder, shk_error_t *error);

/* Frees a name for a new file, and makes the folders on its way. result.json, report.html and
 * pairs.csv are free from the start. */
shk_status_t shk_run_folder_make_way(shk_run_folder_t *folder, const char *name,
                                     shk_error_t *error);

/* Takes a little room on the disk if there is any, or gives it back. */
void shk_run_folder_reserve(const shk_run_folder_t *folder, bool holds_room);

/* Unless it is whole, the folder stays marked as unfinished. */
void shk_run_folder_close(shk_run_folder_t *folder, bool is_whole);

/* For a run that never began: removes its files, and puts back the earlier ones. */
void shk_run_folder_abandon(shk_run_folder_t *folder);

SHK_END_DECLS

#endif
