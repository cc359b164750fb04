/* Slurm's topology.yaml: a list of topologies, each for some partitions. */
#include <string.h>

#include "core/config/slurm_topology.h"
#include "core/config/units.h"
#include "core/config/yaml_file.h"

/* A type of topology holds a list of entries. The first key of an entry gives its name. */
typedef struct {
  const char *key;
  const char *list;
  const char *entry_keys[6];
} type_t;

static const type_t types[] = {
    {"tree", "switches", {"switch", "nodes", "children"}},
    {"block", "blocks", {"block", "nodes"}},
    {"ring", "rings", {"ring", "nodes"}},
    {"torus3d", "toruses", {"name", "nodes", "dims", "regions", "placements"}},
};

typedef shk_status_t add_fn(shk_slurm_topology_t *topology, const char *text, shk_error_t *error);

/* A program that sorts the keys may write "topology" last, so the lists count too. */
bool shk_slurm_yaml_recognises(const char *line) {
  static const char *const keys[] = {"topology", "cluster_default", "switches", "blocks"};
  for (const char *at = line; at != NULL && *at != '#'; at = strpbrk(at + 1, "{,#")) {
    at += strspn(at, " \t-[{,\"'");
    const size_t length = strcspn(at, " \"':");
    for (size_t i = 0; i < SHK_COUNT_OF(keys); i++) {
      if (length == strlen(keys[i]) && strncmp(at, keys[i], length) == 0 &&
          at[length + strspn(at + length, " \"'")] == ':') {
        return true;
      }
    }
    if (*at == '\0') {
      break;
    }
  }
  return false;
}

/* The value may be one text, or a list of them. */
static shk_status_t add_each(const shk_yaml_t *yaml, const yaml_node_t *mapping, const char *key,
                             add_fn *add, shk_slurm_topology_t *topology, shk_error_t *error) {
  const yaml_node_t *list = shk_yaml_find(yaml, mapping, key);
  for (size_t i = 0; i < shk_yaml_count(list); i++) {
    const yaml_node_t *item = shk_yaml_item(yaml, list, i);
    const char *text = NULL;
    topology->line = shk_yaml_line(item);
    SHK_TRY(shk_yaml_text(yaml, item, &text, error));
    SHK_TRY(item == NULL ? SHK_OK : shk_yaml_locate(yaml, item, add(topology, text, error), error));
  }
  return SHK_OK;
}

static shk_status_t define(const type_t *type, const char *name, bool has_both,
                           shk_slurm_topology_t *topology, shk_error_t *error) {
  if (name[0] == '\0') {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the entry has no '%s:'", type->entry_keys[0]);
  }
  if (has_both) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s has both nodes and children", shk_quote(name).text);
  }
  topology->blocks += strcmp(type->key, "block") == 0 ? 1 : 0;
  return shk_slurm_define(topology, name, error);
}

static bool has_text(const shk_yaml_t *yaml, const yaml_node_t *mapping, const char *key) {
  const char *text = "";
  const yaml_node_t *first = shk_yaml_item(yaml, shk_yaml_find(yaml, mapping, key), 0);
  return shk_yaml_text(yaml, first, &text, NULL) == SHK_OK && text[0] != '\0';
}

static shk_status_t read_entry(const shk_yaml_t *yaml, const type_t *type, const yaml_node_t *entry,
                               shk_slurm_topology_t *topology, shk_error_t *error) {
  const char *name = NULL;
  SHK_TRY(shk_yaml_check_mapping(yaml, entry, type->entry_keys, error));
  SHK_TRY(shk_yaml_text(yaml, shk_yaml_find(yaml, entry, type->entry_keys[0]), &name, error));
  topology->line = shk_yaml_line(entry);
  const bool has_both = has_text(yaml, entry, "nodes") && has_text(yaml, entry, "children");
  SHK_TRY(shk_yaml_locate(yaml, entry, define(type, name, has_both, topology, error), error));
  SHK_TRY(add_each(yaml, entry, "children", shk_slurm_add_children, topology, error));
  const yaml_node_t *regions = shk_yaml_find(yaml, entry, "regions");
  for (size_t i = 0; i < shk_yaml_count(regions); i++) {
    SHK_TRY(add_each(yaml, shk_yaml_item(yaml, regions, i), "nodes", shk_slurm_add_nodes, topology,
                     error));
  }
  return add_each(yaml, entry, "nodes", shk_slurm_add_nodes, topology, error);
}

