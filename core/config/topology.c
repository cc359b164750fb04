#include "core/config/topology.h"

#include <stdlib.h>
#include <string.h>

#include "core/config/slurm_topology.h"

enum { LINES_TO_RECOGNISE = 1000, START_OF_LINE = 4096 };

/* The first line that belongs to a format decides. */
static shk_status_t read_any(shk_topology_t *graph, shk_textfile_t *file,
                             shk_topology_open_fn *open_file, shk_error_t *error) {
  const char *at = shk_text_get(&file->text);
  for (size_t tried = 0; *at != '\0' && tried < LINES_TO_RECOGNISE;) {
    const size_t length = strcspn(at, "\n");
    char line[START_OF_LINE];
    shk_format(line, sizeof line, "%.*s", (int)SHK_MIN(length, sizeof line), at);
    if (shk_slurm_recognises(line)) {
      return shk_slurm_read(graph, file, open_file, error);
    }
    if (shk_slurm_yaml_recognises(line)) {
      return shk_slurm_yaml_read(graph, file, error);
    }
    if (shk_ibnetdiscover_recognises(line)) {
      return shk_ibnetdiscover_read(graph, file, error);
    }
    if (shk_topology_csv_recognises(line)) {
      return shk_topology_csv_read(graph, file, error);
    }
    tried += length > 0 && line[0] != '#' ? 1 : 0;
    at += at[length] == '\0' ? length : length + 1;
  }
  return SHK_FAIL(error, SHK_ERR_INVALID,
                  "%s: is not Slurm's topology.conf or topology.yaml, the output of ibnetdiscover, "
                  "or a CSV with the header host,rail,switch",
                  file->name);
}

static shk_status_t read_graph(shk_topology_t *graph, const char *path,
                               shk_topology_open_fn *open_file, shk_error_t *error) {
  graph->hosts = shk_hostlist_create();
  if (graph->hosts == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  shk_textfile_t file;
  SHK_TRY(open_file(path, SHK_TOPOLOGY_MOST_BYTES, &file, error));
  const shk_status_t status = read_any(graph, &file, open_file, error);
  shk_textfile_free(&file);
  if (status == SHK_OK && shk_hostlist_count(graph->hosts) == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: puts no host on a switch", path);
  }
  return status;
}

shk_status_t shk_topology_read(shk_topology_open_fn *open_file, const char *path,
                               shk_topology_t **out, shk_error_t *error) {
  *out = NULL;
  shk_topology_t *graph = calloc(1, sizeof *graph);
  if (graph == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  const shk_status_t status = read_graph(graph, path, open_file, error);
  if (status != SHK_OK) {
    shk_topology_destroy(graph);
    return status;
  }
  *out = graph;
  return SHK_OK;
}

void shk_topology_destroy(shk_topology_t *topology) {
  if (topology == NULL) {
    return;
  }
  shk_hostlist_destroy(topology->hosts);
  free(topology->first_ports);
  free(topology->ports);
  shk_nameset_free(&topology->rails);
  for (uint32_t i = 0; i < topology->keys.count; i++) {
    free(topology->switches[i].links);
  }
  shk_nameset_free(&topology->keys);
  free(topology->switches);
  free(topology->cables);
  free(topology);
}

const shk_hostlist_t *shk_topology_hosts(const shk_topology_t *topology) {
  return topology == NULL ? NULL : topology->hosts;
}

shk_status_t shk_topology_unplaced(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                                   const char *rail, shk_hostlist_t *unplaced, shk_error_t *error) {
  for (uint32_t i = 0; topology != NULL && i < shk_hostlist_count(hosts); i++) {
    if (shk_graph_find_leaf(topology, hosts, i, rail) == SHK_GRAPH_NONE) {
      SHK_TRY(shk_hostlist_add(unplaced, shk_hostlist_name(hosts, i), error));
    }
  }
  return SHK_OK;
}
