#include "cli/coordinator/network/switches.h"

#include "cli/allocate.h"
#include "core/report/topology.h"

/* In the result's order, so that the switches' indexes are those of its hosts. Ranks that never
 * said where they are come last there. */
static shk_status_t list_nodes(const shk_result_t *result, shk_hostlist_t *nodes,
                               shk_error_t *error) {
  for (uint32_t host = 0; host < result->host_count && result->hosts[host].node != NULL; host++) {
    SHK_TRY(shk_hostlist_add(nodes, result->hosts[host].node, error));
  }
  return SHK_OK;
}

shk_switches_t shk_switches_of_rail(shk_run_t *run, const char *rail) {
  shk_switches_t switches = {0};
  if (run->settings->topology == NULL || run->rank_map.single_node) {
    return switches;
  }
  shk_hostlist_t *nodes = shk_hostlist_create();
  shk_require_memory(nodes != NULL);
  shk_error_t error;
  if (list_nodes(&run->result, nodes, &error) != SHK_OK ||
      shk_result_place_nodes(&run->result, run->settings->topology, nodes, rail, &switches,
                             &error) != SHK_OK) {
    shk_result_note(&run->result, "the topology was not used: %s", error.text);
  }
  shk_hostlist_destroy(nodes);
  return switches;
}
