/* Finding and reading the saved runs and files that a user names. */
#ifndef CLI_COORDINATOR_SAVED_FILES_H
#define CLI_COORDINATOR_SAVED_FILES_H

#include <limits.h>
#include <sys/stat.h>

#include "core/import/import.h"
#include "core/report/run_files.h"

SHK_BEGIN_DECLS

typedef struct {
  char path[PATH_MAX];   /* "" for standard input */
  char pairs[PATH_MAX];  /* the pairs.csv of the same run, or "" */
  char folder[PATH_MAX]; /* of the run, or "" for a file on its own */
  bool is_unfinished;    /* the run; if it has no result.json, `path` is its folder */
  struct stat about;     /* of the first */
} shk_saved_t;

/* A file or a pipe is itself. A folder is the run in it, and so is a result.json. A folder with
 * only another tool's pairs.csv is that file. */
shk_status_t shk_saved_find(const char *path, shk_saved_t *saved, shk_error_t *error);
shk_status_t shk_saved_find_stdin(shk_saved_t *saved, shk_error_t *error);

/* Whether a run with that --out, which may be NULL, would move the file; if so, as `path`. */
bool shk_saved_is_in_the_way(const struct stat *file, const char *out, char path[PATH_MAX]);

/* Reads a file on its own; "" is standard input. */
shk_status_t shk_saved_read_file(const char *path, shk_import_t *importer, shk_error_t *error);

/* `saved` must last as long as the importer. */
shk_status_t shk_saved_read(const shk_saved_t *saved, shk_import_t *importer, shk_error_t *error);

SHK_END_DECLS

#endif
