#include "cli/launch/launch.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/allocate.h"
#include "cli/launch/command.h"
#include "cli/launch/detect.h"
#include "cli/launch/launcher_output.h"
#include "cli/launch/slurm_probe.h"
#include "cli/launch/slurm_query.h"
#include "cli/process/descriptors.h"
#include "cli/process/process.h"
#include "cli/process/programs.h"
#include "core/base/clock.h"

#define WAITING "shakedown: waiting for the coordinator: rank "

enum {
  MAX_STARTING = 64,
  MAX_STARTING_PER_HOST = 8, /* sshd's MaxStartups begins to drop connections at 10 */
  MAX_VERSION_BYTES = 1 << 16,
};
static const int64_t starting_ns = 3 * SHK_SECOND;
static const int64_t version_ns = 20 * SHK_SECOND;
static const int64_t terminate_ns = 2 * SHK_SECOND;

/* One launcher process, and the ranks that it runs. */
typedef struct {
  shk_launch_t *launch;
  shk_process_t process;
  shk_rank_span_t span;      /* for a Slurm step, only the count is valid */
  shk_host_set_t hosts;      /* for a Slurm step; else empty */
  int64_t starting_until_ns; /* it counts towards MAX_STARTING until then */
  uint32_t joined;
} job_t;

typedef struct {
  job_t *job; /* NULL if it has none, or none yet */
  bool waiting;
} rank_t;

struct shk_launch {
  shk_launch_plan_t plan;
  char launcher[PATH_MAX];
  char program[PATH_MAX];
  const char *staged; /* the program's path on the hosts, or NULL */
  char contact[SHK_CONTACT_SIZE];
  char host_file_path[64];
  int host_file;
  shk_slurm_probe_t *probe; /* NULL unless the ranks are in steps of a Slurm job */
  bool probing;
  rank_t *ranks;
  job_t *jobs;
  uint32_t job_count;
  uint32_t started; /* how many of the jobs have been started */
};

static void assign(shk_launch_t *launch, shk_rank_span_t span, job_t *job) {
  for (uint32_t rank = span.first; rank < span.first + span.count; rank++) {
    launch->ranks[rank].job = job;
  }
}

static void plan_jobs(shk_launch_t *launch, uint32_t ranks_each) {
  for (uint32_t first = 0; first < launch->plan.placement->ranks; first += ranks_each) {
    job_t *job = &launch->jobs[launch->job_count++];
    job->span = (shk_rank_span_t){first, ranks_each};
    assign(launch, job->span, job);
  }
}

static void plan_steps(shk_launch_t *launch) {
  const uint32_t per_node = launch->plan.placement->ranks_per_node;
  for (shk_host_set_t hosts = shk_slurm_probe_next_step(launch->probe); hosts.count > 0;
       hosts = shk_slurm_probe_next_step(launch->probe)) {
    job_t *job = &launch->jobs[launch->job_count++];
    job->hosts = hosts;
    job->span.count = hosts.count * per_node;
    for (uint32_t i = 0; i < hosts.count; i++) {
      assign(launch, (shk_rank_span_t){hosts.indexes[i] * per_node, per_node}, job);
    }
  }
}

static bool has_several_hosts(const shk_launch_t *launch, const job_t *job) {
  return job->span.count > launch->plan.placement->ranks_per_node;
}

void shk_launch_report_waiting(uint32_t rank) {
  (void)dprintf(STDERR_FILENO, WAITING "%u\n", rank);
}

/* A launcher may put a label before the line. */
static void on_output_line(void *context, const char *line) {
  job_t *job = context;
  shk_launch_t *launch = job->launch;
  shk_output_keep_cause(&job->process, line);
  const char *at = strstr(line, WAITING);
  const unsigned long rank = at == NULL ? ULONG_MAX : strtoul(at + strlen(WAITING), NULL, 10);
  if (rank < launch->plan.placement->ranks) {
    launch->ranks[rank].waiting = true;
  }
}

bool shk_launch_rank_is_waiting(const shk_launch_t *launch, uint32_t rank) {
  return launch->ranks[rank].waiting;
}