static shk_status_t read_type(const shk_yaml_t *yaml, const type_t *type, const yaml_node_t *body,
                              shk_slurm_topology_t *topology, shk_error_t *error) {
  SHK_TRY(shk_yaml_check_mapping(yaml, body, NULL, error));
  const yaml_node_t *list = shk_yaml_find(yaml, body, type->list);
  if (list == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s:%zu: the %s has no '%s:'", yaml->name,
                    shk_yaml_line(body), type->key, type->list);
  }
  for (size_t i = 0; i < shk_yaml_count(list); i++) {
    const yaml_node_t *entry = shk_yaml_item(yaml, list, i);
    SHK_TRY(entry == NULL ? SHK_OK : read_entry(yaml, type, entry, topology, error));
  }
  SHK_TRY(add_each(yaml, body, "block_sizes", shk_slurm_add_block_sizes, topology, error));
  return shk_slurm_finish(topology, "entry", error);
}

/* Its other keys are the scheduler's options, to which each release of Slurm adds. */
static shk_status_t read_topology(const shk_yaml_t *yaml, const yaml_node_t *node,
                                  shk_topology_t *graph, shk_error_t *error) {
  const char *name = NULL;
  SHK_TRY(shk_yaml_text(yaml, shk_yaml_find(yaml, node, "topology"), &name, error));
  for (size_t i = 0; i < SHK_COUNT_OF(types); i++) {
    const yaml_node_t *body = shk_yaml_find(yaml, node, types[i].key);
    if (body == NULL) {
      continue;
    }
    shk_slurm_topology_t topology = {.graph = graph,
                                     .first = graph->keys.count,
                                     .first_cable = graph->cable_count,
                                     .scope = graph->keys.count > 0 ? name : NULL};
    shk_status_t status = shk_nameset_add(&topology.files, yaml->name, &topology.file, error);
    status = status == SHK_OK ? read_type(yaml, &types[i], body, &topology, error) : status;
    shk_nameset_free(&topology.files);
    SHK_TRY(status);
  }
  return SHK_OK;
}

static shk_status_t check_topology(const shk_yaml_t *yaml, const yaml_node_t *node,
                                   bool *is_default, shk_error_t *error) {
  const yaml_node_t *flag = shk_yaml_find(yaml, node, "cluster_default");
  const char *text = NULL;
  SHK_TRY(shk_yaml_check_mapping(yaml, node, NULL, error));
  SHK_TRY(shk_yaml_text(yaml, flag, &text, error));
  return flag == NULL ? SHK_OK
                      : shk_yaml_locate(yaml, flag, shk_parse_bool(text, is_default, error), error);
}

/* A host stays on the first leaf that it is given, so the cluster's default goes first. */
static shk_status_t read_topologies(const shk_yaml_t *yaml, shk_topology_t *graph,
                                    shk_error_t *error) {
  const yaml_node_t *list = shk_yaml_root(yaml);
  const size_t count = shk_yaml_count(list);
  size_t chosen = count;
  for (size_t i = 0; i < count; i++) {
    bool is_default = false;
    SHK_TRY(check_topology(yaml, shk_yaml_item(yaml, list, i), &is_default, error));
    chosen = is_default ? SHK_MIN(chosen, i) : chosen;
  }
  SHK_TRY(chosen == count ? SHK_OK
                          : read_topology(yaml, shk_yaml_item(yaml, list, chosen), graph, error));
  for (size_t i = 0; i < count; i++) {
    SHK_TRY(i == chosen ? SHK_OK : read_topology(yaml, shk_yaml_item(yaml, list, i), graph, error));
  }
  return SHK_OK;
}

shk_status_t shk_slurm_yaml_read(shk_topology_t *graph, const shk_textfile_t *file,
                                 shk_error_t *error) {
  shk_yaml_t yaml;
  SHK_TRY(shk_yaml_load(file, &yaml, error));
  graph->has_levels = true;
  const shk_status_t status = read_topologies(&yaml, graph, error);
  shk_yaml_free(&yaml);
  return status;
}
