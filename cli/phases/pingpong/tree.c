#include "cli/phases/pingpong/tree.h"

/* In the result's order, so that the switches' indexes are those of its hosts. Ranks that never
 * said where they are come last there. */
static shk_status_t list_nodes(const shk_result_t *result, shk_hostlist_t *nodes,
                               shk_error_t *error) {
  for (uint32_t host = 0; host < result->host_count && result->hosts[host].node != NULL; host++) {
    SHK_TRY(shk_hostlist_add(nodes, result->hosts[host].node, error));
  }
  return SHK_OK;
}

static shk_status_t place_nodes(shk_run_t *run, const char *rail, shk_hostlist_t *nodes,
                                shk_hostlist_t *unplaced, shk_switches_t *out, shk_error_t *error) {
  const shk_topology_t *topology = run->settings->topology;
  SHK_TRY(list_nodes(&run->result, nodes, error));
  SHK_TRY(shk_topology_unplaced(topology, nodes, rail, unplaced, error));
  if (shk_hostlist_count(unplaced) > 0) {
    shk_text_t names = {0};
    shk_hostlist_compress(unplaced, &names);
    shk_result_note(&run->result, "the topology has no switch on %s for %s", rail,
                    shk_text_get(&names));
    shk_text_free(&names);
  }
  return shk_topology_switches(topology, nodes, rail, out, error);
}

shk_switches_t shk_tree_of_rail(shk_run_t *run, const char *rail) {
  shk_switches_t switches = {0};
  if (run->settings->topology == NULL || run->roster.single_node) {
    return switches;
  }
  shk_hostlist_t *nodes = shk_hostlist_create();
  shk_hostlist_t *unplaced = shk_hostlist_create();
  shk_error_t error = {"out of memory"};
  if (nodes == NULL || unplaced == NULL ||
      place_nodes(run, rail, nodes, unplaced, &switches, &error) != SHK_OK) {
    shk_result_note(&run->result, "the topology was not used: %s", error.text);
  }
  shk_hostlist_destroy(nodes);
  shk_hostlist_destroy(unplaced);
  return switches;
}
