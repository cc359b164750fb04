#include "core/report/topology.h"

shk_status_t shk_result_place_nodes(shk_result_t *result, const shk_topology_t *topology,
                                    const shk_hostlist_t *nodes, const char *rail,
                                    shk_switches_t *out, shk_error_t *error) {
  *out = (shk_switches_t){0};
  shk_hostlist_t *unplaced = shk_hostlist_create();
  if (unplaced == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  const shk_status_t status = shk_topology_unplaced(topology, nodes, rail, unplaced, error);
  if (shk_hostlist_count(unplaced) > 0) {
    shk_text_t names = {0};
    shk_hostlist_compress(unplaced, &names);
    shk_result_note(result, "the topology has no switch%s%s for %s", rail[0] == '\0' ? "" : " on ",
                    rail, shk_text_get(&names));
    shk_text_free(&names);
  }
  shk_hostlist_destroy(unplaced);
  return status == SHK_OK ? shk_topology_switches(topology, nodes, rail, out, error) : status;
}