bool shk_launch_step_is_silent(const shk_launch_t *launch, uint32_t rank) {
  const job_t *job = launch->ranks[rank].job;
  return job != NULL && has_several_hosts(launch, job) && job->joined == 0;
}

static shk_status_t start_next(shk_launch_t *launch, shk_error_t *error) {
  job_t *job = &launch->jobs[launch->started++];
  shk_launch_command_t command;
  launch->plan.env = shk_env_process();
  shk_status_t status = job->hosts.count > 0
                            ? shk_command_for_step(&launch->plan, job->hosts, &command, error)
                            : shk_command_for_ranks(&launch->plan, job->span, &command, error);
  if (status == SHK_OK) {
    status = shk_command_start(&launch->plan, &command, &job->process, error);
  }
  shk_command_free(&command);
  job->process.on_line = on_output_line;
  job->process.context = job;
  job->launch = launch;
  job->starting_until_ns = shk_clock_ns() + starting_ns;
  return status;
}

bool shk_launch_is_starting(const shk_launch_t *launch) {
  return launch->probing || launch->started < launch->job_count;
}

static bool may_start_next(const shk_launch_t *launch) {
  if (launch->started == launch->job_count) {
    return false;
  }
  const uint32_t per_node = launch->plan.placement->ranks_per_node;
  const uint32_t host = launch->jobs[launch->started].span.first / per_node;
  const int64_t now = shk_clock_ns();
  uint32_t waiting = 0;
  uint32_t waiting_on_host = 0;
  for (uint32_t i = launch->started; i > 0 && launch->jobs[i - 1].starting_until_ns > now; i--) {
    const job_t *job = &launch->jobs[i - 1];
    if (job->process.pid != 0 && job->joined < job->span.count) {
      waiting++;
      waiting_on_host += job->span.first / per_node == host ? 1U : 0U;
    }
  }
  return waiting < MAX_STARTING &&
         (launch->plan.kind != SHK_LAUNCHER_SSH || waiting_on_host < MAX_STARTING_PER_HOST);
}

static shk_status_t identify_mpirun(shk_launch_t *launch, shk_error_t *error) {
  char option[] = "--version";
  char *const arguments[] = {launch->launcher, option, NULL};
  shk_text_t version = {0};
  SHK_TRY(
      shk_process_ask(arguments, MAX_VERSION_BYTES, shk_clock_ns() + version_ns, &version, error));
  const char *text = shk_text_get(&version);
  const shk_status_t status =
      shk_launcher_of_mpirun(text, &launch->plan.kind)
          ? SHK_OK
          : SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                     "%s is not Open MPI's, MPICH's or Intel MPI's (--version says '%.*s'); start "
                     "shakedown under it instead",
                     launch->launcher, (int)SHK_MIN(strcspn(text, "\r\n"), 200U), text);
  shk_text_free(&version);
  return status;
}

/* The file has no name and is reached through /proc, so nothing is left behind if we are killed. */
static shk_status_t write_host_file(shk_launch_t *launch, shk_error_t *error) {
  shk_text_t text = {0};
  shk_command_host_file(launch->plan.kind, launch->plan.placement, &text);
  const shk_status_t status = shk_memory_file(&text, &launch->host_file, error);
  shk_text_free(&text);
  shk_format(launch->host_file_path, sizeof launch->host_file_path, "/proc/%d/fd/%d", (int)getpid(),
             launch->host_file);
  return status;
}

static shk_status_t prepare_srun(shk_launch_t *launch, int64_t join_wait_ns, shk_error_t *error) {
  shk_launch_plan_t *plan = &launch->plan;
  /* Outside a job, each step would wait in the queue. */
  if (!shk_in_slurm_job(plan->env)) {
    return SHK_OK;
  }
  SHK_TRY(shk_slurm_query_step_options(plan, error));
  /* MPI cannot go on without a node. */
  launch->probing = !plan->for_mpi && plan->placement->ranks > plan->placement->ranks_per_node;
  launch->probe = launch->probing ? shk_slurm_probe_open(plan, join_wait_ns) : NULL;
  return SHK_OK;
}

