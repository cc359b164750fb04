#include "core/config/topology_graph.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/quote.h"

#define ADAPTER_PREFIX "HCA-"

/* Names appear in reports, so they must hold no control characters. */
static bool is_printable(const char *name) {
  for (; *name != '\0'; name++) {
    if ((unsigned char)*name < ' ' || *name == '\x7F') {
      return false;
    }
  }
  return true;
}

shk_status_t shk_graph_add_switch(shk_topology_t *graph, const char *key, uint32_t *index,
                                  shk_error_t *error) {
  if (shk_nameset_find(&graph->keys, key, index)) {
    return SHK_OK;
  }
  shk_graph_switch_t added = {0};
  if (key[0] == '\0' || !is_printable(key) || !shk_copy_text(added.name, sizeof added.name, key)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not a switch's name, of 1 to %zu characters",
                    shk_quote(key).text, sizeof added.name - 1);
  }
  const size_t count = graph->keys.count;
  if (count == SHK_TOPOLOGY_MOST_SWITCHES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d switches", SHK_TOPOLOGY_MOST_SWITCHES);
  }
  shk_graph_switch_t *switches =
      shk_array_reserve(graph->switches, &graph->switch_capacity, count + 1, sizeof added);
  if (switches == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  graph->switches = switches;
  switches[count] = added;
  return shk_nameset_add(&graph->keys, key, index, error);
}

shk_status_t shk_graph_add_cable(shk_topology_t *graph, uint32_t lower, uint32_t upper,
                                 shk_error_t *error) {
  if (graph->cable_count == SHK_TOPOLOGY_MOST_CABLES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d cables between switches",
                    SHK_TOPOLOGY_MOST_CABLES);
  }
  shk_graph_cable_t *cables = shk_array_reserve(graph->cables, &graph->cable_capacity,
                                                graph->cable_count + 1, sizeof *cables);
  if (cables == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  graph->cables = cables;
  cables[graph->cable_count++] = (shk_graph_cable_t){.lower = lower, .upper = upper};
  return SHK_OK;
}

static shk_status_t add_host(shk_topology_t *graph, const char *name, uint32_t *host,
                             shk_error_t *error) {
  if (++graph->mentions > SHK_TOPOLOGY_MOST_CABLES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d hosts, counting repeats",
                    SHK_TOPOLOGY_MOST_CABLES);
  }
  if (shk_hostlist_find(graph->hosts, name, host)) {
    return SHK_OK;
  }
  *host = shk_hostlist_count(graph->hosts);
  uint32_t *first_ports = shk_array_reserve(graph->first_ports, &graph->host_capacity,
                                            (size_t)*host + 1, sizeof *first_ports);
  if (first_ports == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  graph->first_ports = first_ports;
  first_ports[*host] = SHK_GRAPH_NONE;
  return shk_hostlist_add(graph->hosts, name, error);
}

shk_status_t shk_graph_attach(shk_topology_t *graph, const char *host, const char *rail,
                              uint32_t leaf, shk_graph_port_t **port, shk_error_t *error) {
  uint32_t index = 0;
  shk_graph_port_t added = {.leaf = leaf};
  SHK_TRY(add_host(graph, host, &index, error));
  SHK_TRY(shk_nameset_add(&graph->rails, rail, &added.rail, error));
  added.next = graph->first_ports[index];
  uint32_t count = 0;
  for (uint32_t at = added.next; at != SHK_GRAPH_NONE; at = graph->ports[at].next, count++) {
    if (graph->ports[at].rail == added.rail) {
      *port = &graph->ports[at];
      return SHK_OK;
    }
  }
  if (count == SHK_TOPOLOGY_MOST_RAILS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s has more than %d rails", host,
                    SHK_TOPOLOGY_MOST_RAILS);
  }
  shk_graph_port_t *ports =
      shk_array_reserve(graph->ports, &graph->port_capacity, graph->port_count + 1, sizeof added);
  if (ports == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  graph->ports = ports;
  graph->first_ports[index] = (uint32_t)graph->port_count;
  *port = &ports[graph->port_count++];
  **port = added;
  return SHK_OK;
}

/* Mellanox's start-up script describes adapters as HCA-1 and on, in the order of mlx5_0 and on. */
static bool is_same_adapter(const char *described, const char *device) {
  const char *number = strrchr(device, '_');
  if (number == NULL || number[1] < '0' || number[1] > '9') {
    return false;
  }
  char *rest = NULL;
  const unsigned long index = strtoul(number + 1, &rest, 10);
  char alias[sizeof(shk_phrase_t)];
  shk_format(alias, sizeof alias, ADAPTER_PREFIX "%lu%s", index + 1, rest);
  return strcmp(described, alias) == 0;
}

typedef enum { FIT_NONE, FIT_ANY, FIT_ALIAS, FIT_EXACT } fit_t;

static fit_t fit_of(const char *described, const char *rail) {
  if (strcmp(described, rail) == 0) {
    return FIT_EXACT;
  }
  if (described[0] == '\0' || rail[0] == '\0') {
    return FIT_ANY;
  }
  return is_same_adapter(described, rail) ? FIT_ALIAS : FIT_NONE;
}

/* "" for MPI and NCCL, which do not say which NIC they use. With device memory, a rail is named as
 * in "mlx5_2/gpu3". */
static shk_phrase_t nic_of(const char *rail) {
  shk_phrase_t nic = {""};
  if (rail != NULL && strcmp(rail, "mpi") != 0 && strcmp(rail, "nccl") != 0) {
    const char *gpu = strstr(rail, "/gpu");
    const size_t length = gpu == NULL ? strlen(rail) : (size_t)(gpu - rail);
    shk_format(nic.text, sizeof nic.text, "%.*s", (int)length, rail);
  }
  return nic;
}

const shk_graph_port_t *shk_graph_find_port(const shk_topology_t *graph,
                                            const shk_hostlist_t *hosts, uint32_t index,
                                            const char *rail, uint32_t *choices) {
  uint32_t host = 0;
  *choices = 0;
  if (!shk_hostlist_match(hosts, index, graph->hosts, &host)) {
    return NULL;
  }
  const shk_phrase_t nic = nic_of(rail);
  const shk_graph_port_t *port = NULL;
  fit_t best = FIT_NONE;
  const char *best_name = "";
  for (uint32_t at = graph->first_ports[host]; at != SHK_GRAPH_NONE; at = graph->ports[at].next) {
    const char *name = graph->rails.names[graph->ports[at].rail];
    const fit_t fit = fit_of(name, nic.text);
    if (fit == FIT_NONE || fit < best) {
      continue;
    }
    *choices = fit == best ? *choices + 1 : 1;
    if (fit > best || shk_host_name_compare(name, best_name) < 0) {
      best = fit;
      best_name = name;
      port = &graph->ports[at];
    }
  }
  return port;
}

uint32_t shk_graph_find_leaf(const shk_topology_t *graph, const shk_hostlist_t *hosts,
                             uint32_t index, const char *rail) {
  uint32_t choices = 0;
  const shk_graph_port_t *port = shk_graph_find_port(graph, hosts, index, rail, &choices);
  return port == NULL ? SHK_GRAPH_NONE : port->leaf;
}
