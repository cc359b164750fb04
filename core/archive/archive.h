/* Saved files of any kind that `report` reads, and the one verdict that they come to. */
#ifndef CORE_ARCHIVE_ARCHIVE_H
#define CORE_ARCHIVE_ARCHIVE_H

#include "core/archive/measurements.h"
#include "core/config/lines.h"

SHK_BEGIN_DECLS

/* Start from {0}, with `copy` set if there is to be one. */
typedef struct {
  FILE *copy; /* gets every row of pairs, as pairs.csv has them */
  shk_roll_t roll;
  shk_measurements_t measurements;
  json_t *results;        /* an array of [name, result], or NULL */
  json_t *remarks;        /* an array of texts, or NULL */
  json_t *files_of_pairs; /* the same, of the names of those whose pairs are to be judged */
  size_t file_count;
} shk_archive_t;

/* Tells the format by the content. An error names the file and the line. */
shk_status_t shk_archive_read(shk_archive_t *archive, shk_lines_t *lines, shk_error_t *error);

/* Only copies the pairs of a run whose result has been read. */
shk_status_t shk_archive_copy_pairs(shk_archive_t *archive, shk_lines_t *lines, shk_error_t *error);

/* The result.json that was read last, as it was saved; or NULL. */
const json_t *shk_archive_last_result(const shk_archive_t *archive);

/* Once, into a result that has no hosts. */
shk_status_t shk_archive_judge(shk_archive_t *archive, const shk_standards_t *standards,
                               shk_result_t *result, shk_error_t *error);
void shk_archive_free(shk_archive_t *archive);

SHK_END_DECLS

#endif
