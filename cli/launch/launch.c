#include "cli/launch/launch.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/command.h"
#include "cli/launch/slurm_probe.h"
#include "cli/launch/surroundings.h"
#include "cli/process/descriptors.h"
#include "cli/process/process.h"
#include "cli/process/programs.h"
#include "core/base/clock.h"

enum {
  BATCH = 64,
  BATCH_PER_HOST = 8, /* sshd's MaxStartups begins to drop connections at 10 */
  MAX_VERSION_BYTES = 1 << 16,
};
static const int64_t slot_ns = 3 * SHK_SECOND;
static const int64_t version_ns = 20 * SHK_SECOND;
static const int64_t terminate_ns = 2 * SHK_SECOND;

/* One launcher process, and the ranks that it runs. */
typedef struct {
  shk_process_t process;
  int64_t slot_until_ns; /* it counts towards the batch until then */
  uint32_t joined;
} job_t;

struct shk_launch {
  shk_launch_plan_t plan;
  char launcher[PATH_MAX];
  char program[PATH_MAX];
  const char *staged; /* the hosts' copy of it, or NULL */
  char invitation[SHK_INVITATION_SIZE];
  char host_file_path[64];
  int host_file;
  shk_slurm_probe_t probe;
  job_t *jobs;
  uint32_t ranks_per_job;
  uint32_t started; /* jobs, in order */
};

static shk_rank_span_t span_of(const shk_launch_t *launch, uint32_t job) {
  return (shk_rank_span_t){job * launch->ranks_per_job, launch->ranks_per_job};
}

static shk_status_t start_next(shk_launch_t *launch, shk_error_t *error) {
  const uint32_t index = launch->started++;
  job_t *job = &launch->jobs[index];
  shk_launch_command_t command;
  launch->plan.env = shk_env_process();
  shk_status_t status =
      shk_command_for_ranks(&launch->plan, span_of(launch, index), &command, error);
  if (status == SHK_OK) {
    status = shk_command_start(&launch->plan, &command, &job->process, error);
  }
  shk_command_free(&command);
  job->slot_until_ns = shk_clock_ns() + slot_ns;
  return status;
}

bool shk_launch_is_starting(const shk_launch_t *launch) {
  return launch->started * launch->ranks_per_job < launch->plan.placement->ranks;
}

static bool may_start_next(const shk_launch_t *launch) {
  if (launch->probe.process.pid != 0 || !shk_launch_is_starting(launch)) {
    return false;
  }
  const uint32_t per_node = launch->plan.placement->ranks_per_node;
  const uint32_t host = span_of(launch, launch->started).first / per_node;
  const int64_t now = shk_clock_ns();
  uint32_t waiting = 0;
  uint32_t waiting_on_host = 0;
  for (uint32_t i = launch->started; i > 0 && launch->jobs[i - 1].slot_until_ns > now; i--) {
    const job_t *job = &launch->jobs[i - 1];
    if (job->process.pid != 0 && job->joined < launch->ranks_per_job) {
      waiting++;
      waiting_on_host += span_of(launch, i - 1).first / per_node == host ? 1U : 0U;
    }
  }
  return waiting < BATCH &&
         (launch->plan.starter != SHK_STARTER_SSH || waiting_on_host < BATCH_PER_HOST);
}

static shk_status_t identify_mpirun(shk_launch_t *launch, shk_error_t *error) {
  char option[] = "--version";
  char *const arguments[] = {launch->launcher, option, NULL};
  shk_text_t version = {0};
  SHK_TRY(
      shk_process_ask(arguments, MAX_VERSION_BYTES, shk_clock_ns() + version_ns, &version, error));
  const char *text = shk_text_get(&version);
  const shk_status_t status =
      shk_starter_of_mpirun(text, &launch->plan.starter)
          ? SHK_OK
          : SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                     "%s is not Open MPI's, MPICH's or Intel MPI's (--version says '%.*s'); start "
                     "shakedown under it instead",
                     launch->launcher, (int)SHK_MIN(strcspn(text, "\r\n"), 200U), text);
  shk_text_free(&version);
  return status;
}

