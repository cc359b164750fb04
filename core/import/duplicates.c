#include "core/import/duplicates.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/report/members.h"
#include "core/report/nodes.h"

/* A number is a figure unless it is part of a name, as in "fp32" and "GPU 3". */
static const char *skip_figure(const char *start, const char *at) {
  const bool in_name = (at > start && isalnum((unsigned char)at[-1])) ||
                       (at - start >= 4 && strncmp(at - 4, "GPU ", 4) == 0);
  return in_name || !isdigit((unsigned char)*at) ? at : at + strspn(at, "0123456789.,e+-");
}

/* Compares only up to the first semicolon; the rest of a message says how it was found. */
static bool differ_only_in_figures(const char *a, const char *b) {
  const char *left = skip_figure(a, a);
  const char *right = skip_figure(b, b);
  while (*left == *right && *left != '\0' && *left != ';') {
    left = skip_figure(a, left + 1);
    right = skip_figure(b, right + 1);
  }
  return (*left == '\0' || *left == ';') && (*right == '\0' || *right == ';');
}

/* A node or link has at most one fabric fault of each kind. It can have several other faults, which
 * only their messages tell apart. */
static bool describe_same_fault(const shk_finding_t *a, const shk_finding_t *b) {
  if (a->fault == SHK_FAULT_MISMATCH || a->fault == SHK_FAULT_HARDWARE) {
    return strcmp(a->message, b->message) == 0;
  }
  return (!a->has_device && a->kind != SHK_KIND_CLUSTER) ||
         differ_only_in_figures(a->message, b->message);
}

static bool is_reversed_link(const shk_finding_t *a, const shk_finding_t *b) {
  return a->kind == SHK_KIND_LINK && a->host_count == 2 && a->hosts[0] == b->hosts[1] &&
         a->hosts[1] == b->hosts[0];
}

bool shk_finding_merge_duplicate(shk_finding_t *known, const shk_finding_t *other) {
  if (known->kind != other->kind || known->fault != other->fault ||
      known->has_device != other->has_device || known->device != other->device ||
      known->host_count != other->host_count || strcmp(known->rail, other->rail) != 0 ||
      (known->host_count == 0 && strcmp(known->name, other->name) != 0)) {
    return false;
  }
  const bool reversed = is_reversed_link(known, other);
  if (!(reversed ||
        memcmp(known->hosts, other->hosts, known->host_count * sizeof *known->hosts) == 0) ||
      !describe_same_fault(known, other)) {
    return false;
  }
  const bool one_way = known->direction == SHK_DIRECTION_TX || known->direction == SHK_DIRECTION_RX;
  if (one_way && other->direction != SHK_DIRECTION_NONE &&
      (other->direction == SHK_DIRECTION_BOTH ||
       (other->direction == known->direction) == reversed)) {
    known->direction = SHK_DIRECTION_BOTH;
    shk_format_append(known->message, sizeof known->message, "; in another run, the other way too");
  }
  return true;
}

/* Its "run" is then only that of its first file. */
static bool is_merge(const json_t *saved) {
  return json_object_get(saved, "merged") != NULL ||
         json_object_get(json_array_get(json_object_get(saved, "checks"), 0), "files") != NULL;
}

void shk_merge_label_row(json_t *row, json_t *file, const json_t *saved) {
  if (json_object_get(row, "file") != NULL) {
    return;
  }
  (void)json_object_set(row, "file", file);
  json_t *started = json_object_get(json_object_get(saved, "run"), "started");
  if (json_is_string(started) && !is_merge(saved)) {
    (void)json_object_set(row, "started", started);
  }
}

/* A key for `seen`: the row without its "file" and "started". NULL if memory runs out. */
static char *identify(const char *section, json_t *row) {
  json_t *bare = json_copy(row);
  (void)json_object_del(bare, "file");
  (void)json_object_del(bare, "started");
  json_t *pair = json_pack("[s, o]", section, bare);
  char *key = json_dumps(pair, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(7));
  json_decref(pair);
  return key;
}

static bool is_later(const json_t *row, const json_t *other) {
  return strcmp(shk_member_text(row, "started"), shk_member_text(other, "started")) > 0;
}

