/* A CSV of pairs. The headings say which columns have the figures, and in which units. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/config/units.h"
#include "core/import/host_table.h"
#include "core/import/pairs_reader.h"

#define LARGEST_SIZE 1e18
#define SECONDS_SINCE_1970 1e9 /* a number above this is a date */
#define HOW_TO_HEAD "head it as in latency_us or Bandwidth (MB/s)"

enum { SOURCE, DESTINATION, RAIL, STATUS, BYTES, LATENCY, MINIMUM, P99, BANDWIDTH, NO_COLUMN };
enum { MOST_BYTES_ABOVE = 64 << 20 };

/* The looser names count only in a header that lacks the usual ones, and has figures. */
static const shk_csv_schema_t schemas[] = {
    {.headings = {[SOURCE] = " src source ",
                  [DESTINATION] = " dst dest destination ",
                  [RAIL] = " rail ",
                  [STATUS] = " status "},
     .required = (1U << SOURCE) | (1U << DESTINATION)},
    {.headings =
         {[SOURCE] =
              " srchost srcnode sourcehost sourcenode from sender client host1 hosta node1 nodea ",
          [DESTINATION] = " dsthost dstnode desthost destnode destinationhost destinationnode to "
                          "receiver server host2 hostb node2 nodeb ",
          [RAIL] = " rail ",
          [STATUS] = " status "},
     .required = (1U << SOURCE) | (1U << DESTINATION)},
};

static void leave_unplaced(shk_pairs_reader_t *reader, const char *heading, const char *why) {
  if (reader->unplaced[0] == '\0') {
    shk_format(reader->unplaced, sizeof reader->unplaced, "the column %s is not judged: %s",
               shk_quote(heading).text, why);
  }
}

static shk_status_t read_status(const char *text, const char **status, shk_error_t *error) {
  static const char *const words[][2] = {
      {"ok", "ok"},
      {"", "ok"},
      {"pass", "ok"},
      {"passed", "ok"},
      {"success", "ok"},
      {"slow", "ok"},
      {"skipped", "ok"},
      {"corrupt", "corrupt"},
      {"corrupted", "corrupt"},
      {"failed", "failed"},
      {"fail", "failed"},
      {"error", "failed"},
      {"timeout", "failed"},
      {"unreachable", "failed"},
  };
  for (size_t i = 0; i < SHK_COUNT_OF(words); i++) {
    if (strcasecmp(text, words[i][0]) == 0) {
      *status = words[i][1];
      return SHK_OK;
    }
  }
  return SHK_FAIL(error, SHK_ERR_INVALID, "the status %s is not ok, corrupt or failed",
                  shk_quote(text).text);
}

/* A size is an integer, so a comma or point before three digits is a thousands separator. */
static shk_status_t read_bytes(shk_pairs_csv_reader_t *columns, shk_pair_row_t *row,
                               shk_error_t *error) {
  shk_csv_t *csv = &columns->csv;
  const char *text = csv->cells[BYTES];
  const size_t lead = strspn(text, "0123456789");
  double bytes = -1;
  if (text[lead] != '\0' && shk_parse_size(text, 0, UINT64_MAX / 2, &row->bytes, NULL) == SHK_OK &&
      strpbrk(text, "kKmMgGbB") != NULL) {
    row->has_bytes = true;
    return SHK_OK;
  }
  const double unit = SHK_MAX(columns->units[BYTES], 1);
  if (unit <= 1 && lead > 0 && lead <= 3 && (text[lead] == ',' || text[lead] == '.') &&
      strlen(text + lead) == 4) {
    SHK_TRY(shk_csv_parse_number(text, ';', &bytes, error));
    bytes *= 1000;
  } else {
    SHK_TRY(shk_csv_read_number(csv, BYTES, &bytes, error));
  }
  row->has_bytes = bytes >= 0;
  row->bytes = row->has_bytes ? (uint64_t)SHK_MIN((bytes * unit) + 0.25, LARGEST_SIZE) : 0;
  return SHK_OK;
}

