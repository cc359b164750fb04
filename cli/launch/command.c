#include "cli/launch/command.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/detect.h"
#include "cli/launch/slurm_step.h"
#include "cli/process/descriptors.h"
#include "cli/process/process.h"
#include "core/config/shell.h"

typedef void add_options_t(const shk_launch_plan_t *plan, shk_rank_span_t span,
                           shk_launch_command_t *out);

static const char *first_host(const shk_launch_plan_t *plan, shk_rank_span_t span) {
  return shk_hostlist_name(plan->placement->hosts, span.first / plan->placement->ranks_per_node);
}

static void add_ssh(const shk_launch_plan_t *plan, shk_rank_span_t span,
                    shk_launch_command_t *out) {
  shk_words_split(&out->arguments, "-o BatchMode=yes -o ConnectTimeout=10 -T -x --");
  shk_words_add(&out->arguments, "%s", first_host(plan, span));
}

static void add_step(const shk_launch_plan_t *plan, const shk_hostlist_t *hosts, uint32_t per_node,
                     const char *share, shk_launch_command_t *out) {
  shk_words_add(&out->arguments, "--nodes=%u", shk_hostlist_count(hosts));
  shk_words_add(&out->arguments, "--ntasks=%u", shk_hostlist_count(hosts) * per_node);
  shk_words_add(&out->arguments, "--ntasks-per-node=%u", per_node);
  shk_text_t list = {0};
  shk_hostlist_compress(hosts, &list);
  shk_words_add(&out->arguments, "--nodelist=%s", shk_text_get(&list));
  out->arguments.failed = out->arguments.failed || list.failed;
  shk_text_free(&list);
  shk_words_split(&out->arguments,
                  "--no-kill --kill-on-bad-exit=0 --wait=0 --overlap --overcommit --cpu-bind=none "
                  "--distribution=block --input=none --export=ALL --quiet --job-name=shakedown");
  if (share != NULL) {
    shk_words_split(&out->arguments, share);
  }
  /* A site's default MPI plug-in may end the step when one of its tasks dies. */
  if (!plan->for_mpi) {
    shk_words_add(&out->arguments, "--mpi=none");
  }
}

static void add_srun(const shk_launch_plan_t *plan, shk_rank_span_t span,
                     shk_launch_command_t *out) {
  (void)span;
  add_step(plan, plan->placement->hosts, plan->placement->ranks_per_node,
           shk_slurm_common_options(&plan->step_options), out);
}

static void add_openmpi(const shk_launch_plan_t *plan, shk_rank_span_t span,
                        shk_launch_command_t *out) {
  shk_words_split(&out->arguments, "--allow-run-as-root --oversubscribe --bind-to none");
  if (plan->placement->single_host) {
    shk_words_add(&out->arguments, "--host");
    shk_words_add(&out->arguments, "localhost:%u", span.count);
  } else {
    /* Any other mapping puts mpirun's own node first. */
    shk_words_split(&out->arguments, "--map-by seq --hostfile");
    shk_words_add(&out->arguments, "%s", plan->host_file);
  }
  shk_words_add(&out->arguments, "-n");
  shk_words_add(&out->arguments, "%u", span.count);
  shk_words_split(&out->arguments, "-x " SHK_LAUNCH_ENV_VARIABLE);
  for (shk_env_t entry = plan->env; *entry != NULL; entry++) {
    if (shk_variable_is_forwarded(*entry)) {
      shk_words_add(&out->arguments, "-x");
      shk_words_add(&out->arguments, "%.*s", (int)strcspn(*entry, "="), *entry);
    }
  }
}

/* Hydra forwards the whole environment by default. */
static void add_hydra(const shk_launch_plan_t *plan, shk_rank_span_t span,
                      shk_launch_command_t *out) {
  shk_words_add(&out->arguments, "-machinefile");
  shk_words_add(&out->arguments, "%s", plan->host_file);
  shk_words_add(&out->arguments, "-n");
  shk_words_add(&out->arguments, "%u", span.count);
}

static const struct {
  const char *version_word; /* in the answer to `mpirun --version` */
  shk_launcher_t kind;
} mpiruns[] = {
    {"Open MPI", SHK_LAUNCHER_OPENMPI},     {"OpenRTE", SHK_LAUNCHER_OPENMPI},
    {"Spectrum MPI", SHK_LAUNCHER_OPENMPI}, {"Intel(R) MPI", SHK_LAUNCHER_INTEL},
    {"HYDRA", SHK_LAUNCHER_MPICH},
};

