/* The files of a result folder, and finding and reading those that a user names. */
#ifndef CLI_COORDINATOR_SAVED_FILES_H
#define CLI_COORDINATOR_SAVED_FILES_H

#include <limits.h>
#include <sys/stat.h>

#include "core/import/import.h"

SHK_BEGIN_DECLS

#define SHK_RESULT_FILE "result.json"
#define SHK_PAIRS_FILE "pairs.csv"
#define SHK_PAGE_FILE "report.html"

typedef struct {
  char path[PATH_MAX];  /* "" for standard input */
  char pairs[PATH_MAX]; /* the pairs.csv of the same run, or "" */
  struct stat about;    /* of the first */
} shk_saved_t;

/* A file or a pipe is itself. A folder is its result.json, or failing that its pairs.csv. */
shk_status_t shk_saved_find(const char *path, shk_saved_t *saved, shk_error_t *error);
shk_status_t shk_saved_find_stdin(shk_saved_t *saved, shk_error_t *error);

/* For a result.json that was named without its folder: looks beside it for its pairs. */
void shk_saved_find_pairs(shk_saved_t *saved);

/* Whether a run with that --out, which may be NULL, would replace the file; if so, as `path`. */
bool shk_saved_is_in_the_way(const struct stat *file, const char *out, char path[PATH_MAX]);

/* `saved` must last as long as the importer. */
shk_status_t shk_saved_read(const shk_saved_t *saved, shk_import_t *importer, shk_error_t *error);

SHK_END_DECLS

#endif