/* A cell such as "12.5 GB/s" or "3us". */
static bool read_with_own_unit(const char *cell, int column, double *figure) {
  if (column == BANDWIDTH) {
    return shk_parse_rate(cell, figure, NULL) == SHK_OK;
  }
  int64_t time_ns = 0;
  const bool read =
      strpbrk(cell, "sS") != NULL && shk_parse_duration(cell, &time_ns, NULL) == SHK_OK;
  *figure = (double)time_ns;
  return read;
}

/* In nanoseconds or bytes a second; below 0 if there is none. */
static shk_status_t read_figure(shk_pairs_reader_t *reader, int column, double *figure,
                                shk_error_t *error) {
  shk_csv_t *csv = &reader->columns.csv;
  const double unit = reader->columns.units[column];
  if (shk_csv_read_number(csv, column, figure, error) != SHK_OK) {
    return read_with_own_unit(csv->cells[column], column, figure) ? SHK_OK : SHK_ERR_INVALID;
  }
  if (*figure < 0 || unit > 0) {
    *figure = *figure < 0 ? -1 : *figure * unit;
    return SHK_OK;
  }
  *figure = -1;
  if (reader->columns.units[LATENCY] <= 0 && reader->columns.units[BANDWIDTH] <= 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the column %s has no unit; " HOW_TO_HEAD,
                    shk_quote(csv->headings[column]).text);
  }
  leave_unplaced(reader, csv->headings[column], "it has no unit; " HOW_TO_HEAD);
  return SHK_OK;
}

static shk_status_t read_figures(shk_pairs_reader_t *reader, shk_pair_row_t *row,
                                 shk_error_t *error) {
  double *const fields[] = {[LATENCY] = &row->latency_ns,
                            [MINIMUM] = &row->minimum_ns,
                            [P99] = &row->p99_ns,
                            [BANDWIDTH] = &row->bytes_per_second};
  double figure = 0;
  for (int column = LATENCY; column <= BANDWIDTH; column++) {
    figure = -1;
    SHK_TRY(reader->columns.csv.cells[column][0] == '\0'
                ? SHK_OK
                : read_figure(reader, column, &figure, error));
    *fields[column] = SHK_MAX(figure, 0);
  }
  /* Scripts write a bandwidth of 0 for a pair that moved nothing. */
  const bool nothing_moved = figure >= 0 && row->bytes_per_second <= 0 && row->latency_ns <= 0;
  if (nothing_moved && reader->columns.csv.cells[STATUS][0] == '\0' &&
      (!row->has_bytes || row->bytes > 0)) {
    row->status = "failed";
  }
  return SHK_OK;
}

static shk_status_t parse_row(shk_pairs_reader_t *reader, shk_pair_row_t *row, shk_error_t *error) {
  const shk_csv_t *csv = &reader->columns.csv;
  *row = (shk_pair_row_t){.source = csv->cells[SOURCE],
                          .destination = csv->cells[DESTINATION],
                          .rail = csv->cells[RAIL]};
  if (row->source[0] == '\0' || row->destination[0] == '\0') {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the row has no %s; a comment starts with '#'",
                    row->source[0] == '\0' ? "src" : "dst");
  }
  /* pairs.csv guards a cell that looks like a formula with an apostrophe. */
  row->rail += row->rail[0] == '\'' && row->rail[1] != '\0' && strchr("=+-@", row->rail[1]) ? 1 : 0;
  SHK_TRY(read_status(csv->cells[STATUS], &row->status, error));
  SHK_TRY(read_bytes(&reader->columns, row, error));
  return read_figures(reader, row, error);
}

