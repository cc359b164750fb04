#include "core/import/pairs_format.h"

#include "core/import/pairs_reader.h"

typedef struct {
  shk_pairs_reader_t reader;
  shk_import_file_t *input;
  size_t rows;
} pairs_t;

static shk_status_t take_row(void *context, const shk_pair_row_t *row, bool auto_sized,
                             shk_error_t *error) {
  pairs_t *pairs = context;
  shk_import_t *importer = pairs->input->importer;
  pairs->input->idle_lines = 0;
  pairs->rows++;
  if (importer->copy != NULL) {
    shk_pairs_csv_row(importer->copy, row);
  }
  return pairs->input->copy_only
             ? SHK_OK
             : shk_measurements_add(&importer->measurements, &importer->host_table, row, auto_sized,
                                    error);
}

static shk_status_t read_line(void *state, shk_import_file_t *input, char *line, shk_claim_t *claim,
                              shk_error_t *error) {
  static const shk_claim_t claims[] = {[SHK_PAIRS_UNKNOWN] = SHK_CLAIM_NONE,
                                       [SHK_PAIRS_CSV] = SHK_CLAIM_FILE,
                                       [SHK_PAIRS_TABLE] = SHK_CLAIM_LINE};
  pairs_t *pairs = state;
  pairs->input = input;
  pairs->reader.visit = take_row;
  pairs->reader.context = pairs;
  SHK_TRY(shk_pairs_read_line(&pairs->reader, line, error));
  *claim = claims[pairs->reader.format];
  return SHK_OK;
}

static shk_status_t finish(void *state, shk_import_file_t *input, shk_error_t *error) {
  pairs_t *pairs = state;
  const shk_status_t status = shk_pairs_finish(&pairs->reader, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", input->file->name);
    return status;
  }
  if (input->copy_only) {
    return SHK_OK;
  }
  SHK_TRY(shk_import_file_add_pairs(input, error));
  if (pairs->rows == 0) {
    return shk_import_file_note(input, "has no rows", error);
  }
  return pairs->reader.in_bits
             ? shk_import_file_note(
                   input, "has its bandwidth under 'Gb', so it is read as gigabits", error)
             : SHK_OK;
}

static void release(void *state) {
  shk_pairs_reader_free(&((pairs_t *)state)->reader);
}

const shk_reader_t shk_pairs_format = {
    .what =
        "ringpingpong's table, or a CSV whose header has src, dst and latency_us or "
        "bandwidth_GBps",
    .state_size = sizeof(pairs_t),
    .read_line = read_line,
    .finish = finish,
    .release = release};
