#include "core/import/saved_result.h"

#include <stdlib.h>
#include <string.h>

#include "core/config/quote.h"
#include "core/import/duplicates.h"
#include "core/report/formats.h"
#include "core/report/json_words.h"
#include "core/report/members.h"
#include "core/report/sources.h"

enum { LONGEST_RETEST = 4096 };

typedef struct {
  const shk_host_table_t *host_table;
  shk_result_t *result;
  shk_nameset_t *checks;
  json_t *file;
  size_t earlier_findings; /* those of other files */
  uint32_t earlier_checks;
} reader_t;

static shk_status_t read_word(const json_t *object, const char *key, const char *const *words,
                              size_t count, uint32_t *index, shk_error_t *error) {
  const char *text = shk_member_text(object, key);
  for (*index = 0; *index < count; (*index)++) {
    if (strcmp(text, words[*index] == NULL ? "" : words[*index]) == 0) {
      return SHK_OK;
    }
  }
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s is no \"%s\" of schema %d", shk_quote(text).text, key,
                  SHK_SCHEMA);
}

static shk_status_t check_schema(const json_t *saved, shk_host_table_t *host_table,
                                 shk_error_t *error) {
  static const char *const lists[] = {"hosts", "checks", "findings"};
  const double schema = shk_member_number(saved, "schema");
  if (schema > SHK_SCHEMA) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "has schema %g, from a newer shakedown; this one reads schema %d", schema,
                    SHK_SCHEMA);
  }
  if (schema < 1) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "has no \"schema\" number, so it is not a result.json");
  }
  for (size_t i = 0; i < SHK_COUNT_OF(lists); i++) {
    if (!json_is_array(json_object_get(saved, lists[i]))) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "has no list of \"%s\"", lists[i]);
    }
  }
  const json_t *hosts = json_object_get(saved, "hosts");
  for (size_t i = 0; i < json_array_size(hosts); i++) {
    const char *label = json_string_value(json_array_get(hosts, i));
    uint32_t index = 0;
    SHK_TRY(shk_host_table_add(host_table, label == NULL ? "" : label, &index, error));
  }
  return SHK_OK;
}

shk_status_t shk_saved_result_add_hosts(const char *name, const json_t *saved,
                                        shk_host_table_t *host_table, shk_error_t *error) {
  const shk_status_t status = check_schema(saved, host_table, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", name);
  }
  return status;
}

/* What was saved by a merge names its files itself. */
static void add_sources(const reader_t *reader, const json_t *saved, json_t **files) {
  json_t *own = json_object_get(saved, "files");
  shk_sources_add(reader->result, files, json_array_size(own) > 0 ? own : reader->file);
}

/* A check with the same duration and text as an earlier one is from the same run, and is
 * skipped. */
static shk_status_t add_check_once(const reader_t *reader, const json_t *saved, shk_check_t *check,
                                   shk_error_t *error) {
  char identity[2 * sizeof *check];
  uint32_t index = UINT32_MAX;
  shk_format(identity, sizeof identity, "%a %d\n%s\n%s\n%s", check->seconds, (int)check->status,
             check->name, check->summary, check->reason);
  SHK_TRY(check->seconds > 0 ? shk_nameset_add(reader->checks, identity, &index, error) : SHK_OK);
  if (index >= reader->earlier_checks) {
    add_sources(reader, saved, &check->files);
    shk_result_add_check(reader->result, check);
  }
  return SHK_OK;
}

static shk_status_t read_check(const reader_t *reader, const json_t *saved, shk_error_t *error) {
  uint32_t status = 0;
  SHK_TRY(read_word(saved, "status", statuses, SHK_COUNT_OF(statuses), &status, error));
  shk_check_t check = {.status = (shk_check_status_t)status,
                       .seconds = shk_member_number(saved, "seconds")};
  shk_copy_printable(check.name, sizeof check.name, shk_member_text(saved, "name"));
  shk_copy_printable(check.summary, sizeof check.summary, shk_member_text(saved, "summary"));
  shk_copy_printable(check.reason, sizeof check.reason, shk_member_text(saved, "reason"));
  return add_check_once(reader, saved, &check, error);
}

/* "subjects" lists hosts. For a named part such as a switch it lists names, and "hosts" has the
 * hosts. */