/* Counts and ids are whole numbers, so a fraction is probably a measurement. */
static bool is_a_measurement(const char *cell, char separator) {
  double number = 0;
  if (!isdigit((unsigned char)cell[0])) {
    return false;
  }
  if (strpbrk(cell, "sS") != NULL) {
    return read_with_own_unit(cell, BANDWIDTH, &number) ||
           read_with_own_unit(cell, LATENCY, &number);
  }
  return strpbrk(cell, ".,") != NULL &&
         shk_csv_parse_number(cell, separator, &number, NULL) == SHK_OK &&
         number < SECONDS_SINCE_1970;
}

static bool is_one_of(const char *words, const char *word, size_t length) {
  char key[SHK_ERROR_SIZE];
  shk_format(key, sizeof key, " %.*s ", (int)length, word);
  return strcasestr(words, key) != NULL;
}

static bool has_word(const char *heading, const char *words) {
  for (const char *at = heading; *at != '\0';) {
    const size_t length = strcspn(at, " _-#()");
    if (is_one_of(words, at, length)) {
      return true;
    }
    at += SHK_MAX(length, 1);
  }
  return false;
}

/* A word such as "FAILED" does under any heading; "False" or a count only under some. */
static bool tells_of_a_failure(const char *heading, const char *cell) {
  const char *status = "ok";
  if (isalpha((unsigned char)cell[0]) && read_status(cell, &status, NULL) == SHK_OK) {
    return strcmp(status, "ok") != 0;
  }
  if (is_one_of(" false no 0 ", cell, strlen(cell))) {
    return has_word(heading, " ok pass passed success valid verified correct reachable ");
  }
  return ((cell[0] >= '1' && cell[0] <= '9') || is_one_of(" true yes ", cell, strlen(cell))) &&
         has_word(heading, " error errors failed failures wrong corrupt exit rc returncode ");
}

static void watch_unused_cells(shk_pairs_reader_t *reader, const shk_pair_row_t *row) {
  const shk_pairs_csv_reader_t *columns = &reader->columns;
  for (size_t i = 0; i < columns->watched_count && reader->unplaced[0] == '\0'; i++) {
    const char *heading = columns->csv.all_headings[columns->watched[i]];
    const char *cell = columns->csv.all_cells[columns->watched[i]];
    const bool may_be_the_bandwidth = columns->csv.headings[BANDWIDTH][0] == '\0' &&
                                      isdigit((unsigned char)cell[0]) &&
                                      has_word(heading, " speed rate ");
    if (may_be_the_bandwidth || is_a_measurement(cell, columns->csv.separator)) {
      leave_unplaced(reader, heading,
                     "it has figures of an unknown kind; " HOW_TO_HEAD ", or take it out");
    } else if (strcmp(row->status, "ok") == 0 && tells_of_a_failure(heading, cell)) {
      leave_unplaced(reader, heading,
                     "it tells of a failure; give a column 'status' with ok or failed");
    }
  }
}

static shk_status_t visit_row(shk_pairs_reader_t *reader, const shk_pair_row_t *row,
                              shk_error_t *error) {
  watch_unused_cells(reader, row);
  const bool auto_sized = reader->columns.csv.headings[P99][0] != '\0' && row->latency_ns <= 0;
  return reader->visit(reader->context, row, auto_sized, error);
}

static bool is_a_total(const char *source) {
  static const char *const words[] = {"total", "sum", "average", "mean", "median"};
  for (size_t i = 0; i < SHK_COUNT_OF(words); i++) {
    if (strcasecmp(source, words[i]) == 0) {
      return true;
    }
  }
  return false;
}

/* A row such as ",,us,MB/s" below the header. It may not contradict a heading. */
static bool read_units_row(shk_pairs_reader_t *reader) {
  shk_pairs_csv_reader_t *columns = &reader->columns;
  const char *const *cells = columns->csv.cells;
  if (cells[SOURCE][0] != '\0' || cells[STATUS][0] != '\0') {
    return false;
  }
  for (int column = BYTES; column <= BANDWIDTH; column++) {
    const shk_heading_t heading = shk_heading_read(cells[column]);
    if (cells[column][strspn(cells[column], "-")] == '\0') {
      continue;
    }
    if (heading.unit <= 0 ||
        heading.quantity != shk_heading_read(columns->csv.headings[column]).quantity ||
        (columns->units[column] > 0 && columns->units[column] != heading.unit)) {
      return false;
    }
    columns->units[column] = heading.unit;
    shk_pairs_note_unit(reader, cells[column], &heading);
  }
  return true;
}

