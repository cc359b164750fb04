/* One of Slurm's topologies, as topology.conf and topology.yaml both describe it, on its way into
 * the graph. */
#ifndef CORE_CONFIG_SLURM_TOPOLOGY_H
#define CORE_CONFIG_SLURM_TOPOLOGY_H

#include "core/config/topology_graph.h"

SHK_BEGIN_DECLS

/* The caller sets `line` and `file` as it reads, and frees `files`. */
typedef struct {
  shk_topology_t *graph;
  const char
      *scope;     /* the topology's name, if an earlier one may have switches of the same names */
  uint32_t first; /* its first switch in the graph */
  size_t first_cable;
  shk_nameset_t files;
  uint32_t file;
  size_t line;
  uint32_t current; /* the switch that was defined last */
  uint32_t blocks;  /* how many of its switches are blocks */
  uint64_t block_sizes[SHK_TOPOLOGY_TOP_LEVEL];
  uint32_t size_count;
} shk_slurm_topology_t;

/* The caller says where an error of these is. The lists are host lists, and go below the switch
 * that was defined last. */
shk_status_t shk_slurm_define(shk_slurm_topology_t *topology, const char *name, shk_error_t *error);
shk_status_t shk_slurm_add_nodes(shk_slurm_topology_t *topology, const char *list,
                                 shk_error_t *error);
shk_status_t shk_slurm_add_children(shk_slurm_topology_t *topology, const char *list,
                                    shk_error_t *error);
shk_status_t shk_slurm_add_block_sizes(shk_slurm_topology_t *topology, const char *list,
                                       shk_error_t *error);

/* Works out the levels. `definition` is what defines a switch in the file, for an error, which says
 * where it is. */
shk_status_t shk_slurm_finish(const shk_slurm_topology_t *topology, const char *definition,
                              shk_error_t *error);

/* As for the other formats in topology_graph.h. */
bool shk_slurm_yaml_recognises(const char *line);
shk_status_t shk_slurm_yaml_read(shk_topology_t *graph, const shk_textfile_t *file,
                                 shk_error_t *error);

SHK_END_DECLS

#endif
