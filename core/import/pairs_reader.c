#include "core/import/pairs_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/config/lines.h"
#include "core/config/quote.h"

void shk_pairs_note_unit(shk_pairs_reader_t *reader, const char *text,
                         const shk_heading_t *heading) {
  if (heading->has_small_b || heading->may_be_bits) {
    reader->may_be_bits = reader->may_be_bits || heading->may_be_bits;
    shk_format(reader->assumed, sizeof reader->assumed, "has its bandwidth under %s, %s",
               shk_quote(text).text,
               heading->may_be_bits
                   ? "which may mean bytes or bits, and is read as bytes; write GB/s or Gbit/s"
                   : "so it is read as bits");
  }
}

/* Rows of three cells with tabs between them pass for a table with no title, until a header comes.
 */
shk_status_t shk_pairs_read_line(shk_pairs_reader_t *reader, char *line, shk_error_t *error) {
  if (reader->format == SHK_PAIRS_CSV) {
    return shk_pairs_read_csv_row(reader, line, error);
  }
  shk_table_reader_t *table = &reader->table;
  if (table->heading.unit <= 0) {
    SHK_TRY(shk_pairs_find_csv_header(reader, line, error));
  }
  if (reader->format != SHK_PAIRS_CSV) {
    return shk_pairs_read_table_line(reader, line, error);
  }
  if (reader->columns.csv.separator == '\t') {
    shk_text_clear(&table->held);
    table->held_rows = 0;
  }
  return SHK_OK;
}

shk_status_t shk_pairs_finish(shk_pairs_reader_t *reader, shk_error_t *error) {
  if (reader->format == SHK_PAIRS_UNKNOWN) {
    return SHK_FAIL(
        error, SHK_ERR_INVALID,
        "is not a result.json, ringpingpong's table, or a CSV whose header has src, dst "
        "and latency_us or bandwidth_GBps");
  }
  SHK_TRY(shk_csv_finish(&reader->columns.csv, error));
  return shk_pairs_release_table(reader, "", error);
}

void shk_pairs_reader_free(shk_pairs_reader_t *reader) {
  shk_csv_free(&reader->columns.csv);
  shk_text_free(&reader->columns.above);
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
  shk_lines_t lines = {.block = {.name = path},
                       .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                       .may_be_cut = true};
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
