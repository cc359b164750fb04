#include "core/report/json_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/config/quote.h"
#include "core/report/formats.h"
#include "core/report/json_words.h"

enum { LONGEST_RETEST = 4096 };

typedef struct {
  const shk_roll_t *roll;
  shk_result_t *result;
  size_t earlier_findings; /* those of other files */
} reader_t;

static const char *text_of(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text == NULL ? "" : text;
}

void shk_json_copy_text(char *buffer, size_t size, const char *text) {
  (void)shk_copy_text(buffer, size, text);
  for (; *buffer != '\0'; buffer++) {
    if ((unsigned char)*buffer < ' ' || *buffer == '\x7F') {
      *buffer = ' ';
    }
  }
}

static shk_status_t read_word(const json_t *object, const char *key, const char *const *words,
                              size_t count, uint32_t *index, shk_error_t *error) {
  const char *text = text_of(object, key);
  for (*index = 0; *index < count; (*index)++) {
    if (strcmp(text, words[*index] == NULL ? "" : words[*index]) == 0) {
      return SHK_OK;
    }
  }
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s is no \"%s\" of schema %d", shk_quote(text).text, key,
                  SHK_SCHEMA);
}

static shk_status_t check_outline(const json_t *saved, shk_roll_t *roll, shk_error_t *error) {
  static const char *const lists[] = {"hosts", "checks", "findings"};
  const double schema = json_number_value(json_object_get(saved, "schema"));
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
    SHK_TRY(shk_roll_add(roll, label == NULL ? "" : label, &index, error));
  }
  return SHK_OK;
}

shk_status_t shk_saved_result_parse(const char *name, const shk_text_t *text, shk_roll_t *roll,
                                    json_t **out, shk_error_t *error) {
  json_error_t flaw;
  *out = json_loadb(shk_text_get(text), text->length, JSON_REJECT_DUPLICATES, &flaw);
  if (*out == NULL) {
    char reason[sizeof flaw.text];
    shk_json_copy_text(reason, sizeof reason, flaw.text);
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s:%d: %s", name, flaw.line, reason);
  }
  const shk_status_t status = check_outline(*out, roll, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", name);
    json_decref(*out);
    *out = NULL;
  }
  return status;
}

static shk_status_t read_check(const reader_t *reader, const json_t *saved, shk_error_t *error) {
  uint32_t status = 0;
  SHK_TRY(read_word(saved, "status", statuses, SHK_COUNT_OF(statuses), &status, error));
  shk_check_t check = {.status = (shk_check_status_t)status,
                       .seconds = json_number_value(json_object_get(saved, "seconds"))};
  shk_json_copy_text(check.name, sizeof check.name, text_of(saved, "name"));
  shk_json_copy_text(check.summary, sizeof check.summary, text_of(saved, "summary"));
  shk_json_copy_text(check.reason, sizeof check.reason, text_of(saved, "reason"));
  shk_result_add_check(reader->result, &check);
  return SHK_OK;
}

/* The subjects are hosts; or else names, with the hosts that they stand for beside them. */
static shk_status_t read_subjects(const reader_t *reader, const json_t *saved,
                                  shk_finding_t *finding, shk_error_t *error) {
  const json_t *subjects = json_object_get(saved, "subjects");
  const json_t *hosts = json_object_get(saved, "hosts");
  const char *first = json_string_value(json_array_get(subjects, 0));
  const char *second = json_string_value(json_array_get(subjects, 1));
  uint32_t host = 0;
  if (first != NULL && (hosts != NULL || (finding->kind == SHK_KIND_SWITCH &&
                                          !shk_roll_find(reader->roll, first, &host)))) {
    shk_json_copy_text(finding->name, sizeof finding->name, first);
    shk_json_copy_text(finding->rival, sizeof finding->rival, second == NULL ? "" : second);
  } else {
    hosts = subjects;
  }
  finding->hosts = calloc(json_array_size(hosts) + 1, sizeof *finding->hosts);
  if (finding->hosts == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (size_t i = 0; i < json_array_size(hosts); i++) {
    const char *label = json_string_value(json_array_get(hosts, i));
    if (!shk_roll_find(reader->roll, label, &finding->hosts[finding->host_count++])) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not among the \"hosts\"",
                      shk_quote(label == NULL ? "" : label).text);
    }
  }
  return SHK_OK;
}

