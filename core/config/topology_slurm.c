/* Slurm's topology.conf, as a tree or as blocks, and what `scontrol show topology` makes of it. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "core/config/comma_list.h"
#include "core/config/slurm_conf.h"
#include "core/config/suggest.h"
#include "core/config/topology_graph.h"
#include "core/config/units.h"

enum { SWITCH_NAME, BLOCK_NAME, RING_NAME, TORUS_NAME, BLOCK_SIZES, NODES, SWITCHES, LEVEL };
enum { AGGREGATED_BLOCK = LEVEL + 1, PLACEMENT_DIMS = LEVEL + 2, KEY_COUNT = 16 };

/* Those after "PlacementDims" are accepted and unused. */
static const char *const keys[KEY_COUNT + 1] = {
    "SwitchName", "BlockName",  "RingName",  "TorusName",       "BlockSizes",
    "Nodes",      "Switches",   "Level",     "AggregatedBlock", "PlacementDims",
    "LinkSpeed",  "BlockIndex", "BlockSize", "RingSize",        "Dims",
    "Anchors",    NULL,
};

typedef struct {
  shk_topology_t *graph;
  shk_nameset_t files;
  uint32_t file; /* of the current line */
  size_t line;
  uint32_t current; /* the switch that it defines */
  uint32_t blocks;  /* how many there are */
  uint64_t block_sizes[SHK_TOPOLOGY_TOP_LEVEL];
  uint32_t size_count;
} reader_t;

bool shk_slurm_recognises(const char *line) {
  line += strspn(line, " \t");
  const size_t length = strcspn(line, " \t=");
  for (size_t key = 0; key <= BLOCK_SIZES && line[length + strspn(line + length, " \t")] == '=';
       key++) {
    if (length == strlen(keys[key]) && strncasecmp(line, keys[key], length) == 0) {
      return true;
    }
  }
  return shk_slurm_conf_is_include(line);
}

/* Slurm lets a node be on several leaves. The first is taken. */
static shk_status_t add_node(void *context, const char *name, shk_error_t *error) {
  const reader_t *reader = context;
  shk_graph_port_t *port = NULL;
  return shk_graph_attach(reader->graph, name, "", reader->current, &port, error);
}

static shk_status_t add_child(void *context, const char *name, shk_error_t *error) {
  const reader_t *reader = context;
  uint32_t index = 0;
  SHK_TRY(shk_graph_add_switch(reader->graph, name, &index, error));
  shk_graph_switch_t *child = &reader->graph->switches[index];
  if (child->line == 0 && child->first_reference == 0) {
    child->file = reader->file;
    child->first_reference = reader->line;
  }
  return shk_graph_add_cable(reader->graph, index, reader->current, error);
}

static shk_status_t add_block_size(void *context, char *item, shk_error_t *error) {
  reader_t *reader = context;
  uint64_t size = 0;
  SHK_TRY(shk_parse_count(item, 1, SHK_MAX_HOSTS, &size, error));
  const uint64_t before = reader->size_count == 0 ? 0 : reader->block_sizes[reader->size_count - 1];
  if (reader->size_count == SHK_COUNT_OF(reader->block_sizes) ||
      (before != 0 && (size <= before || size % before != 0))) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "BlockSizes takes up to %zu sizes, each a multiple of the one before",
                    SHK_COUNT_OF(reader->block_sizes));
  }
  reader->block_sizes[reader->size_count++] = size;
  return SHK_OK;
}

static shk_status_t define(reader_t *reader, const char *name, shk_error_t *error) {
  SHK_TRY(shk_graph_add_switch(reader->graph, name, &reader->current, error));
  shk_graph_switch_t *defined = &reader->graph->switches[reader->current];
  if (defined->line != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is already defined at %s:%zu", shk_quote(name).text,
                    reader->files.names[defined->file], defined->line);
  }
  defined->file = reader->file;
  defined->line = reader->line;
  return SHK_OK;
}

static shk_status_t cut_values(char *line, char **values, shk_error_t *error) {
  for (;;) {
    const char *key = NULL;
    char *value = NULL;
    uint32_t index = 0;
    SHK_TRY(shk_slurm_conf_take_pair(&line, &key, &value, error));
    if (key == NULL) {
      return SHK_OK;
    }
    SHK_TRY(shk_parse_choice(key, keys, &index, error));
    if (values[index] != NULL) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s= is given twice", keys[index]);
    }
    values[index] = value;
  }
}

