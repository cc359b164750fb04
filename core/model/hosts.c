/* The result's table of hosts and nodes: adding, finding and naming them. */
#include <string.h>

#include "core/model/result.h"

static uint32_t attach_to_node(shk_result_t *result, const char *name, uint32_t host) {
  uint32_t node = SHK_NO_NODE;
  result->node_names = result->node_names == NULL ? shk_hostlist_create() : result->node_names;
  if (!shk_pool_check(&result->pool,
                      result->node_names != NULL &&
                          shk_hostlist_add(result->node_names, name, NULL) != SHK_ERR_NO_MEMORY) ||
      !shk_hostlist_find(result->node_names, name, &node)) {
    return SHK_NO_NODE;
  }
  if (node < result->nodes.count) {
    result->hosts[result->nodes.items[node].last_host].next_on_node = host;
    result->nodes.items[node].last_host = host;
  } else if (node == result->nodes.count) {
    SHK_APPEND(&result->pool, &result->nodes, ((shk_node_t){name, host, host}));
  }
  const char *domain = shk_host_domain(name);
  result->domain = result->domain == NULL || strcmp(result->domain, domain) == 0 ? domain : "";
  return node < result->nodes.count ? node : SHK_NO_NODE;
}

void shk_result_add_host(shk_result_t *result, const char *label, const char *node) {
  uint32_t *entry = SHK_DICT_AT(&result->pool, &result->host_of_label, label);
  result->hosts = shk_pool_grow(&result->pool, result->hosts, result->host_count,
                                &result->host_capacity, sizeof *result->hosts);
  shk_host_t host = {.label = shk_pool_text(&result->pool, label),
                     .node = node == NULL ? NULL : shk_pool_text(&result->pool, node),
                     .next_on_node = SHK_NO_HOST};
  if (entry != NULL && !result->pool.out_of_memory) {
    *entry = result->host_count++;
    host.node_index = node == NULL ? SHK_NO_NODE : attach_to_node(result, host.node, *entry);
    result->hosts[*entry] = host;
  }
}

uint32_t shk_result_find_host(const shk_result_t *result, const char *name) {
  uint32_t index = 0;
  if (name == NULL || result->host_count == 0) {
    return SHK_NO_HOST;
  }
  if (shk_nameset_find(&result->host_of_label.keys, name, &index)) {
    return result->host_of_label.items[index];
  }
  const bool found = result->node_names != NULL &&
                     shk_hostlist_find_loosely(result->node_names, name, &index) == SHK_HOST_FOUND;
  return found && index < result->nodes.count ? result->nodes.items[index].first_host : SHK_NO_HOST;
}

shk_host_state_t shk_result_host_state(const shk_result_t *result, uint32_t host) {
  const shk_host_t *entry = &result->hosts[host];
  if (entry->blame != SHK_HOST_UNTESTED) {
    return entry->blame;
  }
  return entry->measured && !entry->missed ? SHK_HOST_HEALTHY : SHK_HOST_UNTESTED;
}

shk_host_state_t shk_result_node_state(const shk_result_t *result, uint32_t node) {
  shk_host_state_t worst = SHK_HOST_HEALTHY;
  for (uint32_t host = result->nodes.items[node].first_host; host != SHK_NO_HOST;
       host = result->hosts[host].next_on_node) {
    const shk_host_state_t state = shk_result_host_state(result, host);
    if (state != SHK_HOST_HEALTHY && (worst == SHK_HOST_HEALTHY || state > worst)) {
      worst = state;
    }
  }
  return worst;
}

static bool is_whole_node(const shk_host_t *host) {
  return host->node != NULL && strcmp(host->label, host->node) == 0;
}

bool shk_hosts_are_ranks(const shk_result_t *result) {
  return result->host_count > 0 && result->hosts->node != NULL && !is_whole_node(result->hosts);
}

shk_hostlist_t *shk_result_whole_nodes(const shk_result_t *result) {
  shk_hostlist_t *nodes = shk_hostlist_create();
  for (uint32_t i = 0; nodes != NULL && i < result->host_count && is_whole_node(&result->hosts[i]);
       i++) {
    if (shk_hostlist_add(nodes, result->hosts[i].node, NULL) != SHK_OK) {
      shk_hostlist_destroy(nodes);
      return NULL;
    }
  }
  return nodes;
}

static bool add_node(shk_hostlist_t *list, const char *node, size_t domain) {
  char name[SHK_HOST_NAME_SIZE];
  if (node == NULL) {
    return true;
  }
  shk_format(name, sizeof name, "%.*s", (int)(strlen(node) - domain), node);
  return list != NULL && shk_hostlist_add(list, name, NULL) == SHK_OK;
}

size_t shk_result_shared_domain(const shk_result_t *result) {
  return result->domain == NULL ? 0 : strlen(result->domain);
}

void shk_result_show_host(const shk_result_t *result, uint32_t host, size_t domain,
                          shk_text_t *out) {
  const shk_host_t *entry = &result->hosts[host];
  const size_t length = entry->node == NULL ? 0 : strlen(entry->node);
  shk_text_add(out, "%.*s%s", (int)(length == 0 ? 0 : length - domain), entry->label,
               entry->label + length);
}

static void finish_list(shk_hostlist_t *list, bool whole, shk_text_t *out) {
  if (whole) {
    shk_hostlist_compress(list, out);
  } else {
    out->failed = true;
  }
  shk_hostlist_destroy(list);
}

void shk_result_list_hosts(const shk_result_t *result, const uint32_t *hosts, uint32_t count,
                           bool for_display, shk_text_t *out) {
  const size_t domain = for_display ? shk_result_shared_domain(result) : 0;
  shk_hostlist_t *list = shk_hostlist_create();
  bool whole = list != NULL;
  for (uint32_t i = 0; i < count; i++) {
    whole = whole && add_node(list, result->hosts[hosts[i]].node, domain);
  }
  finish_list(list, whole, out);
}

void shk_result_list_nodes(const shk_result_t *result, shk_host_state_t state, bool for_display,
                           shk_text_t *out) {
  const size_t domain = for_display ? shk_result_shared_domain(result) : 0;
  shk_hostlist_t *list = shk_hostlist_create();
  bool whole = list != NULL;
  for (uint32_t node = 0; whole && node < result->nodes.count; node++) {
    whole = shk_result_node_state(result, node) != state ||
            add_node(list, result->nodes.items[node].name, domain);
  }
  finish_list(list, whole, out);
}
