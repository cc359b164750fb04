#include "cli/launch/detect.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/config/hostfile.h"
#include "core/config/units.h"

typedef struct {
  const char *name;
  const char *rank;
  const char *marker; /* must be set too, where launchers share the name of `rank` */
  const char *ranks;
  const char *local_ranks;
  const char *hosts;
} launcher_t;

/* Innermost first. Slurm is last but for bare PMI, which several of the others also speak. */
static const launcher_t launchers[] = {
    {"torchrun", "RANK", "TORCHELASTIC_RUN_ID", "WORLD_SIZE", "LOCAL_WORLD_SIZE", NULL},
    {"openmpi", "OMPI_COMM_WORLD_RANK", NULL, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
     NULL},
    {"hydra", "PMI_RANK", "MPI_LOCALNRANKS", "PMI_SIZE", "MPI_LOCALNRANKS", NULL},
    {"hydra", "PMI_ID", "PMI_PORT", "PMI_SIZE", "MPI_LOCALNRANKS", NULL},
    {"pals", "PALS_RANKID", NULL, "PMI_SIZE", "PALS_LOCAL_SIZE", NULL},
    {"jsrun", "JSM_NAMESPACE_RANK", NULL, "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE", NULL},
    {"flux", "FLUX_TASK_RANK", NULL, "FLUX_JOB_SIZE", NULL, NULL},
    {"torchrun", "RANK", "WORLD_SIZE", "WORLD_SIZE", "LOCAL_WORLD_SIZE", NULL},
    {"srun", "PMI_RANK", "PMI_JOBID", "PMI_SIZE", NULL, "SLURM_STEP_NODELIST"},
    {"hydra", "PMI_RANK", NULL, "PMI_SIZE", NULL, NULL},
    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS", NULL,
     "SLURM_STEP_NODELIST"},
    {"srun", "SLURM_PROCID", "SLURM_STEP_ID", "SLURM_NTASKS", NULL, "SLURM_STEP_NODELIST"},
};

shk_status_t shk_env_count(shk_env_t env, const char *name, uint32_t least, uint32_t most,
                           uint32_t *out, shk_error_t *error) {
  const char *text = name == NULL ? NULL : shk_env_get(env, name);
  if (text == NULL) {
    return SHK_OK;
  }
  uint64_t value = 0;
  const shk_status_t status = shk_parse_count(text, least, most, &value, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", name);
    return status;
  }
  *out = (uint32_t)value;
  return SHK_OK;
}

shk_status_t shk_env_hostlist(shk_env_t env, const char *name, shk_hostlist_t **out,
                              shk_error_t *error) {
  *out = NULL;
  const char *text = shk_env_get(env, name);
  const shk_status_t status = text == NULL ? SHK_OK : shk_hostlist_parse(text, out, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", name);
  }
  return status;
}

/* Slurm numbers its batch, extern and interactive steps down from the top of 32 bits. */
static bool in_slurm_pseudo_step(shk_env_t env) {
  const char *text = shk_env_get(env, "SLURM_STEP_ID");
  uint64_t step = 0;
  return text != NULL && shk_parse_count(text, 0, UINT32_C(0xFFFFFFEF), &step, NULL) != SHK_OK;
}

static const launcher_t *find_launcher(shk_env_t env) {
  for (size_t i = 0; i < SHK_COUNT_OF(launchers); i++) {
    const launcher_t *row = &launchers[i];
    if (shk_env_get(env, row->rank) != NULL &&
        (row->marker == NULL || shk_env_get(env, row->marker) != NULL)) {
      return strcmp(row->name, "srun") == 0 && in_slurm_pseudo_step(env) ? NULL : row;
    }
  }
  return NULL;
}

shk_status_t shk_outer_launch_detect(shk_env_t env, shk_outer_launch_t *out, shk_error_t *error) {
  *out = (shk_outer_launch_t){0};
  const launcher_t *row = find_launcher(env);
  if (row == NULL) {
    return SHK_OK;
  }
  SHK_TRY(shk_env_count(env, row->ranks, 1, SHK_MAX_RANKS, &out->ranks, error));
  const uint32_t most = out->ranks > 0 ? out->ranks : SHK_MAX_RANKS;
  SHK_TRY(shk_env_count(env, row->rank, 0, most - 1, &out->rank, error));
  SHK_TRY(shk_env_count(env, row->local_ranks, 1, most, &out->local_ranks, error));
  /* Of the tasks of `srun --pty bash`, only the first has a shell that anybody types into. */
  if (strcmp(row->name, "srun") == 0 && shk_env_get(env, "SLURM_PTY_PORT") != NULL) {
    const uint32_t rank = out->rank;
    *out = (shk_outer_launch_t){0};
    return rank == 0
               ? SHK_OK
               : SHK_FAIL(error, SHK_ERR_INVALID,
                          "SLURM_PTY_PORT: srun --pty is for one shell; start ranks without it");
  }
  out->launcher = row->name;
  out->rank_variable = row->rank;
  out->hosts_variable = row->hosts;
  return SHK_OK;
}

