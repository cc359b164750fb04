#include "core/import/import.h"

#include <stdlib.h>
#include <string.h>

#include "core/import/duplicates.h"
#include "core/import/expectations.h"
#include "core/import/json_format.h"
#include "core/import/nccl_tests/log_reader.h"
#include "core/import/pairs_format.h"
#include "core/import/saved_result.h"
#include "core/import/sections.h"
#include "core/report/sources.h"

/* Stops an endless stream that is in no known format. */
enum { MOST_LINES_WITHOUT_A_ROW = 2000000 };

static const shk_reader_t *const readers[] = {
    &shk_json_format,
    &shk_nccl_log_reader,
    &shk_pairs_format,
};

enum { READER_COUNT = SHK_COUNT_OF(readers) };

typedef struct {
  shk_import_file_t input;
  const shk_reader_t *owner; /* the only reader that gets further lines, or NULL */
  void *states[READER_COUNT];
  bool claimed[READER_COUNT];
} reading_t;

static shk_status_t offer(reading_t *reading, char *line, shk_error_t *error) {
  shk_import_file_t *input = &reading->input;
  if (++input->idle_lines > MOST_LINES_WITHOUT_A_ROW) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%d lines have had no pair", MOST_LINES_WITHOUT_A_ROW);
  }
  const bool is_blank = line[strspn(line, " \t")] == '\0';
  shk_claim_t claim = SHK_CLAIM_NONE;
  for (size_t i = 0; i < READER_COUNT && claim == SHK_CLAIM_NONE; i++) {
    if (reading->owner == NULL || reading->owner == readers[i]) {
      SHK_TRY(readers[i]->read_line(reading->states[i], input, line, &claim, error));
      reading->claimed[i] = reading->claimed[i] || claim != SHK_CLAIM_NONE;
      reading->owner = claim == SHK_CLAIM_FILE ? readers[i] : reading->owner;
    }
  }
  input->has_text = input->has_text || !is_blank;
  return SHK_OK;
}

static shk_status_t refuse(const shk_import_file_t *input, shk_error_t *error) {
  char formats[SHK_ERROR_SIZE] = "";
  for (size_t i = 0; i < READER_COUNT; i++) {
    shk_format_append(formats, sizeof formats, "%s%s", i == 0 ? "not " : ", ", readers[i]->what);
  }
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is %s", input->file->name,
                  input->has_text ? formats : "empty");
}

static shk_status_t read_lines(reading_t *reading, shk_lines_t *lines, shk_error_t *error) {
  char *line = NULL;
  SHK_TRY(shk_lines_next(lines, &line, error));
  while (line != NULL) {
    const shk_status_t status = offer(reading, line, error);
    if (status != SHK_OK) {
      shk_textfile_locate(&lines->block, error);
      return status;
    }
    SHK_TRY(shk_lines_next(lines, &line, error));
  }
  bool known = false;
  for (size_t i = 0; i < READER_COUNT; i++) {
    if (reading->claimed[i]) {
      SHK_TRY(readers[i]->finish(reading->states[i], &reading->input, error));
      known = true;
    }
  }
  return known ? SHK_OK : refuse(&reading->input, error);
}

static shk_status_t read_file(reading_t reading, shk_lines_t *lines, shk_error_t *error) {
  bool ready = true;
  reading.input.file = &lines->block;
  for (size_t i = 0; i < READER_COUNT; i++) {
    reading.states[i] = calloc(1, readers[i]->state_size);
    ready = ready && reading.states[i] != NULL;
  }
  const shk_status_t status =
      ready ? read_lines(&reading, lines, error) : SHK_FAIL_NO_MEMORY(error);
  for (size_t i = 0; i < READER_COUNT; i++) {
    if (reading.states[i] != NULL) {
      readers[i]->release(reading.states[i]);
    }
    free(reading.states[i]);
  }
  return status;
}

shk_status_t shk_import_read(shk_import_t *importer, shk_lines_t *lines, shk_error_t *error) {
  importer->file_count++;
  return read_file((reading_t){.input = {.importer = importer}}, lines, error);
}