/* Through /proc, so that no file is left behind however we end. */
static shk_status_t write_host_file(shk_launch_t *launch, shk_error_t *error) {
  shk_text_t text = {0};
  shk_command_host_file(launch->plan.starter, launch->plan.placement, &text);
  const shk_status_t status = shk_memory_file(&text, &launch->host_file, error);
  shk_text_free(&text);
  shk_format(launch->host_file_path, sizeof launch->host_file_path, "/proc/%d/fd/%d", (int)getpid(),
             launch->host_file);
  return status;
}

static shk_status_t prepare_srun(shk_launch_t *launch, shk_error_t *error) {
  shk_launch_plan_t *plan = &launch->plan;
  /* Outside a job, each step would wait in the queue. */
  if (!shk_in_slurm_job(plan->env)) {
    return SHK_OK;
  }
  SHK_TRY(shk_slurm_ask_for_shares(plan, error));
  /* MPI needs one step. */
  if (plan->for_mpi || plan->placement->ranks == plan->placement->ranks_per_node) {
    return SHK_OK;
  }
  launch->ranks_per_job = plan->placement->ranks_per_node;
  return shk_slurm_probe_start(&launch->probe, plan, error);
}

static shk_status_t prepare(shk_launch_t *launch, shk_error_t *error) {
  shk_launch_plan_t *plan = &launch->plan;
  const shk_placement_t *placement = plan->placement;
  SHK_TRY(shk_own_program(launch->program, error));
  if (strcmp(placement->launcher, "local") == 0) {
    plan->starter = SHK_STARTER_LOCAL;
    return SHK_OK;
  }
  plan->program = launch->staged != NULL ? launch->staged : launch->program;
  if (!shk_find_program(plan->env, placement->launcher, launch->launcher)) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                    "%s is not on the PATH; put it there, or choose another with --launcher",
                    placement->launcher);
  }
  if (strcmp(placement->launcher, "ssh") == 0) {
    plan->starter = SHK_STARTER_SSH;
    return SHK_OK;
  }
  launch->ranks_per_job = placement->ranks;
  if (strcmp(placement->launcher, "mpirun") == 0) {
    SHK_TRY(identify_mpirun(launch, error));
    return write_host_file(launch, error);
  }
  plan->starter = SHK_STARTER_SRUN;
  return prepare_srun(launch, error);
}

