#include "cli/launch/slurm_step.h"

#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/launch/detect.h"

#define GRES_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789:._-+"

enum { OPTIONS_SIZE = 256 };

typedef struct {
  char het_group[32];
  char gres[OPTIONS_SIZE];
} node_resources_t;

/* Lists the whole devices: "gpu:a100:2(IDX:0,2),mps:50(50/100),nic:1(IDX:0)" gives
 * "gpu:a100:2,nic:1". A step that asks for one kind loses the others, so all are named. */
static void list_devices(const char *gres, char *out) {
  static const char indices[] = "(IDX:";
  out[0] = '\0';
  for (const char *item = gres; item != NULL;) {
    const size_t length = strspn(item, GRES_CHARACTERS);
    const bool counted = memchr(item, ':', length) != NULL;
    const bool shared = strncmp(item, "mps:", 4) == 0 || strncmp(item, "shard:", 6) == 0;
    if (counted && !shared && strncmp(item + length, indices, sizeof indices - 1) == 0 &&
        strlen(out) + length + 2 < OPTIONS_SIZE) {
      shk_format_append(out, OPTIONS_SIZE, "%s%.*s", out[0] == '\0' ? "" : ",", (int)length, item);
    }
    item = strstr(item, "),");
    item = item == NULL ? NULL : item + 2;
  }
}

/* As in "     Nodes=n[1-2] CPU_IDs=0-3 Mem=100 GRES=gpu:2(IDX:0-1)". */
static void read_line(char *line, const shk_hostlist_t *hosts, node_resources_t *resources) {
  static const char nodes_key[] = "Nodes=";
  static const char gres_key[] = " GRES=";
  line += strspn(line, " ");
  const char *gres = strstr(line, gres_key);
  if (strncmp(line, nodes_key, sizeof nodes_key - 1) != 0 || gres == NULL) {
    return;
  }
  char devices[OPTIONS_SIZE];
  list_devices(gres + sizeof gres_key - 1, devices);
  line[strcspn(line, " ")] = '\0';
  shk_hostlist_t *nodes = NULL;
  (void)shk_hostlist_parse(line + sizeof nodes_key - 1, &nodes, NULL);
  for (uint32_t i = 0; nodes != NULL && i < shk_hostlist_count(nodes); i++) {
    uint32_t host = 0;
    if (shk_hostlist_find(hosts, shk_hostlist_name(nodes, i), &host) &&
        resources[host].gres[0] == '\0') {
      (void)shk_copy_text(resources[host].gres, OPTIONS_SIZE, devices);
    }
  }
  shk_hostlist_destroy(nodes);
}

/* A node that is in several components is taken to be in the first. */
static shk_status_t find_het_groups(const shk_hostlist_t *hosts, shk_env_t env,
                                    node_resources_t *resources, shk_error_t *error) {
  for (uint32_t group = 0;; group++) {
    shk_hostlist_t *nodes = NULL;
    SHK_TRY(shk_het_group_hosts(env, group, &nodes, error));
    if (nodes == NULL) {
      return SHK_OK;
    }
    for (uint32_t i = 0; i < shk_hostlist_count(nodes); i++) {
      uint32_t host = 0;
      if (shk_hostlist_find(hosts, shk_hostlist_name(nodes, i), &host) &&
          resources[host].het_group[0] == '\0') {
        shk_format(resources[host].het_group, sizeof resources->het_group, "--het-group=%u", group);
      }
    }
    shk_hostlist_destroy(nodes);
  }
}

static void add_options(const node_resources_t *node, shk_words_t *out) {
  if (node->gres[0] == '\0') {
    shk_words_add(out, "%s", node->het_group);
  } else {
    shk_words_add(out, "%s%s--gres=%s", node->het_group, node->het_group[0] == '\0' ? "" : " ",
                  node->gres);
  }
}

shk_status_t shk_slurm_step_options(const shk_hostlist_t *hosts, const char *details, shk_env_t env,
                                    shk_words_t *out, shk_error_t *error) {
  const uint32_t count = shk_hostlist_count(hosts);
  node_resources_t *resources = shk_allocate(count, sizeof *resources);
  const size_t size = strlen(details) + 1;
  char *lines = memcpy(shk_allocate(size, 1), details, size);
  for (char *rest = lines; rest != NULL;) {
    read_line(strsep(&rest, "\n"), hosts, resources);
  }
  free(lines);
  const shk_status_t status = find_het_groups(hosts, env, resources, error);
  for (uint32_t host = 0; host < count; host++) {
    add_options(&resources[host], out);
  }
  free(resources);
  return out->failed ? SHK_FAIL_NO_MEMORY(error) : status;
}

const char *shk_slurm_common_options(const shk_words_t *options) {
  for (size_t i = 1; i < options->count; i++) {
    if (strcmp(options->items[i], options->items[0]) != 0) {
      return NULL;
    }
  }
  return options->count == 0 ? "" : options->items[0];
}

bool shk_slurm_variable_shapes_tasks(const char *entry) {
  /* These are prefixes, since a heterogeneous job adds _HET_GROUP_N to a name. */
  static const char *const shaping[] = {
      "SLURM_CPUS_PER_",     "SRUN_CPUS_PER_TASK",    "SLURM_EXACT=",          "SLURM_EXCLUSIVE=",
      "SLURM_GPUS=",         "SLURM_GPUS_HET_GROUP_", "SLURM_GPUS_PER_",       "SLURM_GPU_BIND",
      "SLURM_MEM_BIND",      "SLURM_NTASKS_PER_GPU",  "SLURM_NTASKS_PER_TRES", "SLURM_TRES_BIND",
      "SLURM_TRES_PER_TASK",
  };
  for (size_t i = 0; i < SHK_COUNT_OF(shaping); i++) {
    if (strncmp(entry, shaping[i], strlen(shaping[i])) == 0) {
      return true;
    }
  }
  return false;
}
