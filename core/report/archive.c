#include "core/report/archive.h"

#include <string.h>

#include "core/report/json_reader.h"
#include "core/report/pairs_reader.h"
#include "core/report/standards.h"

/* So that an endless stream of anything else ends too. */
enum { MOST_LINES_WITHOUT_A_ROW = 2000000 };

typedef struct {
  shk_archive_t *archive;
  bool judged;
  size_t idle_lines;
  size_t rows;
} intake_t;

static shk_status_t keep(json_t **list, json_t *item, shk_error_t *error) {
  *list = *list == NULL ? json_array() : *list;
  return json_array_append_new(*list, item) == 0 ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

static shk_status_t take_row(void *context, const shk_pair_row_t *row, bool paced,
                             shk_error_t *error) {
  intake_t *intake = context;
  shk_archive_t *archive = intake->archive;
  intake->idle_lines = 0;
  intake->rows++;
  if (archive->copy != NULL) {
    shk_pairs_csv_row(archive->copy, row);
  }
  return intake->judged
             ? shk_measurements_add(&archive->measurements, &archive->roll, row, paced, error)
             : SHK_OK;
}

static shk_status_t read_rows(intake_t *intake, shk_pairs_reader_t *reader, shk_lines_t *lines,
                              char *line, shk_error_t *error) {
  while (line != NULL) {
    const shk_status_t status = ++intake->idle_lines > MOST_LINES_WITHOUT_A_ROW
                                    ? SHK_FAIL(error, SHK_ERR_INVALID, "%d lines have had no pair",
                                               MOST_LINES_WITHOUT_A_ROW)
                                    : shk_pairs_read_line(reader, line, error);
    if (status != SHK_OK) {
      shk_textfile_locate(&lines->block, error);
      return status;
    }
    SHK_TRY(shk_lines_next(lines, &line, error));
  }
  const shk_status_t status = shk_pairs_finish(reader, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", lines->block.name);
  }
  return status;
}

static shk_status_t remark(shk_archive_t *archive, const char *name, const char *words,
                           shk_error_t *error) {
  char text[SHK_ERROR_SIZE];
  shk_format(text, sizeof text, "%s %s", name, words);
  return keep(&archive->remarks, shk_json_text(text), error);
}

static shk_status_t read_pairs(intake_t intake, shk_lines_t *lines, char *first_line,
                               shk_error_t *error) {
  shk_pairs_reader_t reader = {.visit = take_row, .context = &intake};
  const shk_status_t status = read_rows(&intake, &reader, lines, first_line, error);
  shk_pairs_reader_free(&reader);
  if (status != SHK_OK || !intake.judged) {
    return status;
  }
  intake.archive->has_pairs = true;
  if (intake.rows == 0) {
    return remark(intake.archive, lines->block.name, "has no rows", error);
  }
  return reader.in_bits ? remark(intake.archive, lines->block.name,
                                 "has its bandwidth under 'Gb', so it is read as gigabits", error)
                        : SHK_OK;
}

static shk_status_t join_lines(shk_lines_t *lines, char *line, shk_text_t *text,
                               shk_error_t *error) {
  for (size_t blank = 1; blank < lines->block.line; blank++) {
    shk_text_add(text, "\n");
  }
  while (line != NULL) {
    shk_text_add(text, "%s\n", line);
    if (text->failed) {
      return SHK_FAIL_NO_MEMORY(error);
    }
    if (text->length > SHK_LINES_MOST_HELD) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is larger than the limit of %d MiB",
                      lines->block.name, SHK_LINES_MOST_HELD >> 20U);
    }
    SHK_TRY(shk_lines_next(lines, &line, error));
  }
  return SHK_OK;
}

static shk_status_t read_result(shk_archive_t *archive, shk_lines_t *lines, char *first_line,
                                shk_error_t *error) {
  const char *name = lines->block.name;
  shk_text_t text = {0};
  json_t *saved = NULL;
  shk_status_t status = join_lines(lines, first_line, &text, error);
  if (status == SHK_OK) {
    status = shk_saved_result_parse(name, &text, &archive->roll, &saved, error);
  }
  shk_text_free(&text);
  SHK_TRY(status);
  return keep(&archive->results, json_pack("[o, o]", shk_json_text(name), saved), error);
}

shk_status_t shk_archive_read(shk_archive_t *archive, shk_lines_t *lines, shk_error_t *error) {
  char *line = NULL;
  do {
    SHK_TRY(shk_lines_next(lines, &line, error));
  } while (line != NULL && line[strspn(line, " \t")] == '\0' &&
           lines->block.line < MOST_LINES_WITHOUT_A_ROW);
  if (line == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: is empty", lines->block.name);
  }
  return line[strspn(line, " \t")] == '{'
             ? read_result(archive, lines, line, error)
             : read_pairs((intake_t){.archive = archive, .judged = true}, lines, line, error);
}

shk_status_t shk_archive_copy_pairs(shk_archive_t *archive, shk_lines_t *lines,
                                    shk_error_t *error) {
  char *line = NULL;
  SHK_TRY(shk_lines_next(lines, &line, error));
  return read_pairs((intake_t){.archive = archive}, lines, line, error);
}

static shk_status_t judge(shk_archive_t *archive, shk_hostlist_t *nodes,
                          const shk_standards_t *standards, shk_result_t *result,
                          shk_error_t *error) {
  SHK_TRY(shk_roll_call(&archive->roll, result, nodes, error));
  for (size_t i = 0; i < json_array_size(archive->remarks); i++) {
    shk_result_note(result, "%s", json_string_value(json_array_get(archive->remarks, i)));
  }
  if (archive->has_pairs) {
    SHK_TRY(shk_measurements_judge(&archive->measurements, &archive->roll, nodes, standards, result,
                                   error));
  }
  const size_t first_saved = result->finding_count;
  for (size_t i = 0; i < json_array_size(archive->results); i++) {
    const json_t *entry = json_array_get(archive->results, i);
    SHK_TRY(shk_saved_result_merge(json_string_value(json_array_get(entry, 0)),
                                   json_array_get(entry, 1), &archive->roll, result, error));
    shk_standards_apply_to_run(standards, json_array_get(entry, 1), &archive->roll, result);
  }
  SHK_TRY(shk_standards_name_switches(standards, nodes, first_saved, result, error));
  shk_standards_apply_to_all(standards, result);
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
  *archive = (shk_archive_t){0};
}
