#include "core/import/unfinished_run.h"

#include <string.h>

#include "core/import/pairs_reader.h"
#include "core/import/reader.h"

typedef struct {
  shk_import_t *importer;
  const shk_unfinished_run_t *run;
  bool has_rows_to_judge;
} pairs_t;

static bool was_judged(const pairs_t *pairs, const char *rail) {
  const shk_saved_results_t *results = &pairs->importer->results;
  if (pairs->run->first_result < results->count) {
    SHK_EACH (row, results->items[pairs->run->first_result].result.rows.pingpong) {
      if (strcmp(row->rail, rail) == 0) {
        return true;
      }
    }
  }
  return pairs->run->has_verdict;
}

static shk_status_t add_host(shk_import_t *importer, const char *name, uint32_t *label,
                             shk_error_t *error) {
  SHK_TRY(shk_host_table_add(&importer->host_table, name, label, error));
  for (size_t i = importer->is_unfinished.count; i <= *label; i++) {
    SHK_APPEND(&importer->pool, &importer->is_unfinished, false);
  }
  if (*label >= importer->is_unfinished.count) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  importer->is_unfinished.items[*label] = true;
  return SHK_OK;
}

static shk_status_t take_row(void *context, const shk_pair_row_t *row, bool auto_sized,
                             shk_error_t *error) {
  pairs_t *pairs = context;
  shk_import_t *importer = pairs->importer;
  if (importer->sink != NULL) {
    shk_pair_sink_add(importer->sink, row, row->latency_ns <= 0);
  }
  if (was_judged(pairs, row->rail)) {
    return SHK_OK;
  }
  uint32_t from = 0;
  uint32_t to = 0;
  SHK_TRY(add_host(importer, row->source, &from, error));
  SHK_TRY(add_host(importer, row->destination, &to, error));
  pairs->has_rows_to_judge = true;
  return shk_measurements_add(&importer->measurements, from, to, row, auto_sized, error);
}

/* Damage to the pairs must not hide what the run had found. */
static void read_pairs(shk_import_t *importer, const shk_unfinished_run_t *run) {
  pairs_t pairs = {.importer = importer, .run = run};
  shk_error_t error;
  if (shk_pairs_read_file(run->pairs, take_row, &pairs, &error) != SHK_OK) {
    SHK_APPEND(&importer->pool, &importer->notes, shk_pool_text(&importer->pool, error.text));
  }
  if (pairs.has_rows_to_judge) {
    shk_texts_add_once(&importer->pool, &importer->pair_files, run->pairs);
  }
}

shk_status_t shk_unfinished_run_add(shk_import_t *importer, const shk_unfinished_run_t *run,
                                    shk_error_t *error) {
  if (run->pairs[0] != '\0') {
    read_pairs(importer, run);
  }
  importer->file_count += run->first_result == importer->results.count ? 1 : 0;
  shk_check_t check = {.name = "saved run",
                       .status = run->has_failed ? SHK_CHECK_FAIL : SHK_CHECK_INCOMPLETE};
  shk_format(check.reason, sizeof check.reason, "the run in %s %s", run->folder,
             run->has_failed ? "failed, and had no room to save why"
                             : "has not finished, or could not save all its files");
  shk_result_t result = {0};
  shk_result_add_check(&result, &check);
  const shk_textfile_t file = {.name = run->folder};
  return shk_import_file_add_result(&(shk_import_file_t){.importer = importer, .file = &file},
                                    SHK_OK, &result, error);
}

void shk_unfinished_runs_mark_hosts(const shk_import_t *importer, shk_result_t *result) {
  for (size_t label = 0; label < importer->is_unfinished.count; label++) {
    shk_host_t *host = &result->hosts[importer->host_table.hosts[label]];
    host->missed = host->missed || importer->is_unfinished.items[label];
  }
}