static const struct {
  const char *variable;
  shk_status_t (*read)(const char *value, shk_hostlist_t **out, shk_error_t *error);
} allocations[] = {
    {"SLURM_JOB_NODELIST_HET_GROUP_0", shk_hostlist_parse},
    {"SLURM_JOB_NODELIST", shk_hostlist_parse},
    {"SLURM_NODELIST", shk_hostlist_parse},
    {"PBS_NODEFILE", shk_hostfile_read},
    {"LSB_DJOB_HOSTFILE", shk_hostfile_read},
    {"LSB_MCPU_HOSTS", shk_hostfile_parse_lsf},
    {"LSB_HOSTS", shk_hostlist_parse},
};

shk_status_t shk_het_group_hosts(shk_env_t env, uint32_t group, shk_hostlist_t **out,
                                 shk_error_t *error) {
  char variable[64];
  shk_format(variable, sizeof variable, "SLURM_JOB_NODELIST_HET_GROUP_%u", group);
  return shk_env_hostlist(env, variable, out, error);
}

/* In such a job SLURM_JOB_NODELIST has only the first component, or is not set. */
static shk_status_t add_later_het_groups(shk_env_t env, shk_hostlist_t *hosts, shk_error_t *error) {
  shk_status_t status = SHK_OK;
  for (uint32_t group = 1; status == SHK_OK; group++) {
    shk_hostlist_t *more = NULL;
    status = shk_het_group_hosts(env, group, &more, error);
    if (more == NULL) {
      break;
    }
    for (uint32_t i = 0; status == SHK_OK && i < shk_hostlist_count(more); i++) {
      status = shk_hostlist_add(hosts, shk_hostlist_name(more, i), error);
    }
    shk_hostlist_destroy(more);
  }
  return status;
}

shk_status_t shk_allocation_hosts(shk_env_t env, shk_hostlist_t **out, shk_error_t *error) {
  *out = NULL;
  for (size_t i = 0; i < SHK_COUNT_OF(allocations); i++) {
    const char *value = shk_env_get(env, allocations[i].variable);
    if (value == NULL) {
      continue;
    }
    shk_status_t status = allocations[i].read(value, out, error);
    if (status == SHK_OK) {
      status = add_later_het_groups(env, *out, error);
    }
    if (status == SHK_OK && shk_hostlist_count(*out) == 0) {
      status = SHK_FAIL(error, SHK_ERR_INVALID, "it names no host");
    }
    if (status != SHK_OK) {
      shk_hostlist_destroy(*out);
      *out = NULL;
      shk_error_prefix(error, "%s", allocations[i].variable);
    }
    return status;
  }
  return SHK_OK;
}

bool shk_in_slurm_job(shk_env_t env) {
  return shk_env_get(env, "SLURM_JOB_ID") != NULL || shk_env_get(env, "SLURM_JOBID") != NULL ||
         shk_env_get(env, "SLURM_JOB_NODELIST") != NULL ||
         shk_env_get(env, "SLURM_NODELIST") != NULL;
}

/* While its prolog runs, the process of a task is still a copy of slurmstepd. */
static bool task_has_begun(shk_env_t env) {
  uint32_t pid = 0;
  if (shk_env_count(env, "SLURM_TASK_PID", 1, INT32_MAX, &pid, NULL) != SHK_OK || pid == 0) {
    return false;
  }
  char path[32];
  char name[16] = "";
  shk_format(path, sizeof path, "/proc/%u/comm", pid);
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return true; /* in a container, which no prolog is */
  }
  const bool named = read(file, name, sizeof name - 1) > 0;
  (void)close(file);
  return !named || strcmp(name, "slurmstepd\n") != 0;
}

bool shk_in_prolog_or_epilog(shk_env_t env) {
  const char *context = shk_env_get(env, "SLURM_SCRIPT_CONTEXT");
  /* Slurm leaves these two set for the tasks and batch scripts that follow the prolog. */
  if (context != NULL && strcmp(context, "prolog_task") == 0) {
    return !task_has_begun(env);
  }
  if (context != NULL && strcmp(context, "prolog_srun") == 0) {
    return shk_env_get(env, "SLURM_LAUNCH_NODE_IPADDR") == NULL;
  }
  return context != NULL &&
         (strstr(context, "prolog") != NULL || strstr(context, "epilog") != NULL);
}

shk_status_t shk_node_name(shk_env_t env, char *name, shk_error_t *error) {
  const char *given = shk_env_get(env, "SHAKEDOWN_NODE_NAME");
  if (given != NULL) {
    const shk_status_t status = shk_host_name_check(given, error);
    if (status != SHK_OK) {
      shk_error_prefix(error, "SHAKEDOWN_NODE_NAME");
      return status;
    }
    (void)shk_copy_text(name, SHK_HOST_NAME_SIZE, given);
    return SHK_OK;
  }
  memset(name, 0, SHK_HOST_NAME_SIZE);
  /* A machine that was never named calls itself "(none)". */
  if (gethostname(name, SHK_HOST_NAME_SIZE - 1) != 0 || shk_host_name_check(name, NULL) != SHK_OK) {
    (void)shk_copy_text(name, SHK_HOST_NAME_SIZE, "localhost");
  }
  return SHK_OK;
}