static double figure_of(const json_t *saved, const char *key) {
  const json_t *figure = json_object_get(saved, key);
  return json_is_number(figure) ? json_number_value(figure) : NAN;
}

static shk_status_t read_particulars(const json_t *saved, shk_finding_t *finding,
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
                             .has_device = json_is_integer(device),
                             .device = (uint32_t)json_integer_value(device),
                             .measured = figure_of(saved, "measured"),
                             .expected = figure_of(saved, "expected")};
  shk_json_copy_text(finding->rail, sizeof finding->rail, text_of(saved, "rail"));
  shk_json_copy_text(finding->unit, sizeof finding->unit, text_of(saved, "unit"));
  shk_json_copy_text(finding->message, sizeof finding->message, text_of(saved, "message"));
  return SHK_OK;
}

/* Two runs measure one fault of the fabric a little differently. Of other faults, a part can have
 * several that only their words tell apart. */
static bool is_same_fault(const shk_finding_t *a, const shk_finding_t *b) {
  const bool of_fabric = !a->has_device && a->fault != SHK_FAULT_MISMATCH &&
                         a->fault != SHK_FAULT_HARDWARE && a->kind != SHK_KIND_CLUSTER;
  return a->kind == b->kind && a->fault == b->fault && a->has_device == b->has_device &&
         a->device == b->device && a->host_count == b->host_count &&
         memcmp(a->hosts, b->hosts, a->host_count * sizeof *a->hosts) == 0 &&
         strcmp(a->rail, b->rail) == 0 && (a->host_count > 0 || strcmp(a->name, b->name) == 0) &&
         (of_fabric || strcmp(a->message, b->message) == 0);
}

static shk_status_t read_finding(const reader_t *reader, const json_t *saved, shk_error_t *error) {
  shk_finding_t finding;
  SHK_TRY(read_particulars(saved, &finding, error));
  const shk_status_t status = read_subjects(reader, saved, &finding, error);
  bool wanted = status == SHK_OK;
  for (size_t i = 0; wanted && i < reader->earlier_findings; i++) {
    wanted = !is_same_fault(&finding, &reader->result->findings[i]);
  }
  if (wanted) {
    char retest[LONGEST_RETEST];
    json_t *evidence = json_object_get(saved, "evidence");
    shk_json_copy_text(retest, sizeof retest, text_of(saved, "retest"));
    finding.retest = retest[0] == '\0' ? NULL : retest;
    finding.evidence = json_is_object(evidence) ? json_incref(evidence) : NULL;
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
      shk_json_copy_text(text, size, json_string_value(note));
      shk_result_note(result, "%s", text);
    }
    free(text);
  }
}

/* The contract promises no list of the healthy. Without it, only a finished run tested its hosts.
 */
static void mark_measured(const reader_t *reader, const json_t *saved, uint32_t verdict) {
  const json_t *tested = json_object_get(saved, "healthy");
  if (tested == NULL && verdict != SHK_VERDICT_INCOMPLETE) {
    tested = json_object_get(saved, "hosts");
  }
  for (size_t i = 0; i < json_array_size(tested); i++) {
    uint32_t host = 0;
    if (shk_roll_find(reader->roll, json_string_value(json_array_get(tested, i)), &host)) {
      reader->result->hosts[host].measured = true;
    }
  }
}