/* `seen` maps each row to the first result that had it, and to that copy of the row. The copy is
 * relabelled with the latest run that has the same row. */
static bool deduplicate_section(json_t *entry, const char *section, json_t *rows, json_t *seen) {
  json_t *kept = json_array();
  bool whole = true;
  for (size_t i = 0; whole && i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    char *key = identify(section, row);
    const json_t *first = key == NULL ? NULL : json_object_get(seen, key);
    json_t *duplicate = json_array_get(first, 1);
    shk_merge_label_row(row, json_array_get(entry, 0), json_array_get(entry, 1));
    if (first == NULL || json_array_get(first, 0) == entry) {
      whole = key != NULL && json_object_set_new(seen, key, json_pack("[O, O]", entry, row)) == 0 &&
              json_array_append(kept, row) == 0;
    } else if (is_later(row, duplicate)) {
      whole = json_object_update(duplicate, row) == 0;
    }
    free(key);
  }
  whole = whole && json_array_clear(rows) == 0 && json_array_extend(rows, kept) == 0;
  json_decref(kept);
  return whole;
}

shk_status_t shk_merge_drop_duplicate_rows(json_t *results, shk_error_t *error) {
  static const char *const sections[] = {"pingpong", "collectives", "devices",      "inventory",
                                         "tests",    "nccl_tests",  "node_figures", "switches"};
  json_t *seen = json_object();
  bool whole = seen != NULL;
  for (size_t i = 0; i < json_array_size(results); i++) {
    json_t *entry = json_array_get(results, i);
    for (size_t k = 0; whole && k < SHK_COUNT_OF(sections); k++) {
      json_t *rows = json_object_get(json_array_get(entry, 1), sections[k]);
      whole = !json_is_array(rows) || deduplicate_section(entry, sections[k], rows, seen);
    }
  }
  json_decref(seen);
  return whole ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

static bool is_suite_or_log(const json_t *saved) {
  return json_object_get(saved, "pingpong") == NULL &&
         (json_object_get(saved, "tests") != NULL || json_object_get(saved, "nccl_tests") != NULL);
}

static void set_missed(const json_t *labels, bool missed, const shk_host_table_t *host_table,
                       shk_result_t *result) {
  for (size_t i = 0; i < json_array_size(labels); i++) {
    uint32_t host = 0;
    if (shk_host_table_find(host_table, json_string_value(json_array_get(labels, i)), &host) &&
        !result->hosts[host].measured) {
      result->hosts[host].missed = missed;
    }
  }
}

void shk_merge_mark_untested(const json_t *results, const shk_host_table_t *host_table,
                             shk_result_t *result) {
  for (size_t i = 0; i < json_array_size(results); i++) {
    const json_t *saved = json_array_get(json_array_get(results, i), 1);
    if (strcmp(shk_member_text(saved, "verdict"), "pass") != 0) {
      set_missed(json_object_get(saved, "untested"), true, host_table, result);
    }
  }
  for (size_t i = 0; i < json_array_size(results); i++) {
    const json_t *saved = json_array_get(json_array_get(results, i), 1);
    if (!is_suite_or_log(saved)) {
      set_missed(shk_saved_tested_hosts(saved), false, host_table, result);
    }
  }
}

shk_status_t shk_merge_blame_nodes(shk_result_t *result, shk_error_t *error) {
  shk_nodes_t nodes;
  if (!shk_nodes_gather(result, &nodes)) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (uint32_t i = 0; i < result->host_count; i++) {
    shk_host_t *host = &result->hosts[i];
    if (host->node != NULL && strcmp(host->label, host->node) == 0 &&
        nodes.states[nodes.of_host[i]] >= SHK_HOST_AFFECTED) {
      host->blame = nodes.states[nodes.of_host[i]];
    }
  }
  shk_nodes_free(&nodes);
  return SHK_OK;
}

const json_t *shk_saved_tested_hosts(const json_t *saved) {
  const json_t *healthy = json_object_get(saved, "healthy");
  return healthy != NULL || strcmp(shk_member_text(saved, "verdict"), "incomplete") == 0
             ? healthy
             : json_object_get(saved, "hosts");
}
