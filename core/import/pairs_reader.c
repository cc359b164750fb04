#include "core/import/pairs_reader.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/config/lines.h"
#include "core/config/units.h"

enum { SOURCE, DESTINATION, RAIL, BYTES, LATENCY, BANDWIDTH, STATUS, MINIMUM, P99 };

static const shk_csv_schema_t schema = {
    .headings = {[SOURCE] = " src source ",
                 [DESTINATION] = " dst dest destination ",
                 [RAIL] = " rail ",
                 [BYTES] = " bytes size ",
                 [LATENCY] = " latencyus latencyusec timeusec ",
                 [BANDWIDTH] = " bandwidthgbps bandwidthgbs ",
                 [STATUS] = " status ",
                 [MINIMUM] = " latencyminus ",
                 [P99] = " latencyp99us "},
    .required = (1U << SOURCE) | (1U << DESTINATION),
};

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

/* *figure is -1 for a cell that has none. */
static shk_status_t read_figure(const shk_csv_t *csv, int column, double *figure,
                                shk_error_t *error) {
  *figure = -1;
  if (csv->cells[column][0] != '\0' &&
      shk_csv_parse_number(csv->cells[column], csv->separator, figure, error) != SHK_OK) {
    shk_error_prefix(error, "column %s", shk_quote(csv->headings[column]).text);
    return SHK_ERR_INVALID;
  }
  return SHK_OK;
}

/* A size is an integer, so a comma or point before three digits is a thousands separator. */
static shk_status_t read_bytes(const shk_csv_t *csv, shk_pair_row_t *row, shk_error_t *error) {
  const char *text = csv->cells[BYTES];
  const size_t lead = strspn(text, "0123456789");
  double bytes = -1;
  if (text[lead] != '\0' && shk_parse_size(text, 0, UINT64_MAX / 2, &row->bytes, NULL) == SHK_OK &&
      strpbrk(text, "kKmMgGbB") != NULL) {
    row->has_bytes = true;
    return SHK_OK;
  }
  if (lead > 0 && lead <= 3 && (text[lead] == ',' || text[lead] == '.') &&
      strlen(text + lead) == 4) {
    SHK_TRY(shk_csv_parse_number(text, ';', &bytes, error));
    bytes *= 1000;
  } else {
    SHK_TRY(read_figure(csv, BYTES, &bytes, error));
  }
  row->has_bytes = bytes >= 0;
  row->bytes = row->has_bytes ? (uint64_t)(bytes + 0.25) : 0;
  return SHK_OK;
}

static shk_status_t read_figures(const shk_pairs_reader_t *reader, shk_pair_row_t *row,
                                 shk_error_t *error) {
  const struct {
    int column;
    double unit;
    double *field;
  } figures[] = {{LATENCY, 1e3, &row->latency_ns},
                 {MINIMUM, 1e3, &row->minimum_ns},
                 {P99, 1e3, &row->p99_ns},
                 {BANDWIDTH, reader->in_bits ? 1e9 / 8 : 1e9, &row->bytes_per_second}};
  double figure = 0;
  for (size_t i = 0; i < SHK_COUNT_OF(figures); i++) {
    SHK_TRY(read_figure(&reader->csv, figures[i].column, &figure, error));
    *figures[i].field = figure > 0 ? figure * figures[i].unit : 0;
  }
  /* Scripts write a bandwidth of 0 for a pair that moved nothing. */
  const bool nothing_moved = figure >= 0 && row->bytes_per_second <= 0 && row->latency_ns <= 0;
  if (nothing_moved && reader->csv.cells[STATUS][0] == '\0' &&
      (!row->has_bytes || row->bytes > 0)) {
    row->status = "failed";
  }
  return SHK_OK;
}

