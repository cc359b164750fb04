#include "core/report/maps/host_order.h"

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
                                        const char *rail, shk_error_t *error) {
  shk_hostlist_t *nodes = shk_result_whole_nodes(result);
  shk_switches_t switches = {0};
  const shk_status_t status = nodes == NULL
                                  ? SHK_FAIL_NO_MEMORY(error)
                                  : shk_topology_switches(topology, nodes, rail, &switches, error);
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
  const shk_result_t *result;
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
  const uint32_t host = shk_result_find_host(builder->result, name);
  if (host != SHK_NO_HOST) {
    append_host(builder, host);
  }
  return SHK_OK;
}

/* Merged runs may each have a row for one switch, so its rows are gathered first. */
static void append_switches(shk_pool_t *pool, builder_t *builder, const char *rail) {
  SHK_DICT(shk_text_t) nodes = {0};
  SHK_EACH (row, builder->result->rows.switches) {
    shk_text_t *list = strcmp(row->rail, rail) == 0 ? SHK_DICT_AT(pool, &nodes, row->name) : NULL;
    if (list != NULL) {
      shk_text_add(list, "%s ", row->nodes);
    }
  }
  builder->host_order->switches = nodes.keys;
  SHK_EACH (list, nodes) {
    /* A list that was damaged leaves its nodes among those without a switch. */
    (void)shk_hostlist_expand(shk_pool_take(pool, list), append_named, builder, NULL);
    builder->host_order->ends[list - nodes.items] = builder->count;
  }
}

bool shk_host_order_make(shk_pool_t *pool, const shk_result_t *result, const char *rail,
                         shk_host_order_t *host_order) {
  *host_order = (shk_host_order_t){
      .hosts = shk_pool_alloc(pool, result->host_count, sizeof(uint32_t)),
      .positions = shk_pool_alloc(pool, result->host_count, sizeof(uint32_t)),
      .ends = shk_pool_alloc(pool, result->rows.switches.count, sizeof(uint32_t))};
  if (host_order->hosts == NULL || host_order->positions == NULL || host_order->ends == NULL) {
    return false;
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    host_order->positions[host] = NO_POSITION;
  }
  builder_t builder = {.result = result, .host_order = host_order};
  append_switches(pool, &builder, rail);
  for (uint32_t host = 0; host < result->host_count; host++) {
    append_host(&builder, host);
  }
  return !pool->out_of_memory;
}
