#include "cli/coordinator/print_hosts.h"

#include "cli/launch/detect.h"

/* NULL outside a job, and for junk in its variables, which must not cost the user the verdict. A
 * health check runs in no job, but is told its node. */
static shk_hostlist_t *find_schedulers_hosts(void) {
  shk_hostlist_t *hosts = NULL;
  (void)shk_allocation_hosts(shk_env_process(), &hosts, NULL);
  if (hosts == NULL) {
    (void)shk_env_hostlist(shk_env_process(), "SLURMD_NODENAME", &hosts, NULL);
  }
  return hosts;
}

static const char *spell(const shk_hostlist_t *nodes, uint32_t node,
                         const shk_hostlist_t *const *lists, size_t count) {
  for (size_t i = 0; i < count; i++) {
    uint32_t match = 0;
    if (lists[i] != NULL && shk_hostlist_match(nodes, node, lists[i], &match)) {
      return shk_hostlist_name(lists[i], match);
    }
  }
  return shk_hostlist_name(nodes, node);
}

void shk_print_hosts(const shk_settings_t *settings, const shk_result_t *result,
                     shk_host_state_t state, shk_text_t *out) {
  shk_hostlist_t *schedulers = find_schedulers_hosts();
  const shk_hostlist_t *const lists[] = {settings->where.hosts, schedulers,
                                         shk_topology_hosts(settings->topology)};
  shk_hostlist_t *chosen = shk_hostlist_create();
  bool whole = chosen != NULL;
  for (uint32_t node = 0; whole && node < result->nodes.count; node++) {
    whole = shk_result_node_state(result, node) != state ||
            shk_hostlist_add(chosen, spell(result->node_names, node, lists, SHK_COUNT_OF(lists)),
                             NULL) == SHK_OK;
  }
  if (whole) {
    shk_hostlist_compress(chosen, out);
  } else {
    out->failed = true;
  }
  shk_hostlist_destroy(chosen);
  shk_hostlist_destroy(schedulers);
}
