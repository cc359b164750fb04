#include "core/report/result.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/hostlist.h"

static void *checked(shk_result_t *result, void *memory) {
  result->out_of_memory = result->out_of_memory || memory == NULL;
  return memory;
}

static char *copy_of(shk_result_t *result, const char *text) {
  return text == NULL ? NULL : checked(result, strdup(text));
}

json_t *shk_json_text(const char *text) {
  json_t *value = json_string(text);
  char *plain = value == NULL ? strdup(text) : NULL;
  if (plain != NULL) {
    for (char *at = plain; *at != '\0'; at++) {
      if ((unsigned char)*at > 0x7FU) {
        *at = '?';
      }
    }
    value = json_string(plain);
    free(plain);
  }
  return value;
}

static void note_domain(shk_result_t *result, const char *node) {
  if (node != NULL && result->domain == NULL) {
    result->domain = shk_host_domain(node);
  } else if (node != NULL && strcmp(result->domain, shk_host_domain(node)) != 0) {
    result->domain = "";
  }
}

void shk_result_add_host(shk_result_t *result, const char *label, const char *node) {
  shk_host_t *grown = checked(result, shk_array_reserve(result->hosts, &result->host_capacity,
                                                        result->host_count + 1, sizeof *grown));
  if (grown == NULL) {
    return;
  }
  result->hosts = grown;
  char *own_label = copy_of(result, label);
  if (own_label != NULL) {
    grown[result->host_count++] = (shk_host_t){.label = own_label, .node = copy_of(result, node)};
    note_domain(result, grown[result->host_count - 1].node);
  }
}

void shk_result_add_check(shk_result_t *result, const shk_check_t *check) {
  shk_check_t *grown = checked(result, shk_array_reserve(result->checks, &result->check_capacity,
                                                         result->check_count + 1, sizeof *grown));
  if (grown != NULL) {
    result->checks = grown;
    grown[result->check_count++] = *check;
  } else {
    json_decref(check->files);
  }
}

static void blame_hosts(shk_result_t *result, const shk_finding_t *finding) {
  const bool indirect = finding->kind == SHK_KIND_SWITCH || finding->kind == SHK_KIND_CLUSTER;
  const shk_host_state_t blame = indirect ? SHK_HOST_AFFECTED : SHK_HOST_FAULTY;
  for (uint32_t i = 0; i < finding->host_count; i++) {
    shk_host_t *host = &result->hosts[finding->hosts[i]];
    if (host->blame < blame) {
      host->blame = blame;
    }
  }
}

static void free_finding(shk_finding_t *finding) {
  free(finding->hosts);
  free(finding->retest);
  json_decref(finding->evidence);
  json_decref(finding->files);
}

void shk_result_add_finding(shk_result_t *result, const shk_finding_t *finding) {
  shk_finding_t own = *finding;
  own.retest = copy_of(result, finding->retest);
  own.hosts = checked(result, calloc((size_t)finding->host_count + 1, sizeof *own.hosts));
  shk_finding_t *grown =
      checked(result, shk_array_reserve(result->findings, &result->finding_capacity,
                                        result->finding_count + 1, sizeof *grown));
  result->findings = grown == NULL ? result->findings : grown;
  if (grown == NULL || own.hosts == NULL) {
    free_finding(&own);
    return;
  }
  for (uint32_t i = 0; i < own.host_count; i++) {
    own.hosts[i] = finding->hosts[i];
  }
  grown[result->finding_count++] = own;
  blame_hosts(result, finding);
}

void shk_result_drop_finding(shk_result_t *result, size_t index) {
  shk_finding_t *finding = &result->findings[index];
  free_finding(finding);
  result->finding_count--;
  memmove(finding, finding + 1, (result->finding_count - index) * sizeof *finding);
}

static bool differ_only_in_rail(const shk_finding_t *a, const shk_finding_t *b) {
  return a->kind == b->kind && a->fault == b->fault && a->host_count == b->host_count &&
         memcmp(a->hosts, b->hosts, a->host_count * sizeof *a->hosts) == 0 && a->rail[0] != '\0' &&
         b->rail[0] != '\0' && strcmp(a->name, b->name) == 0;
}