static shk_status_t read_entry(reader_t *reader, char *const *values, shk_error_t *error) {
  const char *name = values[SWITCH_NAME] != NULL ? values[SWITCH_NAME] : values[BLOCK_NAME];
  name = name != NULL ? name : values[RING_NAME];
  name = name != NULL ? name : values[TORUS_NAME];
  if (name == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the line has no SwitchName= or BlockName=");
  }
  SHK_TRY(define(reader, name, error));
  reader->blocks += values[BLOCK_NAME] != NULL ? 1 : 0;
  if (values[SWITCHES] == NULL) {
    return values[NODES] == NULL ? SHK_OK
                                 : shk_hostlist_expand(values[NODES], add_node, reader, error);
  }
  /* scontrol, which adds Level=, lists all the nodes below an upper switch too. */
  if (values[NODES] != NULL && values[LEVEL] == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s has both Nodes= and Switches=", shk_quote(name).text);
  }
  return shk_hostlist_expand(values[SWITCHES], add_child, reader, error);
}

static shk_status_t read_line(void *context, char *line, const char *file, size_t number,
                              shk_error_t *error) {
  reader_t *reader = context;
  char *values[KEY_COUNT] = {NULL};
  reader->line = number;
  SHK_TRY(shk_nameset_add(&reader->files, file, &reader->file, error));
  SHK_TRY(cut_values(line, values, error));
  if (values[BLOCK_SIZES] != NULL) {
    reader->size_count = 0;
    return shk_items_visit(values[BLOCK_SIZES], add_block_size, reader, error);
  }
  const bool says_more_of_another =
      values[AGGREGATED_BLOCK] != NULL || values[PLACEMENT_DIMS] != NULL;
  return says_more_of_another ? SHK_OK : read_entry(reader, values, error);
}

static shk_status_t check_defined(const reader_t *reader, shk_error_t *error) {
  for (uint32_t i = 0; i < reader->graph->keys.count; i++) {
    const shk_graph_switch_t *child = &reader->graph->switches[i];
    if (child->line == 0) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s:%zu: no SwitchName= defines %s",
                      reader->files.names[child->file], child->first_reference,
                      shk_quote(child->name).text);
    }
  }
  return SHK_OK;
}

static shk_status_t find_levels(const reader_t *reader, shk_error_t *error) {
  shk_topology_t *graph = reader->graph;
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = 0; i < graph->cable_count; i++) {
      const uint32_t least = graph->switches[graph->cables[i].lower].level + 1;
      shk_graph_switch_t *upper = &graph->switches[graph->cables[i].upper];
      if (least > SHK_TOPOLOGY_TOP_LEVEL) {
        return SHK_FAIL(error, SHK_ERR_INVALID,
                        "%s:%zu: the switches below %s form a cycle, or more than %d levels",
                        reader->files.names[upper->file], upper->line, shk_quote(upper->name).text,
                        SHK_TOPOLOGY_TOP_LEVEL);
      }
      changed = changed || upper->level < least;
      upper->level = SHK_MAX(upper->level, least);
    }
  }
  return SHK_OK;
}

/* Each larger size joins that many neighbouring blocks, in the order of the file. */
static shk_status_t join_blocks(const reader_t *reader, uint32_t level, shk_error_t *error) {
  shk_topology_t *graph = reader->graph;
  const uint32_t span = (uint32_t)(reader->block_sizes[level] / reader->block_sizes[0]);
  for (uint32_t first = 0; first + 1 < reader->blocks; first += span) {
    const uint32_t last = SHK_MIN(first + span, reader->blocks) - 1;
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

static shk_status_t read_all(reader_t *reader, shk_textfile_t *file,
                             shk_topology_open_fn *open_file, shk_error_t *error) {
  SHK_TRY(shk_slurm_conf_visit(file, open_file, read_line, reader, error));
  SHK_TRY(check_defined(reader, error));
  SHK_TRY(find_levels(reader, error));
  const bool only_blocks =
      reader->blocks == reader->graph->keys.count && reader->graph->cable_count == 0;
  for (uint32_t level = 1; only_blocks && level < reader->size_count; level++) {
    const shk_status_t status = join_blocks(reader, level, error);
    if (status != SHK_OK) {
      shk_error_prefix(error, "%s", file->name);
      return status;
    }
  }
  return SHK_OK;
}

shk_status_t shk_slurm_read(shk_topology_t *graph, shk_textfile_t *file,
                            shk_topology_open_fn *open_file, shk_error_t *error) {
  reader_t reader = {.graph = graph};
  graph->has_levels = true;
  const shk_status_t status = read_all(&reader, file, open_file, error);
  shk_nameset_free(&reader.files);
  return status;
}