static shk_status_t read_subjects(const reader_t *reader, const json_t *saved,
                                  shk_finding_t *finding, shk_error_t *error) {
  const json_t *subjects = json_object_get(saved, "subjects");
  const json_t *hosts = json_object_get(saved, "hosts");
  const char *first = json_string_value(json_array_get(subjects, 0));
  const char *second = json_string_value(json_array_get(subjects, 1));
  uint32_t host = 0;
  if (first != NULL &&
      (hosts != NULL || (finding->kind == SHK_KIND_SWITCH &&
                         !shk_host_table_find(reader->host_table, first, &host)))) {
    shk_copy_printable(finding->name, sizeof finding->name, first);
    shk_copy_printable(finding->alternative, sizeof finding->alternative,
                       second == NULL ? "" : second);
  } else {
    hosts = subjects;
  }
  finding->hosts = calloc(json_array_size(hosts) + 1, sizeof *finding->hosts);
  if (finding->hosts == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (size_t i = 0; i < json_array_size(hosts); i++) {
    const char *label = json_string_value(json_array_get(hosts, i));
    if (!shk_host_table_find(reader->host_table, label, &finding->hosts[finding->host_count++])) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not among the \"hosts\"",
                      shk_quote(label == NULL ? "" : label).text);
    }
  }
  return SHK_OK;
}

static shk_status_t read_finding_fields(const json_t *saved, shk_finding_t *finding,
                                        shk_error_t *error) {
  uint32_t kind = 0;
  uint32_t fault = 0;
  uint32_t direction = 0;
  SHK_TRY(read_word(saved, "kind", kinds, SHK_COUNT_OF(kinds), &kind, error));
  SHK_TRY(read_word(saved, "fault", faults, SHK_COUNT_OF(faults), &fault, error));
  SHK_TRY(read_word(saved, "direction", directions, SHK_COUNT_OF(directions), &direction, error));
  const json_t *device = json_object_get(saved, "device");
  *finding = (shk_finding_t){.kind = (shk_kind_t)kind,
                             .fault = (shk_fault_t)fault,
                             .direction = (shk_direction_t)direction,
                             .has_device = json_is_number(device),
                             .device = (uint32_t)shk_json_count(device),
                             .measured = shk_member_figure(saved, "measured"),
                             .expected = shk_member_figure(saved, "expected")};
  shk_copy_printable(finding->rail, sizeof finding->rail, shk_member_text(saved, "rail"));
  shk_copy_printable(finding->unit, sizeof finding->unit, shk_member_text(saved, "unit"));
  shk_copy_printable(finding->message, sizeof finding->message, shk_member_text(saved, "message"));
  return SHK_OK;
}

/* Unknown members, from a later version, are kept in the evidence. */
static json_t *evidence_of(const json_t *saved) {
  static const char *const known[] = {"kind",      "subjects", "hosts",    "fault",    "rail",
                                      "direction", "device",   "measured", "expected", "unit",
                                      "message",   "retest",   "evidence", "files"};
  const json_t *own = json_object_get(saved, "evidence");
  json_t *evidence = json_deep_copy(saved);
  for (size_t i = 0; i < SHK_COUNT_OF(known); i++) {
    (void)json_object_del(evidence, known[i]);
  }
  if (json_is_object(own)) {
    (void)json_object_update_new(evidence, json_deep_copy(own));
  } else if (json_object_size(evidence) == 0) {
    json_decref(evidence);
    return NULL;
  }
  return evidence;
}

static shk_status_t read_finding(const reader_t *reader, const json_t *saved, shk_error_t *error) {
  shk_finding_t finding;
  SHK_TRY(read_finding_fields(saved, &finding, error));
  const shk_status_t status = read_subjects(reader, saved, &finding, error);
  bool wanted = status == SHK_OK;
  for (size_t i = 0; wanted && i < reader->earlier_findings; i++) {
    shk_finding_t *known = &reader->result->findings[i];
    if (shk_finding_merge_duplicate(known, &finding)) {
      add_sources(reader, saved, &known->files);
      wanted = false;
    }
  }
  if (wanted) {
    char retest[LONGEST_RETEST];
    shk_copy_printable(retest, sizeof retest, shk_member_text(saved, "retest"));
    finding.retest = retest[0] == '\0' ? NULL : retest;
    finding.evidence = evidence_of(saved);
    add_sources(reader, saved, &finding.files);
    shk_result_add_finding(reader->result, &finding);
  }
  free(finding.hosts);
  return status;
}

static shk_status_t read_list(const reader_t *reader, const json_t *saved, const char *key,
                              shk_status_t (*read_item)(const reader_t *, const json_t *,
                                                        shk_error_t *),
                              shk_error_t *error) {
  const json_t *list = json_object_get(saved, key);
  for (size_t i = 0; i < json_array_size(list); i++) {
    const shk_status_t status = read_item(reader, json_array_get(list, i), error);
    if (status != SHK_OK) {
      shk_error_prefix(error, "%s[%zu]", key, i);
      return status;
    }
  }
  return SHK_OK;
}

