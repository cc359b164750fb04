/* Measurements of pairs, a line at a time: a CSV, or ringpingpong's table. */
#ifndef CORE_IMPORT_PAIRS_READER_H
#define CORE_IMPORT_PAIRS_READER_H

#include "core/config/csv.h"
#include "core/import/heading.h"
#include "core/report/pair_table.h"
#include "core/report/pairs_csv.h"

SHK_BEGIN_DECLS

/* The row's status is "ok", "corrupt" or "failed", and its figures may all be 0. `auto_sized` means
 * that the message size was chosen to suit the link, so the bandwidth is comparable with those of
 * other sizes. */
typedef shk_status_t shk_pair_visit_fn(void *context, const shk_pair_row_t *row, bool auto_sized,
                                       shk_error_t *error);

typedef struct {
  shk_heading_t heading; /* of the figures; all zeros until a title or a header says */
  bool has_title;
  uint64_t bytes;
  bool open;       /* the last line belonged to it */
  shk_text_t held; /* rows whose unit, or whose rail (printed below them), is not yet known */
  size_t held_rows;
  size_t row_count; /* since the title */
} shk_table_reader_t;

typedef struct {
  shk_csv_t csv;
  double units[SHK_CSV_MOST_COLUMNS];
  /* The places of the columns that are not used, and whose cells may yet show figures. */
  uint8_t watched[SHK_CSV_MOST_CELLS];
  size_t watched_count;
  shk_text_t above; /* lines above the header that may be rows */
  bool above_is_cut;
} shk_pairs_csv_reader_t;

/* Start from {.visit = ..., .context = ...}. */
typedef struct {
  shk_pair_visit_fn *visit;
  void *context;
  enum { SHK_PAIRS_UNKNOWN, SHK_PAIRS_CSV, SHK_PAIRS_TABLE } format;
  shk_pairs_csv_reader_t columns;
  shk_table_reader_t table;

  /* For the user, each after the file's name; or "". */
  char unplaced[SHK_ERROR_SIZE]; /* figures that are not judged, so that the file is no pass */
  char unused[SHK_ERROR_SIZE];   /* the headings of the other columns that are left out */
  char assumed[SHK_ERROR_SIZE];  /* how a unit was understood */
  bool may_be_bits;              /* its bandwidths may be 8 times too high */
} shk_pairs_reader_t;

/* Lines before the first that shows the format are a title. The caller says where an error is. */
shk_status_t shk_pairs_read_line(shk_pairs_reader_t *reader, char *line, shk_error_t *error);

/* After the last line. Refuses a file in which no line showed a format. */
shk_status_t shk_pairs_finish(shk_pairs_reader_t *reader, shk_error_t *error);
void shk_pairs_reader_free(shk_pairs_reader_t *reader);

/* All those steps for a run's own pairs.csv, in which a last line with no end was cut off and is
 * passed over. An error names the file and the line. */
shk_status_t shk_pairs_read_file(const char *path, shk_pair_visit_fn *visit, void *context,
                                 shk_error_t *error);

/* For pairs_reader.c: the parsers of the two formats. The first sets the format at a header. */
shk_status_t shk_pairs_find_csv_header(shk_pairs_reader_t *reader, const char *line,
                                       shk_error_t *error);
shk_status_t shk_pairs_read_csv_row(shk_pairs_reader_t *reader, char *line, shk_error_t *error);
shk_status_t shk_pairs_read_table_line(shk_pairs_reader_t *reader, char *line, shk_error_t *error);
shk_status_t shk_pairs_release_table(shk_pairs_reader_t *reader, const char *rail,
                                     shk_error_t *error);

/* For those parsers: says how the unit of a heading that is used was understood. */
void shk_pairs_note_unit(shk_pairs_reader_t *reader, const char *text,
                         const shk_heading_t *heading);

SHK_END_DECLS

#endif