static const struct {
  add_options_t *add_options;
  shk_rank_source_t source;
  const char *defaults; /* variables, for where the user has not set them */
} launcher_kinds[] = {
    [SHK_LAUNCHER_LOCAL] = {NULL, SHK_RANK_SOURCE_FIXED, ""},
    [SHK_LAUNCHER_SSH] = {add_ssh, SHK_RANK_SOURCE_FIXED, ""},
    [SHK_LAUNCHER_SRUN] = {add_srun, SHK_RANK_SOURCE_SLURM, "SLURM_OOM_KILL_STEP=0"},
    [SHK_LAUNCHER_OPENMPI] = {add_openmpi, SHK_RANK_SOURCE_OPENMPI, ""},
    [SHK_LAUNCHER_MPICH] = {add_hydra, SHK_RANK_SOURCE_HYDRA, "HYDRA_BINDING=none"},
    [SHK_LAUNCHER_INTEL] = {add_hydra, SHK_RANK_SOURCE_HYDRA,
                            "I_MPI_PIN=0 I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=0"},
};

bool shk_launcher_of_mpirun(const char *version, shk_launcher_t *out) {
  for (size_t i = 0; i < SHK_COUNT_OF(mpiruns); i++) {
    if (strstr(version, mpiruns[i].version_word) != NULL) {
      *out = mpiruns[i].kind;
      return true;
    }
  }
  return false;
}

void shk_command_host_file(shk_launcher_t kind, const shk_placement_t *placement, shk_text_t *out) {
  for (uint32_t i = 0; i < shk_hostlist_count(placement->hosts); i++) {
    const char *name =
        placement->single_host ? "localhost" : shk_hostlist_name(placement->hosts, i);
    if (kind != SHK_LAUNCHER_OPENMPI) {
      shk_text_add(out, "%s:%u\n", name, placement->ranks_per_node);
      continue;
    }
    for (uint32_t local = 0; local < placement->ranks_per_node; local++) {
      shk_text_add(out, "%s\n", name);
    }
  }
}

static bool is_set(shk_env_t env, const char *entry) {
  const size_t length = strcspn(entry, "=") + 1;
  for (; *env != NULL; env++) {
    if (strncmp(*env, entry, length) == 0) {
      return true;
    }
  }
  return false;
}

static void add_environment(const shk_launch_plan_t *plan, shk_words_t *out) {
  const bool is_step = plan->kind == SHK_LAUNCHER_SRUN && shk_in_slurm_job(plan->env);
  for (shk_env_t entry = plan->env; *entry != NULL; entry++) {
    if (!shk_variable_is_of_outer_launch(*entry) &&
        !(is_step && shk_slurm_variable_shapes_tasks(*entry))) {
      shk_words_add(out, "%s", *entry);
    }
  }
  shk_words_t defaults = {0};
  shk_words_split(&defaults, launcher_kinds[plan->kind].defaults);
  for (size_t i = 0; i < defaults.count; i++) {
    if (!is_set(plan->env, defaults.items[i])) {
      shk_words_add(out, "%s", defaults.items[i]);
    }
  }
  out->failed = out->failed || defaults.failed;
  shk_words_free(&defaults);
}

/* ssh hands its command to a shell. */
static void add_shell_command(const char *const *words, shk_words_t *out) {
  shk_text_t line = {0};
  shk_text_add(&line, "exec");
  for (; *words != NULL; words++) {
    shk_text_add(&line, " ");
    shk_shell_quote(*words, &line);
  }
  shk_words_add(out, "%s", shk_text_get(&line));
  out->failed = out->failed || line.failed;
  shk_text_free(&line);
}

/* ssh drops the environment. */
static void add_remote_command(const shk_launch_plan_t *plan, const char *launch_env,
                               shk_launch_command_t *out) {
  add_shell_command((const char *const[]){plan->program, "rank", NULL}, &out->arguments);
  for (shk_env_t entry = plan->env; *entry != NULL; entry++) {
    if (shk_variable_is_forwarded(*entry) || strncmp(*entry, "PWD=", 4) == 0) {
      shk_text_add_bytes(&out->input, *entry, strlen(*entry) + 1);
    }
  }
  shk_text_add_bytes(&out->input, launch_env, strlen(launch_env) + 1);
}

static void begin(const shk_launch_plan_t *plan, shk_rank_span_t span, shk_launch_command_t *out) {
  *out = (shk_launch_command_t){0};
  add_environment(plan, &out->environment);
  if (launcher_kinds[plan->kind].add_options != NULL) {
    shk_words_add(&out->arguments, "%s", plan->launcher);
    launcher_kinds[plan->kind].add_options(plan, span, out);
  }
}

