/* Slurm's topology.conf, as a tree or as blocks, and what `scontrol show topology` makes of it. */
#include <string.h>
#include <strings.h>

#include "core/config/quote.h"
#include "core/config/slurm_conf.h"
#include "core/config/slurm_topology.h"
#include "core/config/suggest.h"

enum { SWITCH_NAME, BLOCK_NAME, RING_NAME, TORUS_NAME, BLOCK_SIZES, NODES, SWITCHES, LEVEL };
enum { AGGREGATED_BLOCK = LEVEL + 1, PLACEMENT_DIMS = LEVEL + 2, KEY_COUNT = 16 };

/* Those after "PlacementDims" are accepted and unused. */
static const char *const keys[KEY_COUNT + 1] = {
    "SwitchName", "BlockName",  "RingName",  "TorusName",       "BlockSizes",
    "Nodes",      "Switches",   "Level",     "AggregatedBlock", "PlacementDims",
    "LinkSpeed",  "BlockIndex", "BlockSize", "RingSize",        "Dims",
    "Anchors",    NULL,
};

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

static shk_status_t read_entry(shk_slurm_topology_t *topology, char *const *values,
                               shk_error_t *error) {
  const char *name = values[SWITCH_NAME] != NULL ? values[SWITCH_NAME] : values[BLOCK_NAME];
  name = name != NULL ? name : values[RING_NAME];
  name = name != NULL ? name : values[TORUS_NAME];
  if (name == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the line has no SwitchName= or BlockName=");
  }
  SHK_TRY(shk_slurm_define(topology, name, error));
  topology->blocks += values[BLOCK_NAME] != NULL ? 1 : 0;
  if (values[SWITCHES] == NULL) {
    return values[NODES] == NULL ? SHK_OK : shk_slurm_add_nodes(topology, values[NODES], error);
  }
  /* scontrol, which adds Level=, lists all the nodes below an upper switch too. */
  if (values[NODES] != NULL && values[LEVEL] == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s has both Nodes= and Switches=", shk_quote(name).text);
  }
  return shk_slurm_add_children(topology, values[SWITCHES], error);
}

static shk_status_t read_line(void *context, char *line, const char *file, size_t number,
                              shk_error_t *error) {
  shk_slurm_topology_t *topology = context;
  char *values[KEY_COUNT] = {NULL};
  topology->line = number;
  SHK_TRY(shk_nameset_add(&topology->files, file, &topology->file, error));
  SHK_TRY(cut_values(line, values, error));
  if (values[BLOCK_SIZES] != NULL) {
    topology->size_count = 0;
    return shk_slurm_add_block_sizes(topology, values[BLOCK_SIZES], error);
  }
  const bool says_more_of_another =
      values[AGGREGATED_BLOCK] != NULL || values[PLACEMENT_DIMS] != NULL;
  return says_more_of_another ? SHK_OK : read_entry(topology, values, error);
}

shk_status_t shk_slurm_read(shk_topology_t *graph, shk_textfile_t *file,
                            shk_topology_open_fn *open_file, shk_error_t *error) {
  shk_slurm_topology_t topology = {.graph = graph};
  graph->has_levels = true;
  shk_status_t status = shk_slurm_conf_visit(file, open_file, read_line, &topology, error);
  status = status == SHK_OK ? shk_slurm_finish(&topology, "SwitchName=", error) : status;
  shk_nameset_free(&topology.files);
  return status;
}
