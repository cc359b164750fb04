/* Result files. Each is written under a temporary name and then renamed, so a crash or a full disk
 * never replaces a good file with half of one. */
#ifndef CORE_REPORT_OUTFILE_H
#define CORE_REPORT_OUTFILE_H

#include <stdio.h>
#include <time.h>

#include "core/base/status.h"

SHK_BEGIN_DECLS

/* Makes the folder and its parents, if they are missing. */
shk_status_t shk_folder_make(const char *path, shk_error_t *error);

/* The same for the folder that a file is to be in. */
shk_status_t shk_folder_make_for(const char *file, shk_error_t *error);

/* Whether that folder could be made and written in, as far as can be told without making anything.
 */
shk_status_t shk_folder_check_writable(const char *path, shk_error_t *error);

/* Makes a new folder such as "shakedown-20270114-0312", here if `parent` is NULL, and gives its
 * path. */
shk_status_t shk_folder_make_dated(const char *parent, time_t when, char *name, size_t size,
                                   shk_error_t *error);

shk_status_t shk_outfile_write(const char *folder, const char *name, const char *text,
                               shk_error_t *error);

/* Opens a file that the user named, to add to it. A pipe that nothing reads is an error, where
 * fopen() would wait for ever. Returns NULL with errno set. */
FILE *shk_open_to_append(const char *path);

SHK_END_DECLS

#endif
