#include "core/archive/roll.h"

#include <stdlib.h>
#include <string.h>

/* What a run calls the node of a rank that never said where it is. */
#define UNKNOWN_NODE "unknown"

enum { MOST_RANK_DIGITS = 10 };

typedef struct {
  const char *label;
  uint32_t index;
} entry_t;

/* The slash before the rank, or NULL. */
static const char *find_rank(const char *label) {
  const char *slash = strrchr(label, '/');
  const size_t digits = slash == NULL ? 0 : strspn(slash + 1, "0123456789");
  return digits > 0 && digits <= MOST_RANK_DIGITS && slash[1 + digits] == '\0' ? slash : NULL;
}

static void copy_node(const char *label, char *node, size_t size) {
  const char *slash = find_rank(label);
  const size_t length = slash == NULL ? strlen(label) : (size_t)(slash - label);
  shk_format(node, size, "%.*s", (int)SHK_MIN(length, size), label);
}

shk_status_t shk_label_check(const char *label, shk_error_t *error) {
  char node[2 * SHK_HOST_NAME_SIZE];
  copy_node(label, node, sizeof node);
  return shk_host_name_check(node, error);
}

shk_status_t shk_roll_add(shk_roll_t *roll, const char *label, uint32_t *index,
                          shk_error_t *error) {
  if (shk_nameset_find(&roll->labels, label, index)) {
    return SHK_OK;
  }
  SHK_TRY(shk_label_check(label, error));
  if (roll->labels.count == SHK_MAX_HOSTS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d hosts", SHK_MAX_HOSTS);
  }
  return shk_nameset_add(&roll->labels, label, index, error);
}

static int compare_entries(const void *left, const void *right) {
  const char *a = ((const entry_t *)left)->label;
  const char *b = ((const entry_t *)right)->label;
  const int kinds = (find_rank(a) != NULL) - (find_rank(b) != NULL);
  return kinds != 0 ? kinds : shk_host_name_compare(a, b);
}

static bool has_domain(const char *label) {
  return find_rank(label) == NULL && strchr(label, '.') != NULL && !shk_host_is_address(label);
}

/* The label with a domain that this one without stands for, or itself. */
static uint32_t full_label(const shk_roll_t *roll, const shk_hostlist_t *full, uint32_t index) {
  const char *label = roll->labels.names[index];
  uint32_t found = 0;
  if (!has_domain(label) && find_rank(label) == NULL &&
      shk_hostlist_find_loosely(full, label, &found) == SHK_HOST_FOUND) {
    (void)shk_nameset_find(&roll->labels, shk_hostlist_name(full, found), &index);
  }
  return index;
}

static shk_status_t add_host(const char *label, shk_result_t *result, shk_hostlist_t *nodes,
                             shk_error_t *error) {
  char node[SHK_HOST_NAME_SIZE];
  copy_node(label, node, sizeof node);
  const bool is_rank = find_rank(label) != NULL;
  shk_result_add_host(result, label, is_rank && strcmp(node, UNKNOWN_NODE) == 0 ? NULL : node);
  if (result->out_of_memory) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  return is_rank ? SHK_OK : shk_hostlist_add(nodes, node, error);
}

static shk_status_t call(shk_roll_t *roll, entry_t *entries, shk_hostlist_t *full,
                         shk_result_t *result, shk_hostlist_t *nodes, shk_error_t *error) {
  const uint32_t count = roll->labels.count;
  for (uint32_t i = 0; i < count; i++) {
    entries[i] = (entry_t){.label = roll->labels.names[i], .index = i};
    SHK_TRY(has_domain(entries[i].label) ? shk_hostlist_add(full, entries[i].label, error)
                                         : SHK_OK);
  }
  qsort(entries, count, sizeof *entries, compare_entries);
  for (uint32_t i = 0; i < count; i++) {
    if (full_label(roll, full, entries[i].index) == entries[i].index) {
      roll->hosts[entries[i].index] = result->host_count;
      SHK_TRY(add_host(entries[i].label, result, nodes, error));
    }
  }
  for (uint32_t i = 0; i < count; i++) {
    roll->hosts[i] = roll->hosts[full_label(roll, full, i)];
  }
  return SHK_OK;
}

shk_status_t shk_roll_call(shk_roll_t *roll, shk_result_t *result, shk_hostlist_t *nodes,
                           shk_error_t *error) {
  roll->hosts = calloc((size_t)roll->labels.count + 1, sizeof *roll->hosts);
  entry_t *entries = calloc((size_t)roll->labels.count + 1, sizeof *entries);
  shk_hostlist_t *full = shk_hostlist_create();
  const shk_status_t status = roll->hosts == NULL || entries == NULL || full == NULL
                                  ? SHK_FAIL_NO_MEMORY(error)
                                  : call(roll, entries, full, result, nodes, error);
  shk_hostlist_destroy(full);
  free(entries);
  return status;
}

bool shk_roll_find(const shk_roll_t *roll, const char *label, uint32_t *host) {
  uint32_t index = 0;
  const bool found = label != NULL && shk_nameset_find(&roll->labels, label, &index);
  if (found) {
    *host = roll->hosts[index];
  }
  return found;
}

void shk_roll_free(shk_roll_t *roll) {
  shk_nameset_free(&roll->labels);
  free(roll->hosts);
  roll->hosts = NULL;
}
