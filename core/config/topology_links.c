#include "core/config/topology_links.h"

#include <stdlib.h>

#include "core/config/topology_view.h"

enum { LANES_OF_HALF_A_PORT = 2, TIMES_AS_MANY_FOR_A_USUAL_ADAPTER = 3 };

/* The halves of a split port have an odd number and the next. */
static bool is_split(const shk_graph_switch_t *at, uint32_t port) {
  const uint32_t other = port % 2 == 1 ? port + 1 : port - 1;
  return other < at->link_count && at->links[port].rate.lanes == LANES_OF_HALF_A_PORT &&
         at->links[other].rate.lanes == LANES_OF_HALF_A_PORT;
}

static bool has_usual_rate(const shk_graph_switch_t *at, uint32_t port) {
  const shk_graph_link_t *own = &at->links[port];
  uint32_t of_kind = 0;
  uint32_t same = 0;
  for (const shk_graph_link_t *link = at->links; link < at->links + at->link_count; link++) {
    if (link->rate.lanes > 0 && link->to_switch == own->to_switch) {
      of_kind++;
      same += link->rate.lanes == own->rate.lanes && link->rate.speed == own->rate.speed ? 1 : 0;
    }
  }
  return same >= 2 && 2 * same > of_kind;
}

/* Adds what one of the link's switches knows about it. */
static void read_end(const shk_graph_switch_t *at, uint32_t port, shk_link_t *link) {
  if (port > 0 && port < at->link_count) {
    link->rate = at->links[port].rate;
    link->is_split = link->is_split || is_split(at, port);
    link->has_usual_rate = link->has_usual_rate || has_usual_rate(at, port);
  }
}

static const char *usual_adapter(const shk_topology_t *graph, const shk_graph_port_t *port) {
  const shk_graph_switch_t *leaf = &graph->switches[port->leaf];
  uint32_t own = 0;
  uint32_t others = 0;
  uint32_t leader = 0; /* of the other adapters, in a Boyer-Moore majority vote */
  uint32_t lead = 0;
  for (const shk_graph_link_t *link = leaf->links; link < leaf->links + leaf->link_count; link++) {
    if (link->has_host && link->rail == port->rail) {
      own++;
    } else if (link->has_host) {
      others++;
      leader = lead == 0 ? link->rail : leader;
      lead = link->rail == leader ? lead + 1 : lead - 1;
    }
  }
  const bool is_clear = 2 * lead > others && lead >= TIMES_AS_MANY_FOR_A_USUAL_ADAPTER * own;
  return is_clear ? graph->rails.names[leader] : NULL;
}

static shk_link_t link_of(const shk_topology_t *graph, const shk_graph_port_t *port,
                          uint32_t host) {
  const shk_graph_switch_t *leaf = &graph->switches[port->leaf];
  shk_link_t link = {.lower = host,
                     .lower_name = graph->rails.names[port->rail],
                     .upper_name = leaf->name,
                     .upper_port = port->leaf_port};
  read_end(leaf, port->leaf_port, &link);
  link.usual_adapter = leaf->links == NULL ? NULL : usual_adapter(graph, port);
  return link;
}

bool shk_topology_host_link(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                            uint32_t host, const char *rail, shk_link_t *out) {
  uint32_t choices = 0;
  const shk_graph_port_t *port = shk_graph_find_port(topology, hosts, host, rail, &choices);
  if (port == NULL || port->leaf == SHK_GRAPH_NONE) {
    return false;
  }
  *out = link_of(topology, port, host);
  out->upper_port = choices == 1 ? out->upper_port : 0;
  return true;
}

static void add_link(shk_links_t *links, const shk_link_t *link) {
  if (link->rate.lanes > 0) {
    links->items[links->count++] = *link;
  }
}

static void add_cable(shk_links_t *links, const shk_graph_cable_t *cable, uint32_t level) {
  const shk_graph_switch_t *switches = links->view->graph->switches;
  shk_link_t link = {.tier = level + 1,
                     .lower = cable->lower,
                     .lower_name = switches[cable->lower].name,
                     .upper_name = switches[cable->upper].name,
                     .lower_port = cable->lower_port,
                     .upper_port = cable->upper_port};
  read_end(&switches[cable->upper], cable->upper_port, &link);
  read_end(&switches[cable->lower], cable->lower_port, &link);
  add_link(links, &link);
}

/* A cable carries the run's traffic if it leads up to further hosts, at once or by way of another
 * that does; or if it joins two leaves. `leads_on` marks the switches that have such a cable. */
static void add_cables(shk_links_t *links, uint32_t level, bool *leads_on) {
  const shk_topology_t *graph = links->view->graph;
  for (size_t i = 0; i < graph->cable_count; i++) {
    const shk_view_switch_t *lower = &links->view->switches[graph->cables[i].lower];
    const shk_view_switch_t *upper = &links->view->switches[graph->cables[i].upper];
    const bool goes_up = upper->level == level + 1 &&
                         (upper->host_count > lower->host_count || leads_on[upper->index]);
    const bool joins_leaves = level == 0 && upper->level == 0 && lower->index < upper->index;
    if (lower->level == level && (goes_up || joins_leaves)) {
      leads_on[lower->index] = true;
      add_cable(links, &graph->cables[i], level);
    }
  }
}

static void add_links(shk_links_t *links, const shk_hostlist_t *hosts, const char *rail,
                      bool *leads_on) {
  const shk_topology_t *graph = links->view->graph;
  for (uint32_t host = 0; host < shk_hostlist_count(hosts); host++) {
    shk_link_t link;
    if (shk_topology_host_link(graph, hosts, host, rail, &link)) {
      add_link(links, &link);
    }
  }
  for (uint32_t level = SHK_TOPOLOGY_TOP_LEVEL; level > 0; level--) {
    add_cables(links, level - 1, leads_on);
  }
}

shk_status_t shk_topology_links(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                                const char *rail, shk_links_t *out, shk_error_t *error) {
  *out = (shk_links_t){0};
  if (!topology->has_links) {
    return SHK_OK;
  }
  out->view = shk_view_create(topology, hosts, rail);
  out->items = calloc(topology->cable_count + shk_hostlist_count(hosts) + 1, sizeof *out->items);
  bool *leads_on = calloc((size_t)topology->keys.count + 1, sizeof *leads_on);
  const bool whole = out->view != NULL && out->items != NULL && leads_on != NULL;
  if (whole) {
    add_links(out, hosts, rail, leads_on);
  }
  free(leads_on);
  return whole ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

void shk_links_free(shk_links_t *links) {
  free(links->items);
  shk_view_destroy(links->view);
  *links = (shk_links_t){0};
}

shk_switch_t shk_links_hosts_below(const shk_links_t *links, const shk_link_t *link) {
  return shk_view_describe(links->view, &links->view->switches[link->lower]);
}
