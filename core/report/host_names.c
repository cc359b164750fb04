/* Writes the result's hosts as names and hostlists. */
#include <string.h>

#include "core/config/hostlist.h"
#include "core/report/nodes.h"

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
  shk_nodes_t nodes;
  bool whole = shk_nodes_gather(result, &nodes) && list != NULL;
  for (uint32_t node = 0; whole && node < nodes.names.count; node++) {
    whole = nodes.states[node] != state || add_node(list, nodes.names.names[node], domain);
  }
  shk_nodes_free(&nodes);
  finish_list(list, whole, out);
}