shk_status_t shk_launch_start(const shk_placement_t *placement, const char *invitation,
                              bool for_mpi, const char *staged, shk_launch_t **out,
                              shk_error_t *error) {
  *out = NULL;
  if (placement->kind == SHK_PLACEMENT_JOINED || !shk_invitation_is_valid(invitation)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a launch needs hosts of its own and an invitation");
  }
  shk_launch_t *launch = calloc(1, sizeof *launch);
  if (launch == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  launch->plan = (shk_launch_plan_t){.launcher = launch->launcher,
                                     .program = launch->program,
                                     .placement = placement,
                                     .invitation = launch->invitation,
                                     .host_file = launch->host_file_path,
                                     .for_mpi = for_mpi,
                                     .env = shk_env_process()};
  (void)shk_copy_text(launch->invitation, sizeof launch->invitation, invitation);
  launch->staged = staged;
  launch->host_file = -1;
  launch->ranks_per_job = 1;
  launch->jobs = calloc(placement->ranks, sizeof *launch->jobs);
  shk_allow_many_files();
  shk_status_t status = launch->jobs == NULL ? SHK_FAIL_NO_MEMORY(error) : prepare(launch, error);
  while (status == SHK_OK && may_start_next(launch)) {
    status = start_next(launch, error);
  }
  if (status != SHK_OK) {
    shk_launch_stop(launch, 0);
    return status;
  }
  *out = launch;
  return SHK_OK;
}

/* Each launcher has its way to say so. */
static bool lacks_program(const shk_launch_t *launch, const shk_process_t *process,
                          const char *reason) {
  enum { SHELL_NOT_FOUND = 127, SRUN_NOT_FOUND = 2, OPENMPI_NOT_FOUND = 183 };
  const shk_starter_t starter = launch->plan.starter;
  const int status = WIFEXITED(process->status) ? WEXITSTATUS(process->status) : 0;
  const bool named = strstr(reason, launch->program) != NULL;
  return starter != SHK_STARTER_LOCAL && launch->staged == NULL &&
         (status == SHELL_NOT_FOUND || (starter == SHK_STARTER_SRUN && status == SRUN_NOT_FOUND) ||
          (starter == SHK_STARTER_OPENMPI && status == OPENMPI_NOT_FOUND) ||
          (named &&
           (strstr(reason, "No such file") != NULL || strstr(reason, "not found") != NULL)));
}

void shk_launch_poll(shk_launch_t *launch, shk_launch_ended_t ended, void *context) {
  if (shk_slurm_probe_poll(&launch->probe, &launch->plan)) {
    launch->ranks_per_job = launch->plan.placement->ranks;
  }
  const bool local = launch->plan.starter == SHK_STARTER_LOCAL;
  for (uint32_t i = 0; i < launch->started; i++) {
    shk_process_t *process = &launch->jobs[i].process;
    if (process->pid != 0 && !shk_process_poll(process)) {
      /* srun and mpirun give the cause first, and then its consequences. */
      char reason[SHK_ERROR_SIZE];
      shk_process_describe(process, local ? "the rank" : launch->plan.placement->launcher,
                           !shk_starter_is_direct(launch->plan.starter), reason, sizeof reason);
      if (lacks_program(launch, process, reason)) {
        shk_format_append(reason, sizeof reason,
                          " (--stage copies shakedown to nodes that lack it)");
      }
      ended(context, span_of(launch, i).first, launch->ranks_per_job, reason);
    }
  }
  while (may_start_next(launch)) {
    shk_error_t error;
    if (start_next(launch, &error) != SHK_OK) {
      ended(context, span_of(launch, launch->started - 1).first, launch->ranks_per_job, error.text);
    }
  }
}

void shk_launch_joined(shk_launch_t *launch, uint32_t rank) {
  if (rank / launch->ranks_per_job < launch->started) {
    launch->jobs[rank / launch->ranks_per_job].joined++;
  }
}

/* Signals what still runs (0 for no signal), and waits until nothing does or the time is over. */
static void end_within(shk_launch_t *launch, int signal_number, int64_t duration_ns) {
  const int64_t deadline_ns = shk_clock_ns() + duration_ns;
  for (uint32_t i = 0; signal_number != 0 && i < launch->started; i++) {
    shk_process_signal(&launch->jobs[i].process, signal_number);
  }
  for (;;) {
    bool running = false;
    for (uint32_t i = 0; i < launch->started; i++) {
      running = shk_process_poll(&launch->jobs[i].process) || running;
    }
    if (!running || shk_clock_ns() >= deadline_ns) {
      return;
    }
    shk_sleep_ns(5 * SHK_MILLISECOND);
  }
}

void shk_launch_stop(shk_launch_t *launch, int64_t grace_ns) {
  if (launch == NULL) {
    return;
  }
  shk_process_kill(&launch->probe.process);
  end_within(launch, 0, grace_ns);
  end_within(launch, SIGTERM, terminate_ns);
  end_within(launch, SIGKILL, terminate_ns);
  for (uint32_t i = 0; i < launch->started; i++) {
    /* One that is stuck in the kernel is left to die when it can. */
    if (launch->jobs[i].process.pid != 0) {
      (void)close(launch->jobs[i].process.output);
    }
  }
  if (launch->host_file >= 0) {
    (void)close(launch->host_file);
  }
  shk_words_free(&launch->plan.step_options);
  free(launch->jobs);
  free(launch);
}
