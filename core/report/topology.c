#include "core/report/topology.h"

static void describe(const shk_topology_t *topology, const shk_hostlist_t *nodes, const char *rail,
                     const shk_hostlist_t *unplaced, shk_text_t *out) {
  const shk_hostlist_t *known = shk_topology_hosts(topology);
  bool has_any = false;
  for (uint32_t i = 0; i < shk_hostlist_count(nodes) && !has_any; i++) {
    has_any =
        shk_hostlist_find_loosely(known, shk_hostlist_name(nodes, i), NULL) != SHK_HOST_ABSENT;
  }
  if (has_any) {
    shk_text_add(out, "the topology has no switch%s%s for ", rail[0] == '\0' ? "" : " on ", rail);
    shk_hostlist_compress(unplaced, out);
  } else {
    shk_text_add(
        out, "the topology has none of the hosts, so it is not used: it has names like %s, not %s",
        shk_hostlist_name(known, 0), shk_hostlist_name(nodes, 0));
  }
}

void shk_topology_describe_unplaced(const shk_topology_t *topology, const shk_hostlist_t *nodes,
                                    const char *rail, shk_text_t *out) {
  shk_hostlist_t *unplaced = shk_hostlist_create();
  if (unplaced == NULL || shk_topology_unplaced(topology, nodes, rail, unplaced, NULL) != SHK_OK) {
    out->failed = true;
  } else if (shk_hostlist_count(unplaced) > 0) {
    describe(topology, nodes, rail, unplaced, out);
  }
  shk_hostlist_destroy(unplaced);
}

shk_status_t shk_result_place_nodes(shk_result_t *result, const shk_topology_t *topology,
                                    const shk_hostlist_t *nodes, const char *rail,
                                    shk_switches_t *out, shk_error_t *error) {
  shk_text_t unplaced = {0};
  shk_topology_describe_unplaced(topology, nodes, rail, &unplaced);
  shk_texts_add_once(&result->pool, &result->notes, shk_pool_take(&result->pool, &unplaced));
  return shk_topology_switches(topology, nodes, rail, out, error);
}
