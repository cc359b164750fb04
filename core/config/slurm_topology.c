#include "core/config/slurm_topology.h"

#include <inttypes.h>

#include "core/config/comma_list.h"
#include "core/config/units.h"

/* In a later topology of a file, a switch is called "TOPOLOGY/NAME". */
static shk_status_t add_switch(const shk_slurm_topology_t *topology, const char *name,
                               uint32_t *index, shk_error_t *error) {
  if (topology->scope == NULL) {
    return shk_graph_add_switch(topology->graph, name, index, error);
  }
  char text[SHK_ERROR_SIZE];
  shk_format(text, sizeof text, "%" PRIu32 "\\%s", topology->first, name);
  SHK_TRY(shk_graph_add_switch(topology->graph, text, index, error));
  shk_graph_switch_t *added = &topology->graph->switches[*index];
  shk_format(text, sizeof text, "%s/%s", topology->scope, name);
  shk_copy_printable(added->name, sizeof added->name, text);
  return SHK_OK;
}

/* Slurm lets a node be on several leaves. The first is taken. */
static shk_status_t add_node(void *context, const char *name, shk_error_t *error) {
  const shk_slurm_topology_t *topology = context;
  shk_graph_port_t *port = NULL;
  return shk_graph_attach(topology->graph, name, "", topology->current, &port, error);
}

static shk_status_t add_child(void *context, const char *name, shk_error_t *error) {
  const shk_slurm_topology_t *topology = context;
  uint32_t index = 0;
  SHK_TRY(add_switch(topology, name, &index, error));
  shk_graph_switch_t *child = &topology->graph->switches[index];
  if (child->line == 0 && child->first_reference == 0) {
    child->file = topology->file;
    child->first_reference = topology->line;
  }
  return shk_graph_add_cable(topology->graph, index, topology->current, error);
}

static shk_status_t add_block_size(void *context, char *item, shk_error_t *error) {
  shk_slurm_topology_t *topology = context;
  uint64_t size = 0;
  SHK_TRY(shk_parse_count(item, 1, SHK_MAX_HOSTS, &size, error));
  const uint64_t before =
      topology->size_count == 0 ? 0 : topology->block_sizes[topology->size_count - 1];
  if (topology->size_count == SHK_COUNT_OF(topology->block_sizes) ||
      (before != 0 && (size <= before || size % before != 0))) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "BlockSizes takes up to %zu sizes, each a multiple of the one before",
                    SHK_COUNT_OF(topology->block_sizes));
  }
  topology->block_sizes[topology->size_count++] = size;
  return SHK_OK;
}

shk_status_t shk_slurm_add_nodes(shk_slurm_topology_t *topology, const char *list,
                                 shk_error_t *error) {
  return shk_hostlist_expand(list, add_node, topology, error);
}

shk_status_t shk_slurm_add_children(shk_slurm_topology_t *topology, const char *list,
                                    shk_error_t *error) {
  return shk_hostlist_expand(list, add_child, topology, error);
}

shk_status_t shk_slurm_add_block_sizes(shk_slurm_topology_t *topology, const char *list,
                                       shk_error_t *error) {
  return shk_items_visit(list, add_block_size, topology, error);
}

shk_status_t shk_slurm_define(shk_slurm_topology_t *topology, const char *name,
                              shk_error_t *error) {
  SHK_TRY(add_switch(topology, name, &topology->current, error));
  shk_graph_switch_t *defined = &topology->graph->switches[topology->current];
  if (defined->line != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is already defined at %s:%zu", shk_quote(name).text,
                    topology->files.names[defined->file], defined->line);
  }
  defined->file = topology->file;
  defined->line = topology->line;
  return SHK_OK;
}

static shk_status_t check_defined(const shk_slurm_topology_t *topology, const char *definition,
                                  shk_error_t *error) {
  for (uint32_t i = topology->first; i < topology->graph->keys.count; i++) {
    const shk_graph_switch_t *child = &topology->graph->switches[i];
    if (child->line == 0) {
      // codechecker_false_positive [core.NullDereference] a switch implies the file that named it
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s:%zu: no %s defines %s",
                      topology->files.names[child->file], child->first_reference, definition,
                      shk_quote(child->name).text);
    }
  }
  return SHK_OK;
}

static shk_status_t find_levels(const shk_slurm_topology_t *topology, shk_error_t *error) {
  shk_topology_t *graph = topology->graph;
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = topology->first_cable; i < graph->cable_count; i++) {
      const uint32_t least = graph->switches[graph->cables[i].lower].level + 1;
      shk_graph_switch_t *upper = &graph->switches[graph->cables[i].upper];
      if (least > SHK_TOPOLOGY_TOP_LEVEL) {
        // codechecker_false_positive [core.NullDereference] a switch implies the file that named it
        return SHK_FAIL(error, SHK_ERR_INVALID,
                        "%s:%zu: the switches below %s form a cycle, or more than %d levels",
                        topology->files.names[upper->file], upper->line,
                        shk_quote(upper->name).text, SHK_TOPOLOGY_TOP_LEVEL);
      }
      changed = changed || upper->level < least;
      upper->level = SHK_MAX(upper->level, least);
    }
  }
  return SHK_OK;
}

/* Each larger size joins that many neighbouring blocks, in the order of the file. */
static shk_status_t join_blocks(const shk_slurm_topology_t *topology, uint32_t level,
                                shk_error_t *error) {
  shk_topology_t *graph = topology->graph;
  const uint32_t span = (uint32_t)(topology->block_sizes[level] / topology->block_sizes[0]);
  const uint32_t end = topology->first + topology->blocks;
  for (uint32_t first = topology->first; first + 1 < end; first += span) {
    const uint32_t last = SHK_MIN(first + span, end) - 1;
    char key[sizeof graph->switches->name];
    uint32_t joined = 0;
    shk_format(key, sizeof key, "blocks %" PRIu32 " of level %" PRIu32, first, level);
    SHK_TRY(shk_graph_add_switch(graph, key, &joined, error));
    shk_format(key, sizeof key, "%.38s..%.38s", graph->switches[first].name,
               graph->switches[last].name);
    (void)shk_copy_text(graph->switches[joined].name, sizeof key, key);
    graph->switches[joined].level = level;
    for (uint32_t block = first; block <= last; block++) {
      SHK_TRY(shk_graph_add_cable(graph, block, joined, error));
    }
  }
  return SHK_OK;
}

shk_status_t shk_slurm_finish(const shk_slurm_topology_t *topology, const char *definition,
                              shk_error_t *error) {
  const shk_topology_t *graph = topology->graph;
  SHK_TRY(check_defined(topology, definition, error));
  SHK_TRY(find_levels(topology, error));
  const bool only_blocks = topology->first + topology->blocks == graph->keys.count &&
                           graph->cable_count == topology->first_cable;
  for (uint32_t level = 1; only_blocks && level < topology->size_count; level++) {
    const shk_status_t status = join_blocks(topology, level, error);
    if (status != SHK_OK) {
      shk_error_prefix(error, "%s", topology->files.names[topology->file]);
      return status;
    }
  }
  return SHK_OK;
}
