/* Reads saved files of any format that `report` takes, and merges them into one result. */
#ifndef CORE_IMPORT_IMPORT_H
#define CORE_IMPORT_IMPORT_H

#include "core/config/lines.h"
#include "core/import/measurements.h"

SHK_BEGIN_DECLS

/* Start from {0}. Set `copy` to have the pairs copied. */
typedef struct {
  FILE *copy; /* gets every row of pairs, as pairs.csv has them */
  shk_host_table_t host_table;
  shk_measurements_t measurements;
  json_t *results;    /* an array of [name, result], or NULL */
  json_t *notes;      /* an array of strings, or NULL */
  json_t *pair_files; /* an array of the names of the files with pairs to judge, or NULL */
  size_t file_count;
} shk_import_t;

/* Detects the format from the content. An error names the file and the line. */
shk_status_t shk_import_read(shk_import_t *importer, shk_lines_t *lines, shk_error_t *error);

/* Only copies the pairs of a run whose result has been read. */
shk_status_t shk_import_copy_pairs(shk_import_t *importer, shk_lines_t *lines, shk_error_t *error);

/* The result.json that was read last, as it was saved; or NULL. */
const json_t *shk_import_last_result(const shk_import_t *importer);

/* Call once, after the last file. `result` must have no hosts yet. */
shk_status_t shk_import_judge(shk_import_t *importer, const shk_expectations_t *expectations,
                              shk_result_t *result, shk_error_t *error);
void shk_import_free(shk_import_t *importer);

SHK_END_DECLS

#endif
