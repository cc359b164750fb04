/* The whole fabric as one run's hosts see it on one rail: each switch's level, and who is below. */
#ifndef CORE_CONFIG_TOPOLOGY_VIEW_H
#define CORE_CONFIG_TOPOLOGY_VIEW_H

#include "core/config/topology_graph.h"

SHK_BEGIN_DECLS

typedef struct {
  uint32_t index; /* in the graph */
  uint32_t level; /* SHK_GRAPH_NONE if no cable leads there from the hosts */
  uint32_t host_count;
  uint32_t alike; /* others of its level that it stands for */
} shk_view_switch_t;

typedef struct shk_topology_view {
  const shk_topology_t *graph;
  uint32_t host_count;
  uint32_t *leaves;            /* for each host */
  shk_view_switch_t *switches; /* at first all, in the graph's order */
  uint32_t count;
  uint64_t *below; /* for each switch, a bit for each leaf that is below it and has hosts */
  size_t words;
} shk_view_t;

/* NULL for lack of memory, which the second accepts. */
shk_view_t *shk_view_create(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                            const char *rail);
void shk_view_destroy(shk_view_t *view);

/* The caller frees its hosts, which are NULL for lack of memory. */
shk_switch_t shk_view_describe(const shk_view_t *view, const shk_view_switch_t *entry);

SHK_END_DECLS

#endif
