#include "cli/checks/inventory/inventories.h"

#include <stdlib.h>
#include <string.h>

/* Reading sysfs shows no life, and asks each NIC's firmware for every counter. */
enum { TIMEOUTS_TO_READ = 6 };

typedef struct {
  shk_run_t *run;
  shk_stock_t *stock;
} taking_t;

/* Beside the ranks of a single node there may be hosts that never said where they are. */
uint32_t shk_stock_node_of(const shk_run_t *run, uint32_t host) {
  const shk_host_t *hosts = run->result.hosts;
  if (!run->roster.single_node || hosts[host].node == NULL) {
    return host;
  }
  uint32_t first = 0;
  while (hosts[first].node == NULL) {
    first++;
  }
  return first;
}

const char *shk_stock_node_name(const shk_run_t *run, uint32_t node) {
  const shk_host_t *host = &run->result.hosts[node];
  return host->node == NULL ? host->label : host->node;
}

static shk_status_t keep(const shk_reply_t *reply, shk_packed_inventory_t *packed,
                         shk_error_t *error) {
  if (reply->status != SHK_OK) {
    return SHK_FAIL(error, reply->status, "%s", reply->error.text);
  }
  shk_inventory_t inventory = {0};
  const bool whole = shk_body_decode(&reply->body, shk_inventory_codec, &inventory);
  const shk_part_t *node = shk_inventory_find(&inventory, SHK_PART_NODE, "");
  packed->nvml_failed = node != NULL && shk_part_number(node, SHK_FACT_NVML_WORKS) == 0;
  shk_inventory_free(&inventory);
  if (!whole) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "its inventory is malformed");
  }
  packed->bytes = malloc(reply->body.size);
  if (packed->bytes == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  packed->size = reply->body.size;
  memcpy(packed->bytes, reply->body.bytes, packed->size);
  return SHK_OK;
}

static void on_reply(void *context, uint32_t rank, const shk_reply_t *reply) {
  const taking_t *taking = context;
  shk_stock_t *stock = taking->stock;
  const uint32_t node = shk_stock_node_of(taking->run, taking->run->roster.host_of_rank[rank]);
  shk_error_t error = {""};
  if (reply != NULL && keep(reply, &stock->nodes[node], &error) != SHK_OK &&
      stock->failure.text[0] == '\0') {
    shk_error_set(&stock->failure, "%s: %s", shk_stock_node_name(taking->run, node), error.text);
  }
}

static void order(shk_run_t *run, const shk_stock_t *earlier) {
  uint32_t asked = UINT32_MAX;
  for (uint32_t rank = 0; rank < run->crew.size; rank++) {
    const uint32_t host = run->roster.host_of_rank[rank];
    const uint32_t node = shk_stock_node_of(run, host);
    if (node == asked || run->roster.rank_of_host[host] != rank ||
        !shk_crew_has(&run->crew, rank) ||
        (earlier != NULL && earlier->nodes[node].bytes == NULL)) {
      continue;
    }
    shk_inventory_step_t step = {.asks_nvml = earlier == NULL || !earlier->nodes[node].nvml_failed,
                                 .timeout_ns = run->crew.timeout_ns};
    shk_crew_order(&run->crew, rank, SHK_STEP_INVENTORY, shk_inventory_step_codec, &step,
                   TIMEOUTS_TO_READ * run->crew.timeout_ns);
    asked = node;
  }
}

shk_stock_t *shk_stock_take(shk_run_t *run, const shk_stock_t *earlier) {
  shk_stock_t *stock = calloc(1, sizeof *stock);
  shk_packed_inventory_t *nodes = calloc((size_t)run->result.host_count + 1, sizeof *nodes);
  if (stock == NULL || nodes == NULL) {
    free(stock);
    free(nodes);
    return NULL;
  }
  stock->count = run->result.host_count;
  stock->nodes = nodes;
  order(run, earlier);
  shk_crew_gather(&run->crew, on_reply, &(taking_t){run, stock});
  return stock;
}

void shk_stock_free(shk_stock_t *stock) {
  if (stock == NULL) {
    return;
  }
  for (uint32_t node = 0; node < stock->count; node++) {
    free(stock->nodes[node].bytes);
  }
  free(stock->nodes);
  free(stock->suspects);
  free(stock);
}

bool shk_stock_get(const shk_stock_t *stock, uint32_t node, shk_inventory_t *inventory) {
  const shk_packed_inventory_t *packed = &stock->nodes[node];
  if (packed->bytes != NULL &&
      shk_wire_decode(packed->bytes, packed->size, shk_inventory_codec, inventory)) {
    return true;
  }
  shk_inventory_free(inventory);
  return false;
}

void shk_stock_blame(shk_run_t *run, uint32_t node, const shk_finding_t *finding) {
  shk_finding_t whole = *finding;
  whole.hosts = &node;
  whole.host_count = 1;
  uint32_t *ranks = run->roster.single_node ? calloc(run->result.host_count, sizeof *ranks) : NULL;
  if (ranks != NULL) {
    shk_format(whole.name, sizeof whole.name, "%s", shk_stock_node_name(run, node));
    whole.hosts = ranks;
    whole.host_count = 0;
    for (uint32_t host = 0; host < run->result.host_count; host++) {
      if (shk_stock_node_of(run, host) == node) {
        ranks[whole.host_count++] = host;
      }
    }
  }
  shk_result_add_finding(&run->result, &whole);
  free(ranks);
}