static shk_status_t prepare(shk_launch_t *launch, int64_t join_wait_ns, shk_error_t *error) {
  shk_launch_plan_t *plan = &launch->plan;
  const shk_placement_t *placement = plan->placement;
  SHK_TRY(shk_own_program(launch->program, error));
  if (strcmp(placement->launcher, "local") == 0) {
    plan->kind = SHK_LAUNCHER_LOCAL;
    return SHK_OK;
  }
  plan->program = launch->staged != NULL ? launch->staged : launch->program;
  if (!shk_find_program(plan->env, placement->launcher, launch->launcher)) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                    "%s is not on the PATH; put it there, or choose another with --launcher",
                    placement->launcher);
  }
  if (strcmp(placement->launcher, "ssh") == 0) {
    plan->kind = SHK_LAUNCHER_SSH;
    return SHK_OK;
  }
  if (strcmp(placement->launcher, "mpirun") == 0) {
    SHK_TRY(identify_mpirun(launch, error));
    return write_host_file(launch, error);
  }
  plan->kind = SHK_LAUNCHER_SRUN;
  return prepare_srun(launch, join_wait_ns, error);
}

shk_status_t shk_launch_start(const shk_placement_t *placement, const char *contact,
                              int64_t join_wait_ns, const char *staged, shk_launch_t **out,
                              shk_error_t *error) {
  *out = NULL;
  if (placement->kind == SHK_PLACEMENT_JOINED || !shk_contact_is_valid(contact)) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "a launch needs hosts of its own and a contact address");
  }
  shk_launch_t *launch = shk_allocate(1, sizeof *launch);
  launch->plan = (shk_launch_plan_t){.launcher = launch->launcher,
                                     .program = launch->program,
                                     .placement = placement,
                                     .contact = launch->contact,
                                     .host_file = launch->host_file_path,
                                     .for_mpi = placement->for_mpi,
                                     .env = shk_env_process()};
  (void)shk_copy_text(launch->contact, sizeof launch->contact, contact);
  launch->staged = staged;
  launch->host_file = -1;
  launch->ranks = shk_allocate(placement->ranks, sizeof *launch->ranks);
  launch->jobs = shk_allocate(placement->ranks, sizeof *launch->jobs);
  shk_allow_many_files();
  shk_status_t status = prepare(launch, join_wait_ns, error);
  if (status == SHK_OK && !launch->probing) {
    plan_jobs(launch, shk_launcher_runs_one_rank(launch->plan.kind) ? 1 : placement->ranks);
  }
  while (status == SHK_OK && may_start_next(launch)) {
    status = start_next(launch, error);
  }
  if (status != SHK_OK) {
    shk_launch_stop(launch, 0);
    if (error != NULL) {
      shk_output_add_advice(error->text, sizeof error->text);
    }
    return status;
  }
  *out = launch;
  return SHK_OK;
}

/* Whether the launcher failed because shakedown is missing on the node. Each says so
 * differently. */
static bool lacks_program(const shk_launch_t *launch, const shk_process_t *process,
                          const char *reason) {
  enum { SHELL_NOT_FOUND = 127, SRUN_NOT_FOUND = 2, OPENMPI_NOT_FOUND = 183 };
  const shk_launcher_t kind = launch->plan.kind;
  const int status = WIFEXITED(process->status) ? WEXITSTATUS(process->status) : 0;
  const bool named = strstr(reason, launch->program) != NULL;
  return kind != SHK_LAUNCHER_LOCAL && launch->staged == NULL &&
         strstr(reason, "cannot run ") == NULL &&
         (status == SHELL_NOT_FOUND || (kind == SHK_LAUNCHER_SRUN && status == SRUN_NOT_FOUND) ||
          (kind == SHK_LAUNCHER_OPENMPI && status == OPENMPI_NOT_FOUND) ||
          (named &&
           (strstr(reason, "No such file") != NULL || strstr(reason, "not found") != NULL)));
}

