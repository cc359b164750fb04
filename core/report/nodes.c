#include "core/report/nodes.h"

#include <stdlib.h>
#include <string.h>

static int severity(shk_host_state_t state) {
  return state == SHK_HOST_HEALTHY ? -1 : (int)state;
}

static bool add_host(const shk_result_t *result, uint32_t host, shk_nodes_t *nodes) {
  const char *name = result->hosts[host].node;
  const uint32_t known = nodes->names.count;
  uint32_t node = SHK_NO_NODE;
  if (name != NULL) {
    if (!shk_nameset_find(&nodes->names, name, &node) &&
        shk_nameset_add(&nodes->names, name, &node, NULL) != SHK_OK) {
      return false;
    }
    const shk_host_state_t state = shk_result_host_state(result, host);
    if (node == known || severity(state) > severity(nodes->states[node])) {
      nodes->states[node] = state;
    }
  }
  nodes->of_host[host] = node;
  return true;
}

bool shk_nodes_gather(const shk_result_t *result, shk_nodes_t *nodes) {
  const size_t room = (size_t)result->host_count + 1;
  *nodes = (shk_nodes_t){.states = calloc(room, sizeof *nodes->states),
                         .of_host = calloc(room, sizeof *nodes->of_host)};
  bool whole = nodes->states != NULL && nodes->of_host != NULL;
  for (uint32_t host = 0; whole && host < result->host_count; host++) {
    whole = add_host(result, host, nodes);
  }
  if (!whole) {
    shk_nodes_free(nodes);
  }
  return whole;
}

void shk_nodes_free(shk_nodes_t *nodes) {
  free(nodes->states);
  free(nodes->of_host);
  nodes->states = NULL;
  nodes->of_host = NULL;
  shk_nameset_free(&nodes->names);
}

bool shk_hosts_are_ranks(const shk_result_t *result) {
  const shk_host_t *first = result->hosts;
  return result->host_count > 0 && first->node != NULL && strcmp(first->label, first->node) != 0;
}
