/* The cables that a run's traffic takes on one rail. Only ibnetdiscover gives ports and rates. */
#ifndef CORE_CONFIG_TOPOLOGY_LINKS_H
#define CORE_CONFIG_TOPOLOGY_LINKS_H

#include "core/config/link_rate.h"
#include "core/config/topology.h"

SHK_BEGIN_DECLS

/* The texts are the topology's. */
typedef struct {
  uint32_t tier;  /* 0 from a host to its leaf, 1 from a leaf upwards, and so on */
  uint32_t lower; /* in tier 0 an index into the hosts; above, for shk_links_hosts_below() */
  const char *lower_name; /* of the host's adapter, or of the switch */
  const char *upper_name;
  uint32_t lower_port; /* of a switch; 0 if it is not known */
  uint32_t upper_port;
  shk_link_rate_t rate;
  bool is_split; /* it and its neighbour are the halves of one port */
  /* At one of its switches, it is among several links of its kind, most of which have its rate. */
  bool has_usual_rate;
  /* The adapter by which the other hosts of its leaf attach, if that is not its own; else NULL. */
  const char *usual_adapter;
} shk_link_t;

/* False if the topology does not place the host. `rail` is as for shk_topology_switches(). Where
 * that leaves a choice among the host's adapters, the port is not known. */
bool shk_topology_host_link(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                            uint32_t host, const char *rail, shk_link_t *out);

typedef struct {
  shk_link_t *items;
  size_t count;
  struct shk_topology_view *view;
} shk_links_t;

/* The links of known rate that join the hosts to each other. Free them after a failure too. */
shk_status_t shk_topology_links(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                                const char *rail, shk_links_t *out, shk_error_t *error);
void shk_links_free(shk_links_t *links);

/* The switch at the lower end of a link above tier 0. The caller frees its hosts, which are NULL
 * for lack of memory. */
shk_switch_t shk_links_hosts_below(const shk_links_t *links, const shk_link_t *link);

SHK_END_DECLS

#endif
