#include "core/archive/overlap.h"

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

/* Compares up to the first semicolon, after which come the circumstances. */
static bool differ_only_in_figures(const char *a, const char *b) {
  const char *left = skip_figure(a, a);
  const char *right = skip_figure(b, b);
  while (*left == *right && *left != '\0' && *left != ';') {
    left = skip_figure(a, left + 1);
    right = skip_figure(b, right + 1);
  }
  return (*left == '\0' || *left == ';') && (*right == '\0' || *right == ';');
}

/* A part has one fault of the fabric of each kind. It can have several of the others, which only
 * their words tell apart. */
static bool tell_the_same(const shk_finding_t *a, const shk_finding_t *b) {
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

bool shk_finding_absorb(shk_finding_t *known, const shk_finding_t *other) {
  if (known->kind != other->kind || known->fault != other->fault ||
      known->has_device != other->has_device || known->device != other->device ||
      known->host_count != other->host_count || strcmp(known->rail, other->rail) != 0 ||
      (known->host_count == 0 && strcmp(known->name, other->name) != 0)) {
    return false;
  }
  const bool reversed = is_reversed_link(known, other);
  if (!(reversed ||
        memcmp(known->hosts, other->hosts, known->host_count * sizeof *known->hosts) == 0) ||
      !tell_the_same(known, other)) {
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

void shk_overlap_label_row(json_t *row, json_t *file, const json_t *saved) {
  if (json_object_get(row, "file") != NULL) {
    return;
  }
  (void)json_object_set(row, "file", file);
  json_t *started = json_object_get(json_object_get(saved, "run"), "started");
  if (json_is_string(started) && !is_merge(saved)) {
    (void)json_object_set(row, "started", started);
  }
}

/* The row but for its label, as a key of `seen`; NULL if memory runs out. */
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

/* `seen` has, for each row, the entry of the first result that had it, and the row itself. That
 * stands for the latest of the runs that measured just the same. */
static bool sort_section(json_t *entry, const char *section, json_t *rows, json_t *seen) {
  json_t *kept = json_array();
  bool whole = true;
  for (size_t i = 0; whole && i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    char *key = identify(section, row);
    const json_t *first = key == NULL ? NULL : json_object_get(seen, key);
    json_t *twin = json_array_get(first, 1);
    shk_overlap_label_row(row, json_array_get(entry, 0), json_array_get(entry, 1));
    if (first == NULL || json_array_get(first, 0) == entry) {
      whole = key != NULL && json_object_set_new(seen, key, json_pack("[O, O]", entry, row)) == 0 &&
              json_array_append(kept, row) == 0;
    } else if (is_later(row, twin)) {
      whole = json_object_update(twin, row) == 0;
    }
    free(key);
  }
  whole = whole && json_array_clear(rows) == 0 && json_array_extend(rows, kept) == 0;
  json_decref(kept);
  return whole;
}

shk_status_t shk_overlap_sort_rows(json_t *results, shk_error_t *error) {
  static const char *const sections[] = {"pingpong", "collectives", "devices",      "inventory",
                                         "tests",    "nccl_tests",  "node_figures", "switches"};
  json_t *seen = json_object();
  bool whole = seen != NULL;
  for (size_t i = 0; i < json_array_size(results); i++) {
    json_t *entry = json_array_get(results, i);
    for (size_t k = 0; whole && k < SHK_COUNT_OF(sections); k++) {
      json_t *rows = json_object_get(json_array_get(entry, 1), sections[k]);
      whole = !json_is_array(rows) || sort_section(entry, sections[k], rows, seen);
    }
  }
  json_decref(seen);
  return whole ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

static bool is_second_hand(const json_t *saved) {
  return json_object_get(saved, "pingpong") == NULL &&
         (json_object_get(saved, "tests") != NULL || json_object_get(saved, "nccl_tests") != NULL);
}

static void set_missed(const json_t *labels, bool missed, const shk_roll_t *roll,
                       shk_result_t *result) {
  for (size_t i = 0; i < json_array_size(labels); i++) {
    uint32_t host = 0;
    if (shk_roll_find(roll, json_string_value(json_array_get(labels, i)), &host) &&
        !result->hosts[host].measured) {
      result->hosts[host].missed = missed;
    }
  }
}

void shk_overlap_mark_missed(const json_t *results, const shk_roll_t *roll, shk_result_t *result) {
  for (size_t i = 0; i < json_array_size(results); i++) {
    const json_t *saved = json_array_get(json_array_get(results, i), 1);
    if (strcmp(shk_member_text(saved, "verdict"), "pass") != 0) {
      set_missed(json_object_get(saved, "untested"), true, roll, result);
    }
  }
  for (size_t i = 0; i < json_array_size(results); i++) {
    const json_t *saved = json_array_get(json_array_get(results, i), 1);
    if (!is_second_hand(saved)) {
      set_missed(shk_saved_tested_hosts(saved), false, roll, result);
    }
  }
}

shk_status_t shk_overlap_blame_nodes(shk_result_t *result, shk_error_t *error) {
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