typedef struct {
  shk_launch_ended_t ended;
  void *context;
} end_callback_t;

static void report(const end_callback_t *callback, shk_rank_span_t span, bool node_is_down,
                   const char *reason) {
  char advised[SHK_ERROR_SIZE];
  (void)shk_copy_text(advised, sizeof advised, reason);
  shk_output_add_advice(advised, sizeof advised);
  callback->ended(callback->context, span.first, span.count, node_is_down, advised);
}

static void report_job(const shk_launch_t *launch, const end_callback_t *callback, const job_t *job,
                       bool node_is_down, const char *reason) {
  const uint32_t per_node = launch->plan.placement->ranks_per_node;
  if (job->hosts.count == 0) {
    report(callback, job->span, node_is_down, reason);
  }
  for (uint32_t i = 0; i < job->hosts.count; i++) {
    report(callback, (shk_rank_span_t){job->hosts.indexes[i] * per_node, per_node}, node_is_down,
           reason);
  }
}

static void report_end(const shk_launch_t *launch, const end_callback_t *callback,
                       const job_t *job) {
  const shk_launch_plan_t *plan = &launch->plan;
  /* srun and mpirun give the cause first, and then its consequences. */
  char reason[SHK_ERROR_SIZE];
  shk_process_describe(&job->process,
                       plan->kind == SHK_LAUNCHER_LOCAL ? "the rank" : plan->placement->launcher,
                       !shk_launcher_runs_one_rank(plan->kind), reason, sizeof reason);
  if (lacks_program(launch, &job->process, reason)) {
    shk_format_append(reason, sizeof reason, SHK_STAGE_ADVICE);
  }
  report_job(launch, callback, job,
             !has_several_hosts(launch, job) && shk_launcher_found_node_down(plan, &job->process),
             reason);
}

static void finish_probing(shk_launch_t *launch, const end_callback_t *callback) {
  const shk_placement_t *placement = launch->plan.placement;
  const uint32_t per_node = placement->ranks_per_node;
  launch->probing = false;
  plan_steps(launch);
  for (uint32_t host = 0; host < shk_hostlist_count(placement->hosts); host++) {
    bool is_down = false;
    const char *failure = shk_slurm_probe_failure(launch->probe, host, &is_down);
    if (failure != NULL) {
      report(callback, (shk_rank_span_t){host * per_node, per_node}, is_down, failure);
    }
  }
}

void shk_launch_poll(shk_launch_t *launch, shk_launch_ended_t ended, void *context) {
  const end_callback_t callback = {ended, context};
  if (launch->probing && shk_slurm_probe_poll(launch->probe)) {
    finish_probing(launch, &callback);
  }
  for (uint32_t i = 0; i < launch->started; i++) {
    job_t *job = &launch->jobs[i];
    if (job->process.pid != 0 && !shk_process_poll(&job->process)) {
      report_end(launch, &callback, job);
    }
  }
  while (may_start_next(launch)) {
    shk_error_t error;
    if (start_next(launch, &error) != SHK_OK) {
      report_job(launch, &callback, &launch->jobs[launch->started - 1], false, error.text);
    }
  }
}

void shk_launch_joined(shk_launch_t *launch, uint32_t rank) {
  if (launch->ranks[rank].job != NULL) {
    launch->ranks[rank].job->joined++;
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
  shk_slurm_probe_close(launch->probe);
  end_within(launch, 0, grace_ns);
  end_within(launch, SIGTERM, terminate_ns);
  end_within(launch, SIGKILL, terminate_ns);
  for (uint32_t i = 0; i < launch->started; i++) {
    /* A process that is stuck in the kernel cannot be reaped, so we only close its pipe. */
    if (launch->jobs[i].process.pid != 0) {
      (void)close(launch->jobs[i].process.output);
    }
  }
  if (launch->host_file >= 0) {
    (void)close(launch->host_file);
  }
  shk_words_free(&launch->plan.step_options);
  free(launch->ranks);
  free(launch->jobs);
  free(launch);
}