static void read_notes(shk_result_t *result, const json_t *notes) {
  const size_t earlier = json_array_size(result->notes);
  for (size_t i = 0; i < json_array_size(notes); i++) {
    const json_t *note = json_array_get(notes, i);
    bool wanted = json_is_string(note);
    for (size_t k = 0; wanted && k < earlier; k++) {
      wanted = json_equal(note, json_array_get(result->notes, k)) == 0;
    }
    const size_t size = json_string_length(note) + 1;
    char *text = wanted ? malloc(size) : NULL;
    result->out_of_memory = result->out_of_memory || (wanted && text == NULL);
    if (text != NULL) {
      shk_copy_printable(text, size, json_string_value(note));
      shk_result_note(result, "%s", text);
    }
    free(text);
  }
}

static void mark_measured(const reader_t *reader, const json_t *saved) {
  const json_t *tested = shk_saved_tested_hosts(saved);
  for (size_t i = 0; i < json_array_size(tested); i++) {
    uint32_t host = 0;
    if (shk_host_table_find(reader->host_table, json_string_value(json_array_get(tested, i)),
                            &host)) {
      reader->result->hosts[host].measured = true;
    }
  }
}

/* A run passes with untested hosts only if the user left them out. */
static void mark_left_out(const reader_t *reader, const json_t *saved, uint32_t verdict) {
  const json_t *untested = verdict == SHK_VERDICT_PASS ? json_object_get(saved, "untested") : NULL;
  for (size_t i = 0; i < json_array_size(untested); i++) {
    uint32_t host = 0;
    if (shk_host_table_find(reader->host_table, json_string_value(json_array_get(untested, i)),
                            &host)) {
      reader->result->hosts[host].left_out = true;
    }
  }
}

static bool has_status(const json_t *rows, const char *status) {
  for (size_t i = 0; i < json_array_size(rows); i++) {
    if (strcmp(shk_member_text(json_array_get(rows, i), "status"), status) == 0) {
      return true;
    }
  }
  return false;
}

/* Whatever a file says or leaves out, a run that did not pass then does not pass now. */
static void keep_verdict(shk_result_t *result, const json_t *saved, uint32_t verdict) {
  const json_t *checks = json_object_get(saved, "checks");
  const json_t *tests = json_object_get(saved, "tests");
  if (json_array_size(json_object_get(saved, "findings")) > 0 || has_status(checks, "fail")) {
    return;
  }
  if (has_status(tests, "fail") || has_status(tests, "timeout")) {
    shk_result_add_check(result, &(shk_check_t){.name = "suite",
                                                .reason = "a saved run has a test that failed",
                                                .status = SHK_CHECK_FAIL});
  } else if (verdict != SHK_VERDICT_PASS && !has_status(checks, "incomplete") &&
             json_array_size(json_object_get(saved, "untested")) == 0) {
    shk_result_add_check(result,
                         &(shk_check_t){.name = "saved run",
                                        .reason = "a saved run did not pass, and names no culprit",
                                        .status = SHK_CHECK_INCOMPLETE});
  }
}

static void read_drill(shk_result_t *result, const json_t *saved) {
  char drill[sizeof result->drill];
  shk_copy_printable(drill, sizeof drill, shk_member_text(saved, "drill"));
  if (result->drill[0] == '\0') {
    memcpy(result->drill, drill, sizeof drill);
  } else if (drill[0] != '\0' && strcmp(drill, result->drill) != 0) {
    json_t *notes = json_pack("[s+]", "another drill: ", drill);
    read_notes(result, notes);
    json_decref(notes);
  }
}

static shk_status_t merge(const reader_t *reader, const json_t *saved, shk_error_t *error) {
  shk_result_t *result = reader->result;
  uint32_t verdict = 0;
  SHK_TRY(read_word(saved, "verdict", verdicts, SHK_COUNT_OF(verdicts), &verdict, error));
  SHK_TRY(read_list(reader, saved, "checks", read_check, error));
  SHK_TRY(read_list(reader, saved, "findings", read_finding, error));
  keep_verdict(result, saved, verdict);
  mark_measured(reader, saved);
  mark_left_out(reader, saved, verdict);
  read_notes(result, json_object_get(saved, "notes"));
  read_drill(result, saved);
  return SHK_OK;
}

shk_status_t shk_saved_result_merge(shk_merger_t *merger, const char *name, const json_t *saved,
                                    shk_error_t *error) {
  const reader_t reader = {.host_table = merger->host_table,
                           .result = merger->result,
                           .checks = &merger->checks,
                           .file = merger->file,
                           .earlier_findings = merger->result->finding_count,
                           .earlier_checks = merger->checks.count};
  const shk_status_t status = merge(&reader, saved, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", name);
  }
  return status;
}