static void merge_duplicates(shk_result_t *result, size_t index) {
  shk_finding_t *finding = &result->findings[index];
  size_t kept = index + 1;
  for (size_t i = index + 1; i < result->finding_count; i++) {
    shk_finding_t *other = &result->findings[i];
    if (differ_only_in_rail(finding, other)) {
      finding->direction =
          other->direction == finding->direction ? finding->direction : SHK_DIRECTION_BOTH;
      free_finding(other);
    } else {
      result->findings[kept++] = *other;
    }
  }
  result->finding_count = kept;
}

void shk_result_merge_rails(shk_result_t *result, size_t first, uint32_t rail_count) {
  for (size_t i = first; i < result->finding_count && rail_count > 1; i++) {
    shk_finding_t *finding = &result->findings[i];
    uint32_t rails = 1;
    for (size_t k = i + 1; k < result->finding_count; k++) {
      rails += differ_only_in_rail(finding, &result->findings[k]) ? 1 : 0;
    }
    if (rails == rail_count) {
      merge_duplicates(result, i);
      shk_format_append(finding->message, sizeof finding->message, "; on every rail, %s first",
                        finding->rail);
      finding->rail[0] = '\0';
    }
  }
}

void shk_result_note(shk_result_t *result, const char *format, ...) {
  shk_text_t text = {0};
  va_list arguments;
  va_start(arguments, format);
  shk_text_vadd(&text, format, arguments);
  va_end(arguments);
  result->notes = result->notes == NULL ? json_array() : result->notes;
  if (json_array_append_new(result->notes, shk_json_text(shk_text_get(&text))) != 0) {
    result->out_of_memory = true;
  }
  shk_text_free(&text);
}

void shk_result_set_section(shk_result_t *result, const char *name, json_t *value) {
  result->sections = result->sections == NULL ? json_object() : result->sections;
  if (json_object_set_new(result->sections, name, value) != 0) {
    result->out_of_memory = true;
  }
}

void shk_result_add_row(shk_result_t *result, const char *name, json_t *row) {
  if (json_object_get(result->sections, name) == NULL) {
    shk_result_set_section(result, name, json_array());
  }
  if (json_array_append_new(json_object_get(result->sections, name), row) != 0) {
    result->out_of_memory = true;
  }
}

shk_verdict_t shk_result_verdict(const shk_result_t *result) {
  if (result->finding_count > 0) {
    return SHK_VERDICT_FAIL;
  }
  bool tested = false;
  bool unfinished = result->out_of_memory;
  for (size_t i = 0; i < result->check_count; i++) {
    if (result->checks[i].status == SHK_CHECK_FAIL) {
      return SHK_VERDICT_FAIL; /* a suite can fail without a finding */
    }
    tested = tested || result->checks[i].status == SHK_CHECK_PASS;
    unfinished = unfinished || result->checks[i].status == SHK_CHECK_INCOMPLETE;
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    unfinished = unfinished || (shk_result_host_state(result, host) == SHK_HOST_UNTESTED &&
                                !result->hosts[host].left_out);
  }
  return tested && !unfinished ? SHK_VERDICT_PASS : SHK_VERDICT_INCOMPLETE;
}

shk_host_state_t shk_result_host_state(const shk_result_t *result, uint32_t host) {
  const shk_host_t *entry = &result->hosts[host];
  if (entry->blame != SHK_HOST_UNTESTED) {
    return entry->blame;
  }
  return entry->measured && !entry->missed ? SHK_HOST_HEALTHY : SHK_HOST_UNTESTED;
}

void shk_result_free(shk_result_t *result) {
  for (uint32_t i = 0; i < result->host_count; i++) {
    free(result->hosts[i].label);
    free(result->hosts[i].node);
  }
  for (size_t i = 0; i < result->finding_count; i++) {
    free_finding(&result->findings[i]);
  }
  for (size_t i = 0; i < result->check_count; i++) {
    json_decref(result->checks[i].files);
  }
  free(result->hosts);
  free(result->checks);
  free(result->findings);
  free(result->folder);
  json_decref(result->notes);
  json_decref(result->sections);
  shk_text_free(&result->tables);
  *result = (shk_result_t){0};
}