shk_status_t shk_pairs_read_csv_row(shk_pairs_reader_t *reader, char *line, shk_error_t *error) {
  bool is_row = false;
  shk_pair_row_t row;
  SHK_TRY(shk_csv_read_row(&reader->columns.csv, line, &is_row, error));
  const char *const *cells = reader->columns.csv.cells;
  if (!is_row ||
      (cells[DESTINATION][0] == '\0' && (is_a_total(cells[SOURCE]) || read_units_row(reader)))) {
    return SHK_OK;
  }
  SHK_TRY(parse_row(reader, &row, error));
  return visit_row(reader, &row, error);
}

/* A title such as "Date,2026-01-02,3" has cells too, but its first two are not of one kind. */
static bool is_a_row_above(shk_pairs_reader_t *reader, char *line, shk_pair_row_t *row) {
  shk_csv_t *csv = &reader->columns.csv;
  bool is_row = false;
  const shk_status_t status = shk_csv_read_row(csv, line, &is_row, NULL);
  csv->continued = false;
  return status == SHK_OK && is_row && parse_row(reader, row, NULL) == SHK_OK &&
         shk_label_check(row->source, NULL) == SHK_OK &&
         shk_label_check(row->destination, NULL) == SHK_OK &&
         (isdigit((unsigned char)row->source[0]) != 0) ==
             (isdigit((unsigned char)row->destination[0]) != 0) &&
         (row->latency_ns > 0 || row->bytes_per_second > 0 || strcmp(row->status, "ok") != 0);
}

/* Where every rank prints its own rows, some come before the header that rank 0 prints. */
static shk_status_t read_rows_above(shk_pairs_reader_t *reader, shk_error_t *error) {
  const shk_text_t *above = &reader->columns.above;
  if (above->failed) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  if (reader->columns.above_is_cut) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "over %d MiB of rows are above the header",
                    MOST_BYTES_ABOVE >> 20U);
  }
  char *rest = NULL;
  for (char *line = above->length == 0 ? NULL : strtok_r(above->data, "\n", &rest); line != NULL;
       line = strtok_r(NULL, "\n", &rest)) {
    shk_pair_row_t row;
    SHK_TRY(is_a_row_above(reader, line, &row) ? visit_row(reader, &row, error) : SHK_OK);
  }
  return SHK_OK;
}

static int column_for(const shk_heading_t *heading) {
  if (heading->quantity == SHK_QUANTITY_LATENCY) {
    const int other = heading->statistic == SHK_STATISTIC_P99 ? P99 : LATENCY;
    return heading->statistic == SHK_STATISTIC_MINIMUM ? MINIMUM : other;
  }
  const int other = heading->quantity == SHK_QUANTITY_SIZE ? BYTES : NO_COLUMN;
  return heading->quantity == SHK_QUANTITY_BANDWIDTH ? BANDWIDTH : other;
}

static bool is_better(const shk_heading_t *one, const shk_heading_t *other) {
  if ((one->unit > 0) != (other->unit > 0)) {
    return one->unit > 0;
  }
  return one->statistic != other->statistic ? one->statistic < other->statistic
                                            : !one->has_other_words && other->has_other_words;
}