shk_status_t shk_import_copy_pairs(shk_import_t *importer, shk_lines_t *lines, shk_error_t *error) {
  return read_file(
      (reading_t){.input = {.importer = importer, .copy_only = true}, .owner = &shk_pairs_format},
      lines, error);
}

const json_t *shk_import_last_result(const shk_import_t *importer) {
  const size_t count = json_array_size(importer->results);
  return count == 0 ? NULL : json_array_get(json_array_get(importer->results, count - 1), 1);
}

/* Sets `names` as the source files of the checks and findings, from these indexes on, that have
 * none. */
static void attribute_to_files(json_t *names, size_t check, size_t finding, shk_result_t *result) {
  for (size_t i = check; i < result->check_count; i++) {
    json_t **files = &result->checks[i].files;
    shk_sources_add(result, files, *files == NULL ? names : NULL);
  }
  for (size_t i = finding; i < result->finding_count; i++) {
    json_t **files = &result->findings[i].files;
    shk_sources_add(result, files, *files == NULL ? names : NULL);
  }
}

static shk_status_t merge_results(const shk_import_t *importer,
                                  const shk_expectations_t *expectations, shk_result_t *result,
                                  shk_error_t *error) {
  const bool is_merge = importer->file_count > 1;
  SHK_TRY(is_merge || json_array_size(importer->results) > 1
              ? shk_merge_drop_duplicate_rows(importer->results, error)
              : SHK_OK);
  shk_merge_mark_untested(importer->results, &importer->host_table, result);
  shk_sections_merge(importer->results, result);
  shk_merger_t merger = {.host_table = &importer->host_table, .result = result};
  shk_status_t status = SHK_OK;
  for (size_t i = 0; i < json_array_size(importer->results) && status == SHK_OK; i++) {
    const json_t *entry = json_array_get(importer->results, i);
    const json_t *saved = json_array_get(entry, 1);
    const size_t first_check = result->check_count;
    const size_t first_finding = result->finding_count;
    merger.file = is_merge ? json_array_get(entry, 0) : NULL;
    status =
        shk_saved_result_merge(&merger, json_string_value(json_array_get(entry, 0)), saved, error);
    shk_expectations_apply_to_run(expectations, saved, &importer->host_table, result);
    attribute_to_files(merger.file, first_check, first_finding, result);
  }
  shk_nameset_free(&merger.checks);
  return status;
}

static shk_status_t judge(shk_import_t *importer, shk_hostlist_t *nodes,
                          const shk_expectations_t *expectations, shk_result_t *result,
                          shk_error_t *error) {
  SHK_TRY(shk_host_table_resolve(&importer->host_table, result, nodes, error));
  for (size_t i = 0; i < json_array_size(importer->notes); i++) {
    shk_result_note(result, "%s", json_string_value(json_array_get(importer->notes, i)));
  }
  if (importer->pair_files != NULL) {
    SHK_TRY(shk_measurements_judge(&importer->measurements, &importer->host_table, nodes,
                                   expectations, result, error));
    attribute_to_files(importer->file_count > 1 ? importer->pair_files : NULL, 0, 0, result);
  }
  const size_t first_saved = result->finding_count;
  SHK_TRY(merge_results(importer, expectations, result, error));
  SHK_TRY(shk_expectations_name_switches(expectations, nodes, first_saved, result, error));
  shk_expectations_apply_to_all(expectations, result);
  shk_expectations_apply_to_logs(expectations, &importer->host_table, result);
  SHK_TRY(shk_merge_blame_nodes(result, error));
  return result->out_of_memory ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

shk_status_t shk_import_judge(shk_import_t *importer, const shk_expectations_t *expectations,
                              shk_result_t *result, shk_error_t *error) {
  shk_hostlist_t *nodes = shk_hostlist_create();
  const shk_status_t status = nodes == NULL ? SHK_FAIL_NO_MEMORY(error)
                                            : judge(importer, nodes, expectations, result, error);
  shk_hostlist_destroy(nodes);
  return status;
}

void shk_import_free(shk_import_t *importer) {
  shk_host_table_free(&importer->host_table);
  shk_measurements_free(&importer->measurements);
  json_decref(importer->results);
  json_decref(importer->notes);
  json_decref(importer->pair_files);
  *importer = (shk_import_t){0};
}