static shk_status_t finish(const shk_launch_command_t *command, shk_error_t *error) {
  const bool failed =
      command->arguments.failed || command->environment.failed || command->input.failed;
  return failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

static shk_status_t add_ranks(const shk_launch_plan_t *plan, shk_rank_span_t span,
                              shk_launch_command_t *out, shk_error_t *error) {
  shk_text_t launch_env = {0};
  shk_launch_env_write(plan->placement, span, launcher_kinds[plan->kind].source, plan->contact,
                       &launch_env);
  if (plan->kind == SHK_LAUNCHER_SSH) {
    add_remote_command(plan, shk_text_get(&launch_env), out);
  } else {
    shk_words_add(&out->arguments, "%s", plan->program);
    shk_words_add(&out->arguments, "rank");
    shk_words_add(&out->environment, "%s", shk_text_get(&launch_env));
  }
  out->environment.failed = out->environment.failed || launch_env.failed;
  shk_text_free(&launch_env);
  return finish(out, error);
}

shk_status_t shk_command_for_ranks(const shk_launch_plan_t *plan, shk_rank_span_t span,
                                   shk_launch_command_t *out, shk_error_t *error) {
  begin(plan, span, out);
  return add_ranks(plan, span, out, error);
}

static void begin_step(const shk_launch_plan_t *plan, shk_host_set_t hosts, uint32_t per_node,
                       shk_launch_command_t *out) {
  *out = (shk_launch_command_t){0};
  add_environment(plan, &out->environment);
  shk_words_add(&out->arguments, "%s", plan->launcher);
  shk_hostlist_t *names = shk_hostlist_create();
  bool listed = names != NULL;
  for (uint32_t i = 0; i < hosts.count && listed; i++) {
    const char *name = shk_hostlist_name(plan->placement->hosts, hosts.indexes[i]);
    listed = shk_hostlist_add(names, name, NULL) == SHK_OK;
  }
  if (listed) {
    const shk_words_t *options = &plan->step_options;
    add_step(plan, names, per_node, options->count == 0 ? NULL : options->items[hosts.indexes[0]],
             out);
  }
  out->arguments.failed = out->arguments.failed || !listed;
  shk_hostlist_destroy(names);
}

shk_status_t shk_command_for_step(const shk_launch_plan_t *plan, shk_host_set_t hosts,
                                  shk_launch_command_t *out, shk_error_t *error) {
  const uint32_t per_node = plan->placement->ranks_per_node;
  begin_step(plan, hosts, per_node, out);
  /* A rank looks itself up by its node's name, so the span may cover more hosts than the step. */
  const shk_rank_span_t span = hosts.count == 1
                                   ? (shk_rank_span_t){hosts.indexes[0] * per_node, per_node}
                                   : (shk_rank_span_t){0, plan->placement->ranks};
  return add_ranks(plan, span, out, error);
}

shk_status_t shk_command_for_hosts(const shk_launch_plan_t *plan, shk_host_set_t hosts,
                                   const char *const *words, shk_launch_command_t *out,
                                   shk_error_t *error) {
  if (plan->kind == SHK_LAUNCHER_SSH) {
    begin(plan, (shk_rank_span_t){hosts.indexes[0] * plan->placement->ranks_per_node, 1}, out);
    add_shell_command(words, &out->arguments);
    return finish(out, error);
  }
  begin_step(plan, hosts, 1, out);
  /* A step repeats its job's --gpus=N otherwise, which a part of the job cannot meet. */
  shk_words_split(&out->arguments, plan->for_staging ? "--input=all --gres=none" : "");
  for (; *words != NULL; words++) {
    shk_words_add(&out->arguments, "%s", *words);
  }
  return finish(out, error);
}

bool shk_launcher_runs_one_rank(shk_launcher_t kind) {
  return kind == SHK_LAUNCHER_LOCAL || kind == SHK_LAUNCHER_SSH;
}

/* Whoever turns on a library's log wants to read it. */
static bool wants_logs(shk_env_t env) {
  static const char *const switches[] = {"SHAKEDOWN_LAUNCH_LOG", "FI_LOG_LEVEL", "NCCL_DEBUG",
                                         "I_MPI_DEBUG", "UCX_LOG_LEVEL"};
  for (size_t i = 0; i < SHK_COUNT_OF(switches); i++) {
    if (shk_env_get(env, switches[i]) != NULL) {
      return true;
    }
  }
  return false;
}

shk_status_t shk_command_start(const shk_launch_plan_t *plan, const shk_launch_command_t *command,
                               shk_process_t *process, shk_error_t *error) {
  int input = -1;
  if (command->input.length > 0) {
    SHK_TRY(shk_memory_file(&command->input, &input, error));
  }
  process->echo = wants_logs(plan->env);
  process->secret_prefix = SHK_LAUNCH_ENV_VARIABLE "="; /* a verbose launcher lists the variables */
  /* srun and mpirun need the chance to take their ranks with them. */
  const shk_status_t status =
      shk_process_start(process, command->arguments.items, command->environment.items, input,
                        shk_launcher_runs_one_rank(plan->kind) ? SIGKILL : SIGTERM, error);
  if (input >= 0) {
    (void)close(input);
  }
  return status;
}

void shk_command_free(shk_launch_command_t *command) {
  shk_words_free(&command->arguments);
  shk_words_free(&command->environment);
  shk_text_free(&command->input);
}
