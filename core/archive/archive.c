#include "core/archive/archive.h"

#include <stdlib.h>
#include <string.h>

#include "core/archive/nccl_tests/log_reader.h"
#include "core/archive/overlap.h"
#include "core/archive/reader_of_json.h"
#include "core/archive/reader_of_pairs.h"
#include "core/archive/saved_result.h"
#include "core/archive/sections.h"
#include "core/archive/standards.h"
#include "core/report/sources.h"

/* So that an endless stream of anything else ends too. */
enum { MOST_LINES_WITHOUT_A_ROW = 2000000 };

static const shk_reader_t *const readers[] = {
    &shk_reader_of_json,
    &shk_nccl_log_reader,
    &shk_reader_of_pairs,
};

enum { READER_COUNT = SHK_COUNT_OF(readers) };

typedef struct {
  shk_intake_t intake;
  const shk_reader_t *owner; /* that alone gets the lines, or NULL */
  void *states[READER_COUNT];
  bool claimed[READER_COUNT];
} reading_t;

static shk_status_t offer(reading_t *reading, char *line, shk_error_t *error) {
  shk_intake_t *intake = &reading->intake;
  if (++intake->idle_lines > MOST_LINES_WITHOUT_A_ROW) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%d lines have had no pair", MOST_LINES_WITHOUT_A_ROW);
  }
  const bool is_blank = line[strspn(line, " \t")] == '\0';
  shk_claim_t claim = SHK_CLAIM_NONE;
  for (size_t i = 0; i < READER_COUNT && claim == SHK_CLAIM_NONE; i++) {
    if (reading->owner == NULL || reading->owner == readers[i]) {
      SHK_TRY(readers[i]->read_line(reading->states[i], intake, line, &claim, error));
      reading->claimed[i] = reading->claimed[i] || claim != SHK_CLAIM_NONE;
      reading->owner = claim == SHK_CLAIM_FILE ? readers[i] : reading->owner;
    }
  }
  intake->has_text = intake->has_text || !is_blank;
  return SHK_OK;
}

static shk_status_t refuse(const shk_intake_t *intake, shk_error_t *error) {
  char formats[SHK_ERROR_SIZE] = "";
  for (size_t i = 0; i < READER_COUNT; i++) {
    shk_format_append(formats, sizeof formats, "%s%s", i == 0 ? "not " : ", ", readers[i]->what);
  }
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is %s", intake->file->name,
                  intake->has_text ? formats : "empty");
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
      SHK_TRY(readers[i]->finish(reading->states[i], &reading->intake, error));
      known = true;
    }
  }
  return known ? SHK_OK : refuse(&reading->intake, error);
}

static shk_status_t read_file(reading_t reading, shk_lines_t *lines, shk_error_t *error) {
  bool ready = true;
  reading.intake.file = &lines->block;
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

shk_status_t shk_archive_read(shk_archive_t *archive, shk_lines_t *lines, shk_error_t *error) {
  archive->file_count++;
  return read_file((reading_t){.intake = {.archive = archive}}, lines, error);
}

shk_status_t shk_archive_copy_pairs(shk_archive_t *archive, shk_lines_t *lines,
                                    shk_error_t *error) {
  return read_file(
      (reading_t){.intake = {.archive = archive, .copy_only = true}, .owner = &shk_reader_of_pairs},
      lines, error);
}

const json_t *shk_archive_last_result(const shk_archive_t *archive) {
  const size_t count = json_array_size(archive->results);
  return count == 0 ? NULL : json_array_get(json_array_get(archive->results, count - 1), 1);
}

/* Gives those names to the checks and findings that have none, from these on. */
static void credit(json_t *names, size_t check, size_t finding, shk_result_t *result) {
  for (size_t i = check; i < result->check_count; i++) {
    json_t **files = &result->checks[i].files;
    shk_sources_add(result, files, *files == NULL ? names : NULL);
  }
  for (size_t i = finding; i < result->finding_count; i++) {
    json_t **files = &result->findings[i].files;
    shk_sources_add(result, files, *files == NULL ? names : NULL);
  }
}

static shk_status_t merge_results(const shk_archive_t *archive, const shk_standards_t *standards,
                                  shk_result_t *result, shk_error_t *error) {
  const bool is_merge = archive->file_count > 1;
  SHK_TRY(is_merge || json_array_size(archive->results) > 1
              ? shk_overlap_sort_rows(archive->results, error)
              : SHK_OK);
  shk_overlap_mark_missed(archive->results, &archive->roll, result);
  shk_sections_merge(archive->results, result);
  shk_merger_t merger = {.roll = &archive->roll, .result = result};
  shk_status_t status = SHK_OK;
  for (size_t i = 0; i < json_array_size(archive->results) && status == SHK_OK; i++) {
    const json_t *entry = json_array_get(archive->results, i);
    const json_t *saved = json_array_get(entry, 1);
    const size_t first_check = result->check_count;
    const size_t first_finding = result->finding_count;
    merger.file = is_merge ? json_array_get(entry, 0) : NULL;
    status =
        shk_saved_result_merge(&merger, json_string_value(json_array_get(entry, 0)), saved, error);
    shk_standards_apply_to_run(standards, saved, &archive->roll, result);
    credit(merger.file, first_check, first_finding, result);
  }
  shk_nameset_free(&merger.checks);
  return status;
}

static shk_status_t judge(shk_archive_t *archive, shk_hostlist_t *nodes,
                          const shk_standards_t *standards, shk_result_t *result,
                          shk_error_t *error) {
  SHK_TRY(shk_roll_call(&archive->roll, result, nodes, error));
  for (size_t i = 0; i < json_array_size(archive->remarks); i++) {
    shk_result_note(result, "%s", json_string_value(json_array_get(archive->remarks, i)));
  }
  if (archive->files_of_pairs != NULL) {
    SHK_TRY(shk_measurements_judge(&archive->measurements, &archive->roll, nodes, standards, result,
                                   error));
    credit(archive->file_count > 1 ? archive->files_of_pairs : NULL, 0, 0, result);
  }
  const size_t first_saved = result->finding_count;
  SHK_TRY(merge_results(archive, standards, result, error));
  SHK_TRY(shk_standards_name_switches(standards, nodes, first_saved, result, error));
  shk_standards_apply_to_all(standards, result);
  shk_standards_apply_to_logs(standards, &archive->roll, result);
  SHK_TRY(shk_overlap_blame_nodes(result, error));
  return result->out_of_memory ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

shk_status_t shk_archive_judge(shk_archive_t *archive, const shk_standards_t *standards,
                               shk_result_t *result, shk_error_t *error) {
  shk_hostlist_t *nodes = shk_hostlist_create();
  const shk_status_t status =
      nodes == NULL ? SHK_FAIL_NO_MEMORY(error) : judge(archive, nodes, standards, result, error);
  shk_hostlist_destroy(nodes);
  return status;
}

void shk_archive_free(shk_archive_t *archive) {
  shk_roll_free(&archive->roll);
  shk_measurements_free(&archive->measurements);
  json_decref(archive->results);
  json_decref(archive->remarks);
  json_decref(archive->files_of_pairs);
  *archive = (shk_archive_t){0};
}
