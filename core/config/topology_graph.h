/* What the readers of the topology formats build. */
#ifndef CORE_CONFIG_TOPOLOGY_GRAPH_H
#define CORE_CONFIG_TOPOLOGY_GRAPH_H

#include "core/config/link_rate.h"
#include "core/config/nameset.h"
#include "core/config/topology.h"

SHK_BEGIN_DECLS

#define SHK_GRAPH_NONE UINT32_MAX

enum {
  SHK_TOPOLOGY_MOST_BYTES = 256 << 20,
  SHK_TOPOLOGY_MOST_SWITCHES = 16384,
  SHK_TOPOLOGY_MOST_CABLES = 1 << 21,
  SHK_TOPOLOGY_MOST_RAILS = 64, /* of one host */
  SHK_TOPOLOGY_TOP_LEVEL = 15,
  SHK_TOPOLOGY_LAST_PORT = 255, /* of a switch */
};

/* What is plugged into one port of a switch. All zeros if nothing is. */
typedef struct {
  shk_link_rate_t rate;
  bool to_switch;
  bool has_host; /* an adapter that says whose it is */
  uint32_t rail; /* of that host */
} shk_graph_link_t;

typedef struct {
  char name[sizeof((shk_switch_t *)NULL)->name];
  size_t line;   /* where it is defined; 0 while it is only referred to */
  uint32_t file; /* of that line, or of the first reference */
  size_t first_reference;
  uint32_t level;
  shk_graph_link_t *links; /* by the number of the port; NULL if the file has none */
  uint32_t link_count;
} shk_graph_switch_t;

typedef struct {
  uint32_t lower;
  uint32_t upper;
  uint32_t lower_port; /* 0 if it is not known */
  uint32_t upper_port;
} shk_graph_cable_t;

typedef struct {
  uint32_t rail;      /* the one named "" stands for all */
  uint32_t leaf;      /* SHK_GRAPH_NONE if the file contradicts itself */
  uint32_t leaf_port; /* 0 if it is not known */
  uint32_t next;      /* of the same host, or SHK_GRAPH_NONE */
} shk_graph_port_t;

struct shk_topology {
  shk_hostlist_t *hosts;
  uint32_t *first_ports; /* for each host */
  size_t host_capacity;
  shk_graph_port_t *ports;
  size_t port_count;
  size_t port_capacity;
  shk_nameset_t rails;
  shk_nameset_t keys; /* for each switch, its identifier in the file */
  shk_graph_switch_t *switches;
  size_t switch_capacity;
  shk_graph_cable_t *cables;
  size_t cable_count;
  size_t cable_capacity;
  size_t mentions; /* of hosts, repeats included */
  bool has_links;  /* the file gives the switches' ports */
  bool has_levels; /* the file says which switch is above; else cables are listed both ways */
};

/* Finds the switch, or adds it with its key for a name. */
shk_status_t shk_graph_add_switch(shk_topology_t *graph, const char *key, uint32_t *index,
                                  shk_error_t *error);
shk_status_t shk_graph_add_cable(shk_topology_t *graph, uint32_t lower, uint32_t upper,
                                 shk_error_t *error);

/* Sets *port to the host's port on that rail, valid until the next call. A port that exists already
 * keeps its leaf. */
shk_status_t shk_graph_attach(shk_topology_t *graph, const char *host, const char *rail,
                              uint32_t leaf, shk_graph_port_t **port, shk_error_t *error);

/* The port of one of `hosts` on that rail, or NULL. *choices is how many fit it equally well. */
const shk_graph_port_t *shk_graph_find_port(const shk_topology_t *graph,
                                            const shk_hostlist_t *hosts, uint32_t index,
                                            const char *rail, uint32_t *choices);

/* The leaf of one of `hosts`, or SHK_GRAPH_NONE. */
uint32_t shk_graph_find_leaf(const shk_topology_t *graph, const shk_hostlist_t *hosts,
                             uint32_t index, const char *rail);

/* Whether a line is one that only this format has. */
bool shk_slurm_recognises(const char *line);
bool shk_ibnetdiscover_recognises(const char *line);
bool shk_topology_csv_recognises(const char *line);

/* Each reads a file from its first line, and says where an error is. */
shk_status_t shk_slurm_read(shk_topology_t *graph, shk_textfile_t *file,
                            shk_topology_open_fn *open_file, shk_error_t *error);
shk_status_t shk_ibnetdiscover_read(shk_topology_t *graph, shk_textfile_t *file,
                                    shk_error_t *error);
shk_status_t shk_topology_csv_read(shk_topology_t *graph, shk_textfile_t *file, shk_error_t *error);

SHK_END_DECLS

#endif