static shk_status_t read_csv_row(shk_pairs_reader_t *reader, char *line, shk_error_t *error) {
  const shk_csv_t *csv = &reader->csv;
  bool is_row = false;
  SHK_TRY(shk_csv_read_row(&reader->csv, line, &is_row, error));
  if (!is_row) {
    return SHK_OK;
  }
  shk_pair_row_t row = {.source = csv->cells[SOURCE],
                        .destination = csv->cells[DESTINATION],
                        .rail = csv->cells[RAIL]};
  if (row.source[0] == '\0' || row.destination[0] == '\0') {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the row has no %s; a comment starts with '#'",
                    row.source[0] == '\0' ? "src" : "dst");
  }
  /* pairs.csv guards a cell that looks like a formula with an apostrophe. */
  row.rail += row.rail[0] == '\'' && row.rail[1] != '\0' && strchr("=+-@", row.rail[1]) ? 1 : 0;
  SHK_TRY(read_status(csv->cells[STATUS], &row.status, error));
  SHK_TRY(read_bytes(csv, &row, error));
  SHK_TRY(read_figures(reader, &row, error));
  const bool auto_sized = csv->headings[P99][0] != '\0' && row.latency_ns <= 0;
  return reader->visit(reader->context, &row, auto_sized, error);
}

static shk_status_t find_format(shk_pairs_reader_t *reader, char *line, shk_error_t *error) {
  shk_csv_t *csv = &reader->csv;
  bool found = false;
  csv->schema = &schema;
  SHK_TRY(shk_csv_read_header(csv, line, &found, error));
  if (!found) {
    return shk_pairs_read_table_line(reader, line, error);
  }
  if (csv->headings[LATENCY][0] == '\0' && csv->headings[BANDWIDTH][0] == '\0') {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the header has no latency_us or bandwidth_GBps");
  }
  reader->format = SHK_PAIRS_CSV;
  reader->in_bits = strstr(csv->headings[BANDWIDTH], "Gb") != NULL;
  return SHK_OK;
}

shk_status_t shk_pairs_read_line(shk_pairs_reader_t *reader, char *line, shk_error_t *error) {
  if (reader->format == SHK_PAIRS_CSV) {
    return read_csv_row(reader, line, error);
  }
  return reader->format == SHK_PAIRS_TABLE ? shk_pairs_read_table_line(reader, line, error)
                                           : find_format(reader, line, error);
}

shk_status_t shk_pairs_finish(shk_pairs_reader_t *reader, shk_error_t *error) {
  if (reader->format == SHK_PAIRS_UNKNOWN) {
    return SHK_FAIL(
        error, SHK_ERR_INVALID,
        "is not a result.json, ringpingpong's table, or a CSV whose header has src, dst "
        "and latency_us or bandwidth_GBps");
  }
  SHK_TRY(shk_csv_finish(&reader->csv, error));
  return shk_pairs_release_table(reader, "", error);
}

void shk_pairs_reader_free(shk_pairs_reader_t *reader) {
  shk_csv_free(&reader->csv);
  shk_text_free(&reader->table.held);
}

static shk_status_t read_lines(shk_pairs_reader_t *reader, shk_lines_t *lines, shk_error_t *error) {
  char *line = NULL;
  shk_status_t status = SHK_OK;
  do {
    SHK_TRY(shk_lines_next(lines, &line, error));
    status =
        line == NULL ? shk_pairs_finish(reader, error) : shk_pairs_read_line(reader, line, error);
  } while (line != NULL && status == SHK_OK);
  if (status != SHK_OK) {
    shk_textfile_locate(&lines->block, error);
  }
  return status;
}

shk_status_t shk_pairs_read_file(const char *path, shk_pair_visit_fn *visit, void *context,
                                 shk_error_t *error) {
  shk_pairs_reader_t reader = {.visit = visit, .context = context};
  shk_lines_t lines = {.block = {.name = path}, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
  if (lines.descriptor < 0) {
    shk_error_set_errno(error, "%s: cannot be read", path);
    return SHK_ERR_INVALID;
  }
  const shk_status_t status = read_lines(&reader, &lines, error);
  (void)close(lines.descriptor);
  shk_lines_free(&lines);
  shk_pairs_reader_free(&reader);
  return status;
}
