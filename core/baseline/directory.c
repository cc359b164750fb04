#include "core/baseline/directory.h"

#include <stdlib.h>

bool shk_directory_open(const shk_result_t *result, shk_directory_t *directory) {
  const size_t room = (size_t)result->host_count + 1;
  *directory = (shk_directory_t){.nodes = shk_hostlist_create(),
                                 .host_of_label = calloc(room, sizeof(uint32_t)),
                                 .host_of_node = calloc(room, sizeof(uint32_t))};
  if (directory->nodes == NULL || directory->host_of_label == NULL ||
      directory->host_of_node == NULL) {
    return false;
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    const shk_host_t *entry = &result->hosts[host];
    const uint32_t nodes = shk_hostlist_count(directory->nodes);
    uint32_t label = 0;
    if (shk_nameset_add(&directory->labels, entry->label, &label, NULL) != SHK_OK ||
        (entry->node != NULL &&
         shk_hostlist_add(directory->nodes, entry->node, NULL) == SHK_ERR_NO_MEMORY)) {
      return false;
    }
    directory->host_of_label[label] = host;
    directory->host_of_node[nodes] = host;
  }
  return true;
}

void shk_directory_close(shk_directory_t *directory) {
  free(directory->host_of_label);
  free(directory->host_of_node);
  shk_hostlist_destroy(directory->nodes);
  shk_nameset_free(&directory->labels);
  *directory = (shk_directory_t){0};
}

uint32_t shk_directory_find(const shk_directory_t *directory, const char *name) {
  uint32_t index = 0;
  if (name == NULL) {
    return SHK_NO_HOST;
  }
  if (shk_nameset_find(&directory->labels, name, &index)) {
    return directory->host_of_label[index];
  }
  return shk_hostlist_find_loosely(directory->nodes, name, &index) == SHK_HOST_FOUND
             ? directory->host_of_node[index]
             : SHK_NO_HOST;
}
