#include "core/report/maps/host_order.h"

#include <stdlib.h>
#include <string.h>

#define NO_POSITION UINT32_MAX

static void replace_rows(shk_result_t *result, const char *rail, const shk_switches_t *switches) {
  size_t kept = 0;
  SHK_EACH (row, result->rows.switches) {
    if (strcmp(row->rail, rail) != 0) {
      result->rows.switches.items[kept++] = *row;
    }
  }
  result->rows.switches.count = kept;
  for (uint32_t i = 0; i < switches->count && switches->items[i].level == 0; i++) {
    const shk_switch_t *leaf = &switches->items[i];
    shk_text_t nodes = {0};
    shk_result_list_hosts(result, leaf->hosts, leaf->host_count, false, &nodes);
    const shk_switch_row_t row = {
        .rail = rail, .name = leaf->name, .nodes = shk_pool_take(&result->pool, &nodes)};
    SHK_ADD_ROW(result, switches, &row);
  }
}

shk_status_t shk_result_record_switches(shk_result_t *result, const shk_topology_t *topology,
                                        const char *rail, const char *nic, shk_error_t *error) {
  shk_hostlist_t *nodes = shk_result_whole_nodes(result);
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
  shk_host_order_t *host_order;
  uint32_t count;
} builder_t;

static void append_host(builder_t *builder, uint32_t host) {
  if (builder->host_order->positions[host] == NO_POSITION) {
    builder->host_order->positions[host] = builder->count;
    builder->host_order->hosts[builder->count++] = host;
  }
}

static shk_status_t append_named(void *context, const char *name, shk_error_t *error) {
  (void)error;
  builder_t *builder = context;
  uint32_t host = 0;
  if (shk_hostlist_find_loosely(builder->nodes, name, &host) == SHK_HOST_FOUND) {
    append_host(builder, host);
  }
  return SHK_OK;
}

/* Merged runs may each have a row for one switch, so its rows are gathered first. */
static shk_status_t append_switches(builder_t *builder, const shk_result_t *result,
                                    const char *rail, shk_error_t *error) {
  shk_host_order_t *host_order = builder->host_order;
  const size_t count = result->rows.switches.count;
  shk_text_t *lists = calloc(count + 1, sizeof *lists);
  if (lists == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  shk_status_t status = SHK_OK;
  for (size_t i = 0; i < count && status == SHK_OK; i++) {
    const shk_switch_row_t *row = &result->rows.switches.items[i];
    uint32_t index = 0;
    if (strcmp(row->rail, rail) == 0) {
      status = shk_nameset_add(&host_order->switches, row->name, &index, error);
      shk_text_add(&lists[index], "%s ", row->nodes);
    }
  }
  for (size_t i = 0; i < count; i++) {
    /* A list that was damaged leaves its nodes among those without a switch. */
    (void)shk_hostlist_expand(shk_text_get(&lists[i]), append_named, builder, NULL);
    host_order->ends[i] = builder->count;
    shk_text_free(&lists[i]);
  }
  free(lists);
  return status;
}

shk_status_t shk_host_order_make(const shk_result_t *result, const char *rail,
                                 shk_host_order_t *host_order, shk_error_t *error) {
  const size_t room = (size_t)result->host_count + 1;
  *host_order =
      (shk_host_order_t){.hosts = calloc(room, sizeof(uint32_t)),
                         .positions = calloc(room, sizeof(uint32_t)),
                         .ends = calloc(result->rows.switches.count + 1, sizeof(uint32_t))};
  shk_hostlist_t *nodes = shk_result_whole_nodes(result);
  if (host_order->hosts == NULL || host_order->positions == NULL || host_order->ends == NULL ||
      nodes == NULL) {
    shk_hostlist_destroy(nodes);
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    host_order->positions[host] = NO_POSITION;
  }
  builder_t builder = {.nodes = nodes, .host_order = host_order};
  const shk_status_t status = append_switches(&builder, result, rail, error);
  for (uint32_t host = 0; host < result->host_count; host++) {
    append_host(&builder, host);
  }
  shk_hostlist_destroy(nodes);
  return status;
}

void shk_host_order_free(shk_host_order_t *host_order) {
  free(host_order->hosts);
  free(host_order->positions);
  free(host_order->ends);
  shk_nameset_free(&host_order->switches);
  *host_order = (shk_host_order_t){0};
}