/* Of several that could be the column, takes the best. Gives its heading, or all zeros. */
static shk_heading_t choose_column(shk_pairs_reader_t *reader, const shk_heading_t *headings,
                                   int column) {
  shk_csv_t *csv = &reader->columns.csv;
  size_t best = csv->width;
  for (size_t at = 0; at < csv->width; at++) {
    if (column_for(&headings[at]) == column &&
        (best == csv->width || is_better(&headings[at], &headings[best]))) {
      best = at;
    }
  }
  if (best == csv->width) {
    return (shk_heading_t){0};
  }
  shk_csv_use(csv, best, (uint8_t)column);
  shk_pairs_note_unit(reader, csv->all_headings[best], &headings[best]);
  reader->columns.units[column] = headings[best].unit;
  return headings[best];
}

/* Another statistic of a figure that is judged, such as its peak, adds nothing to it. */
static void leave_out(shk_pairs_reader_t *reader, size_t at, const shk_heading_t *heading,
                      const shk_heading_t *chosen) {
  shk_pairs_csv_reader_t *columns = &reader->columns;
  const char *text = columns->csv.all_headings[at];
  const int column = column_for(heading);
  if (heading->quantity == SHK_QUANTITY_OTHER_TIME) {
    leave_unplaced(reader, text,
                   "it has times that are not called a latency; " HOW_TO_HEAD ", or take it out");
  } else if (column != NO_COLUMN && column != BYTES &&
             heading->statistic == chosen[column].statistic) {
    leave_unplaced(
        reader, text,
        "an earlier or plainer one has the same kind of figure; give each in a file of its own");
  } else if (text[0] != '\0') {
    shk_format_append(reader->unused, sizeof reader->unused, "%s%s",
                      reader->unused[0] == '\0' ? "" : ", ", shk_quote(text).text);
  }
  if (heading->quantity == SHK_QUANTITY_UNKNOWN) {
    columns->watched[columns->watched_count++] = (uint8_t)at;
  }
}

static bool has_figures(const shk_csv_t *csv) {
  for (size_t at = 0; at < csv->width; at++) {
    const shk_heading_t heading = shk_heading_read(csv->all_headings[at]);
    if (column_for(&heading) == LATENCY || column_for(&heading) == BANDWIDTH) {
      return true;
    }
  }
  return false;
}

static void read_headings(shk_pairs_reader_t *reader) {
  const shk_csv_t *csv = &reader->columns.csv;
  shk_heading_t headings[SHK_CSV_MOST_CELLS] = {0};
  shk_heading_t chosen[NO_COLUMN] = {0};
  for (size_t at = 0; at < csv->width; at++) {
    headings[at] =
        shk_csv_is_used(csv, at) ? headings[at] : shk_heading_read(csv->all_headings[at]);
  }
  for (int column = BYTES; column < NO_COLUMN; column++) {
    chosen[column] = choose_column(reader, headings, column);
  }
  for (size_t at = 0; at < csv->width; at++) {
    if (!shk_csv_is_used(csv, at)) {
      leave_out(reader, at, &headings[at], chosen);
    }
  }
}

shk_status_t shk_pairs_find_csv_header(shk_pairs_reader_t *reader, const char *line,
                                       shk_error_t *error) {
  shk_pairs_csv_reader_t *columns = &reader->columns;
  const char *separator = strpbrk(line, ",;\t");
  bool found = false;
  for (size_t i = 0; separator != NULL && i < SHK_COUNT_OF(schemas) && !found; i++) {
    columns->csv.schema = &schemas[i];
    const shk_status_t status = shk_csv_read_header(&columns->csv, line, &found, error);
    found = found && (i == 0 || has_figures(&columns->csv));
    SHK_TRY(found ? status : SHK_OK);
  }
  if (found && !has_figures(&columns->csv)) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "the header has no latency_us or bandwidth_GBps, nor either in another unit");
  }
  if (found) {
    reader->format = SHK_PAIRS_CSV;
    read_headings(reader);
    return read_rows_above(reader, error);
  }
  if (separator != NULL && !columns->above_is_cut) {
    shk_text_add(&columns->above, "%s\n", line);
    columns->above_is_cut = columns->above.length > MOST_BYTES_ABOVE;
  }
  return SHK_OK;
}
