/* Measurements of pairs, a line at a time: a CSV, or ringpingpong's table. */
#ifndef CORE_IMPORT_PAIRS_READER_H
#define CORE_IMPORT_PAIRS_READER_H

#include "core/config/csv.h"
#include "core/report/pair_table.h"
#include "core/report/pairs_csv.h"

SHK_BEGIN_DECLS

/* The row's status is "ok", "corrupt" or "failed", and its figures may all be 0. `auto_sized` means
 * that the message size was chosen to suit the link, so the bandwidth is comparable with those of
 * other sizes. */
typedef shk_status_t shk_pair_visit_fn(void *context, const shk_pair_row_t *row, bool auto_sized,
                                       shk_error_t *error);

typedef struct {
  uint64_t bytes;
  bool open;        /* the last line belonged to it */
  shk_text_t held;  /* rows whose rail, which shakedown prints below them, is not yet known */
  size_t row_count; /* since the title */
} shk_table_reader_t;

/* Start from {.visit = ..., .context = ...}. */
typedef struct {
  shk_pair_visit_fn *visit;
  void *context;
  enum { SHK_PAIRS_UNKNOWN, SHK_PAIRS_CSV, SHK_PAIRS_TABLE } format;
  shk_csv_t csv;
  bool in_bits; /* the CSV's bandwidth is headed "Gbps" */
  shk_table_reader_t table;
} shk_pairs_reader_t;

/* Lines before the first that shows the format are a title. The caller says where an error is. */
shk_status_t shk_pairs_read_line(shk_pairs_reader_t *reader, char *line, shk_error_t *error);

/* After the last line. Refuses a file in which no line showed a format. */
shk_status_t shk_pairs_finish(shk_pairs_reader_t *reader, shk_error_t *error);
void shk_pairs_reader_free(shk_pairs_reader_t *reader);

/* All those steps for a file that holds nothing else. An error names the file and the line. */
shk_status_t shk_pairs_read_file(const char *path, shk_pair_visit_fn *visit, void *context,
                                 shk_error_t *error);

/* For pairs_reader.c: the parser of ringpingpong's table. */
shk_status_t shk_pairs_read_table_line(shk_pairs_reader_t *reader, char *line, shk_error_t *error);
shk_status_t shk_pairs_release_table(shk_pairs_reader_t *reader, const char *rail,
                                     shk_error_t *error);

SHK_END_DECLS

#endif