/* A run passes with untested hosts only if the user left them out. */
static void mark_left_out(const reader_t *reader, const json_t *saved, uint32_t verdict) {
  const json_t *untested = verdict == SHK_VERDICT_PASS ? json_object_get(saved, "untested") : NULL;
  for (size_t i = 0; i < json_array_size(untested); i++) {
    uint32_t host = 0;
    if (shk_roll_find(reader->roll, json_string_value(json_array_get(untested, i)), &host)) {
      reader->result->hosts[host].left_out = true;
    }
  }
}

static bool is_derived(const char *key) {
  static const char *const keys[] = {"schema", "verdict", "drill",   "checks", "findings",
                                     "notes",  "hosts",   "healthy", "faulty", "untested"};
  for (size_t i = 0; i < SHK_COUNT_OF(keys); i++) {
    if (strcmp(key, keys[i]) == 0) {
      return true;
    }
  }
  return false;
}

/* Lists are joined. Of anything else the first stays, and the later ones go under "merged". */
static void read_sections(shk_result_t *result, const char *name, json_t *saved) {
  for (void *at = json_object_iter(saved); at != NULL; at = json_object_iter_next(saved, at)) {
    const char *key = json_object_iter_key(at);
    json_t *value = json_object_iter_value(at);
    json_t *known = json_object_get(result->sections, key);
    const bool is_list = strcmp(key, "pingpong") == 0 || strcmp(key, "merged") == 0;
    if (is_derived(key) || (is_list && !json_is_array(value))) {
      continue;
    }
    if (known == NULL) {
      shk_result_set_section(result, key, json_copy(value));
    } else if (json_is_array(known) && json_is_array(value)) {
      result->out_of_memory = json_array_extend(known, value) != 0 || result->out_of_memory;
    } else if (json_equal(known, value) == 0) {
      shk_result_add_row(result, "merged",
                         json_pack("{s:o, s:O}", "file", shk_json_text(name), key, value));
    }
  }
}

/* Whatever a file says or leaves out, a run that did not pass then does not pass now. */
static void keep_verdict(shk_result_t *result, const json_t *saved, uint32_t verdict,
                         size_t first_check) {
  bool explained = json_array_size(json_object_get(saved, "findings")) > 0;
  bool doubtful = verdict != SHK_VERDICT_PASS;
  for (size_t i = first_check; i < result->check_count; i++) {
    explained = explained || result->checks[i].status == SHK_CHECK_INCOMPLETE;
    doubtful = doubtful || result->checks[i].status == SHK_CHECK_FAIL;
  }
  if (doubtful && !explained && json_array_size(json_object_get(saved, "untested")) == 0) {
    shk_result_add_check(result,
                         &(shk_check_t){.name = "saved run",
                                        .reason = "a saved run did not pass, and names no culprit",
                                        .status = SHK_CHECK_INCOMPLETE});
  }
}

static shk_status_t merge(const reader_t *reader, const char *name, json_t *saved,
                          shk_error_t *error) {
  shk_result_t *result = reader->result;
  const size_t first_check = result->check_count;
  uint32_t verdict = 0;
  SHK_TRY(read_word(saved, "verdict", verdicts, SHK_COUNT_OF(verdicts), &verdict, error));
  SHK_TRY(read_list(reader, saved, "checks", read_check, error));
  SHK_TRY(read_list(reader, saved, "findings", read_finding, error));
  keep_verdict(result, saved, verdict, first_check);
  mark_measured(reader, saved, verdict);
  mark_left_out(reader, saved, verdict);
  read_notes(result, json_object_get(saved, "notes"));
  read_sections(result, name, saved);
  if (result->drill[0] == '\0') {
    shk_json_copy_text(result->drill, sizeof result->drill, text_of(saved, "drill"));
  }
  return SHK_OK;
}

shk_status_t shk_saved_result_merge(const char *name, json_t *saved, const shk_roll_t *roll,
                                    shk_result_t *result, shk_error_t *error) {
  const reader_t reader = {
      .roll = roll, .result = result, .earlier_findings = result->finding_count};
  const shk_status_t status = merge(&reader, name, saved, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", name);
  }
  return status;
}
