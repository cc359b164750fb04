#include "core/report/maps/seating.h"

#include <stdlib.h>
#include <string.h>

#include "core/report/members.h"

#define SECTION "switches"
#define UNSEATED UINT32_MAX

/* Whole nodes come first among a result's hosts, so the indexes are the same in both. NULL for
 * want of memory. */
static shk_hostlist_t *list_nodes(const shk_result_t *result) {
  shk_hostlist_t *nodes = shk_hostlist_create();
  for (uint32_t i = 0; nodes != NULL && i < result->host_count; i++) {
    const shk_host_t *host = &result->hosts[i];
    if (host->node == NULL || strcmp(host->node, host->label) != 0 ||
        shk_hostlist_add(nodes, host->node, NULL) != SHK_OK) {
      break;
    }
  }
  return nodes;
}

static void replace_rows(shk_result_t *result, const char *rail, const shk_switches_t *switches) {
  json_t *rows = json_object_get(result->sections, SECTION);
  for (size_t i = json_array_size(rows); i-- > 0;) {
    if (strcmp(shk_member_text(json_array_get(rows, i), "rail"), rail) == 0) {
      (void)json_array_remove(rows, i);
    }
  }
  for (uint32_t i = 0; i < switches->count && switches->items[i].level == 0; i++) {
    const shk_switch_t *leaf = &switches->items[i];
    shk_text_t nodes = {0};
    shk_result_list_hosts(result, leaf->hosts, leaf->host_count, false, &nodes);
    shk_result_add_row(
        result, SECTION,
        json_pack("{s:o, s:o, s:o}", "rail", shk_json_text(rail), "name", shk_json_text(leaf->name),
                  "nodes", shk_json_text(shk_text_get(&nodes))));
    shk_text_free(&nodes);
  }
}

shk_status_t shk_seating_record(shk_result_t *result, const shk_topology_t *topology,
                                const char *rail, const char *nic, shk_error_t *error) {
  shk_hostlist_t *nodes = list_nodes(result);
  shk_switches_t switches = {0};
  const shk_status_t status = nodes == NULL
                                  ? SHK_FAIL_NO_MEMORY(error)
                                  : shk_topology_switches(topology, nodes, nic, &switches, error);
  shk_hostlist_destroy(nodes);
  if (status == SHK_OK) {
    if (switches.count > 0) {
      replace_rows(result, rail, &switches);
    }
    shk_switches_free(&switches);
  }
  return status;
}

typedef struct {
  const shk_hostlist_t *nodes;
  shk_seating_t *seating;
  uint32_t seated;
} usher_t;

static void seat(usher_t *usher, uint32_t host) {
  if (usher->seating->places[host] == UNSEATED) {
    usher->seating->places[host] = usher->seated;
    usher->seating->hosts[usher->seated++] = host;
  }
}

static shk_status_t seat_named(void *context, const char *name, shk_error_t *error) {
  (void)error;
  usher_t *usher = context;
  uint32_t host = 0;
  if (shk_hostlist_find_loosely(usher->nodes, name, &host) == SHK_HOST_FOUND) {
    seat(usher, host);
  }
  return SHK_OK;
}

/* Merged runs may each have a row for one switch, so its rows are gathered first. */
static shk_status_t seat_switches(usher_t *usher, const json_t *rows, const char *rail,
                                  shk_error_t *error) {
  shk_seating_t *seating = usher->seating;
  shk_text_t *lists = calloc(json_array_size(rows) + 1, sizeof *lists);
  if (lists == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  shk_status_t status = SHK_OK;
  for (size_t i = 0; i < json_array_size(rows) && status == SHK_OK; i++) {
    const json_t *row = json_array_get(rows, i);
    uint32_t index = 0;
    if (strcmp(shk_member_text(row, "rail"), rail) == 0) {
      status = shk_nameset_add(&seating->switches, shk_member_text(row, "name"), &index, error);
      shk_text_add(&lists[index], "%s ", shk_member_text(row, "nodes"));
    }
  }
  for (size_t i = 0; i < json_array_size(rows); i++) {
    /* A list that was damaged leaves its nodes among those without a switch. */
    (void)shk_hostlist_expand(shk_text_get(&lists[i]), seat_named, usher, NULL);
    seating->ends[i] = usher->seated;
    shk_text_free(&lists[i]);
  }
  free(lists);
  return status;
}

shk_status_t shk_seating_make(const shk_result_t *result, const char *rail, shk_seating_t *seating,
                              shk_error_t *error) {
  const json_t *rows = json_object_get(result->sections, SECTION);
  const size_t room = (size_t)result->host_count + 1;
  *seating = (shk_seating_t){.hosts = calloc(room, sizeof(uint32_t)),
                             .places = calloc(room, sizeof(uint32_t)),
                             .ends = calloc(json_array_size(rows) + 1, sizeof(uint32_t))};
  shk_hostlist_t *nodes = list_nodes(result);
  if (seating->hosts == NULL || seating->places == NULL || seating->ends == NULL || nodes == NULL) {
    shk_hostlist_destroy(nodes);
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    seating->places[host] = UNSEATED;
  }
  usher_t usher = {.nodes = nodes, .seating = seating};
  const shk_status_t status = seat_switches(&usher, rows, rail, error);
  for (uint32_t host = 0; host < result->host_count; host++) {
    seat(&usher, host);
  }
  shk_hostlist_destroy(nodes);
  return status;
}

void shk_seating_free(shk_seating_t *seating) {
  free(seating->hosts);
  free(seating->places);
  free(seating->ends);
  shk_nameset_free(&seating->switches);
  *seating = (shk_seating_t){0};
}
