#include "core/baseline/host_index.h"

#include <stdlib.h>

bool shk_host_index_open(const shk_result_t *result, shk_host_index_t *host_index) {
  const size_t room = (size_t)result->host_count + 1;
  *host_index = (shk_host_index_t){.nodes = shk_hostlist_create(),
                                   .host_of_label = calloc(room, sizeof(uint32_t)),
                                   .host_of_node = calloc(room, sizeof(uint32_t))};
  if (host_index->nodes == NULL || host_index->host_of_label == NULL ||
      host_index->host_of_node == NULL) {
    return false;
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    const shk_host_t *entry = &result->hosts[host];
    const uint32_t nodes = shk_hostlist_count(host_index->nodes);
    uint32_t label = 0;
    if (shk_nameset_add(&host_index->labels, entry->label, &label, NULL) != SHK_OK ||
        (entry->node != NULL &&
         shk_hostlist_add(host_index->nodes, entry->node, NULL) == SHK_ERR_NO_MEMORY)) {
      return false;
    }
    host_index->host_of_label[label] = host;
    host_index->host_of_node[nodes] = host;
  }
  return true;
}

void shk_host_index_close(shk_host_index_t *host_index) {
  free(host_index->host_of_label);
  free(host_index->host_of_node);
  shk_hostlist_destroy(host_index->nodes);
  shk_nameset_free(&host_index->labels);
  *host_index = (shk_host_index_t){0};
}

uint32_t shk_host_index_find(const shk_host_index_t *host_index, const char *name) {
  uint32_t index = 0;
  if (name == NULL) {
    return SHK_NO_HOST;
  }
  if (shk_nameset_find(&host_index->labels, name, &index)) {
    return host_index->host_of_label[index];
  }
  return shk_hostlist_find_loosely(host_index->nodes, name, &index) == SHK_HOST_FOUND
             ? host_index->host_of_node[index]
             : SHK_NO_HOST;
}
