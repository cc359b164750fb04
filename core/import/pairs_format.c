/* A CSV of pairs, or ringpingpong's table. This reader modifies the lines that it is given. */
#include "core/import/pairs_reader.h"
#include "core/import/reader.h"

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
  if (importer->sink != NULL) {
    shk_pair_sink_add(importer->sink, row, row->latency_ns <= 0);
  }
  uint32_t from = 0;
  uint32_t to = 0;
  SHK_TRY(shk_host_table_add(&importer->host_table, row->source, &from, error));
  SHK_TRY(shk_host_table_add(&importer->host_table, row->destination, &to, error));
  return shk_measurements_add(&importer->measurements, from, to, row, auto_sized, error);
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

static void add_text(const shk_import_file_t *input, shk_texts_t *list, const char *joint,
                     const char *text) {
  if (text[0] != '\0') {
    shk_pool_t *pool = &input->importer->pool;
    SHK_APPEND(pool, list, shk_pool_format(pool, "%s%s%s", input->file->name, joint, text));
  }
}

static shk_status_t finish(void *state, shk_import_file_t *input, shk_error_t *error) {
  pairs_t *pairs = state;
  const shk_status_t status = shk_pairs_finish(&pairs->reader, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", input->file->name);
    return status;
  }
  shk_import_t *importer = input->importer;
  shk_texts_add_once(&importer->pool, &importer->pair_files, input->file->name);
  const shk_pairs_reader_t *reader = &pairs->reader;
  add_text(input, &importer->notes, " ", pairs->rows == 0 ? "has no rows" : "");
  add_text(input, &importer->notes, " has columns that are not used: ", reader->unused);
  add_text(input, &importer->notes, " ", reader->assumed);
  add_text(input, &importer->gaps, ": ", reader->unplaced);
  add_text(input, &importer->bandwidth_doubts, " ", reader->may_be_bits ? reader->assumed : "");
  return SHK_OK;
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
