/* Tables as scripts and spreadsheets save them, taken a line at a time.
 *
 * Commas, semicolons or tabs separate the cells, which may be quoted. The header's columns come in
 * any order, among others. Blanks round a cell are dropped. */
#ifndef CORE_CONFIG_CSV_H
#define CORE_CONFIG_CSV_H

#include "core/base/status.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

enum {
  SHK_CSV_MOST_COLUMNS = 10,
  SHK_CSV_MOST_CELLS = 256,
  SHK_CSV_HEADING_SIZE = 48,
  SHK_CSV_LONGEST_HEADER = 8192
};

typedef struct {
  /* For each column, the headings that mean it, as " src source ". Only their letters and digits
   * count, in any case, so "switchname" stands for "Switch name". */
  const char *headings[SHK_CSV_MOST_COLUMNS];
  uint32_t required; /* a bit for each column without which a line is not the header */
} shk_csv_schema_t;

/* Start from {.schema = ...}. */
typedef struct {
  const shk_csv_schema_t *schema;
  /* Of the last row, by column; "" where there is none. They last as long as its line. */
  const char *cells[SHK_CSV_MOST_COLUMNS];
  char headings[SHK_CSV_MOST_COLUMNS][SHK_CSV_HEADING_SIZE]; /* as written; "" if absent */
  char separator;
  size_t width;
  uint8_t column_at[SHK_CSV_MOST_CELLS]; /* SHK_CSV_MOST_COLUMNS for a cell of no interest */
  shk_text_t pending;                    /* a row whose quotes go on past its line */
  bool continued;
  bool has_decimal_comma;
  char pointed[8]; /* a number like "12.000" that it has had, or "" */
  /* By their place in the line, whether they are used or not. */
  const char *all_headings[SHK_CSV_MOST_CELLS];
  const char *all_cells[SHK_CSV_MOST_CELLS];
  char header[SHK_CSV_LONGEST_HEADER];
} shk_csv_t;

/* If the line is a header of the schema, takes the order of the columns from it and sets *found. */
shk_status_t shk_csv_read_header(shk_csv_t *csv, const char *line, bool *found, shk_error_t *error);

/* Takes the cell at that place for a column that the schema has no headings for. */
void shk_csv_use(shk_csv_t *csv, size_t at, uint8_t column);
bool shk_csv_is_used(const shk_csv_t *csv, size_t at);

/* Splits a line below the header. *is_row is false for a blank row, a comment, a repeated header,
 * and a row that continues on the next line. */
shk_status_t shk_csv_read_row(shk_csv_t *csv, char *line, bool *is_row, shk_error_t *error);

/* After the last line: refuses a quote that was never closed. */
shk_status_t shk_csv_finish(const shk_csv_t *csv, shk_error_t *error);
void shk_csv_free(shk_csv_t *csv);

/* As shk_csv_parse_number(), for a column of the last row. It also refuses a file that has both
 * "1,5" and "12.000", whose point would mark thousands. */
shk_status_t shk_csv_read_number(shk_csv_t *csv, int column, double *value, shk_error_t *error);

/* A number that is not negative: "12.5", "1e3", "12,5", "1,234.5". "1,234" is refused as ambiguous
 * unless semicolons separate the cells. *value is -1 for "", "-", "NA", "NaN" and the like. */
shk_status_t shk_csv_parse_number(const char *text, char separator, double *value,
                                  shk_error_t *error);

SHK_END_DECLS

#endif
