#include "cli/launch/slurm_probe.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/launch/launcher_output.h"
#include "cli/launch/slurm_query.h"
#include "cli/launch/slurm_step.h"
#include "core/base/clock.h"

#define READY "ready"

enum {
  MOST_TRIALS = 16, /* at once; also the most parts that a failed one is split into */
  /* Slurm's default TreeWidth. In a larger step nodes relay the launch, so that a healthy node may
   * fail or stay silent because another hangs. */
  DIRECT_HOSTS = 16,
  MOST_TRIALS_WITHOUT_ANSWER = 64,
};
static const int64_t first_answer_ns = 60 * SHK_SECOND;
static const int64_t first_answer_per_host_ns = 25 * SHK_MILLISECOND;
static const int64_t prolog_ns = 120 * SHK_SECOND;
static const int64_t terminate_ns = 2 * SHK_SECOND;

typedef enum { UNKNOWN, ANSWERED, DOWN, NOT_LAUNCHED } state_t;

typedef struct {
  state_t state;
  shk_error_t reason;
  bool not_responding; /* as Slurm lists it */
  bool was_silent;     /* in a step in which other hosts answered */
} host_t;

/* A part of the probe's `order`. */
typedef struct {
  uint32_t first;
  uint32_t count;
} range_t;

typedef struct {
  shk_slurm_probe_t *probe;
  shk_process_t process;
  range_t range;
  int64_t answered_ns;    /* its start, or its last answer */
  int64_t terminated_ns;  /* 0 unless we have given up on it */
  bool named_failed_host; /* srun has named a host on which it failed */
  bool lacks_ports;
  uint32_t most_running; /* the probe's limit when this trial started */
} trial_t;

struct shk_slurm_probe {
  shk_launch_plan_t *plan;
  int64_t wait_ns;
  uint32_t count;
  host_t *hosts;
  uint32_t *order; /* the hosts, with those of equal step options together */
  range_t *queue;  /* what is yet to be tried; the last goes first */
  uint32_t queued;
  trial_t trials[MOST_TRIALS];
  uint32_t most_running;
  uint32_t ended;
  bool any_answered;
  bool devices_refused;
  bool has_asked_for_prolog;
  bool has_prolog;
  uint32_t next_position; /* how much of `order` shk_slurm_probe_next_step() has been through */
};

/* Slurm takes a node that it has set down out of the job, and then refuses any step that names it,
 * without saying which node is meant. */
static void note_set_down(void *context, uint32_t host) {
  shk_slurm_probe_t *probe = context;
  probe->hosts[host] = (host_t){.state = DOWN, .reason = {"Slurm has set the node down"}};
}

static void note_not_responding(void *context, uint32_t host) {
  shk_slurm_probe_t *probe = context;
  probe->hosts[host].not_responding = true;
}

static const char *options_at(const shk_slurm_probe_t *probe, uint32_t position) {
  return probe->plan->step_options.items[probe->order[position]];
}

static int by_options(const void *left, const void *right, void *context) {
  const shk_words_t *options = context;
  const uint32_t a = *(const uint32_t *)left;
  const uint32_t b = *(const uint32_t *)right;
  const int order = strcmp(options->items[a], options->items[b]);
  return order != 0 ? order : (a > b) - (a < b);
}

static void sort_hosts(shk_slurm_probe_t *probe) {
  qsort_r(probe->order, probe->count, sizeof *probe->order, by_options, &probe->plan->step_options);
}

static range_t same_options_from(const shk_slurm_probe_t *probe, uint32_t first) {
  uint32_t end = first + 1;
  while (end < probe->count && strcmp(options_at(probe, end), options_at(probe, first)) == 0) {
    end++;
  }
  return (range_t){first, end - first};
}

static bool is_unknown(const host_t *host) {
  return host->state == UNKNOWN;
}

static bool has_answered(const host_t *host) {
  return host->state == ANSWERED;
}

static bool is_not_responding(const host_t *host) {
  return host->not_responding;
}

/* Moves the wanted hosts to the front of the range, and returns that part. */
static range_t select_hosts(shk_slurm_probe_t *probe, range_t range,
                            bool (*wanted)(const host_t *)) {
  uint32_t *order = probe->order + range.first;
  uint32_t count = 0;
  for (uint32_t i = 0; i < range.count; i++) {
    const uint32_t host = order[i];
    if (wanted(&probe->hosts[host])) {
      order[i] = order[count];
      order[count++] = host;
    }
  }
  return (range_t){range.first, count};
}

static shk_host_set_t hosts_of(const shk_slurm_probe_t *probe, range_t range) {
  return (shk_host_set_t){probe->order + range.first, range.count};
}

static void enqueue(shk_slurm_probe_t *probe, range_t range, uint32_t most_each) {
  for (uint32_t at = 0; at < range.count; at += most_each) {
    probe->queue[probe->queued++] =
        (range_t){range.first + at, SHK_MIN(most_each, range.count - at)};
  }
}

/* Slurm holds back or refuses a step with a node that it lists as not responding. */
static void enqueue_apart(shk_slurm_probe_t *probe, range_t range) {
  const uint32_t listed = select_hosts(probe, range, is_not_responding).count;
  enqueue(probe, (range_t){range.first, listed}, DIRECT_HOSTS);
  enqueue(probe, (range_t){range.first + listed, range.count - listed}, probe->count);
}

static void enqueue_all(shk_slurm_probe_t *probe) {
  sort_hosts(probe);
  probe->queued = 0;
  for (range_t alike = {0}; alike.first + alike.count < probe->count;) {
    alike = same_options_from(probe, alike.first + alike.count);
    enqueue_apart(probe, select_hosts(probe, alike, is_unknown));
  }
}

static void set_state(shk_slurm_probe_t *probe, range_t range, state_t state, const char *reason) {
  for (uint32_t i = 0; i < range.count; i++) {
    host_t *host = &probe->hosts[probe->order[range.first + i]];
    host->state = state;
    shk_error_set(&host->reason, "%s", reason);
  }
}

static void on_output_line(void *context, const char *line) {
  trial_t *trial = context;
  shk_slurm_probe_t *probe = trial->probe;
  shk_output_keep_cause(&trial->process, line);
  uint32_t index = 0;
  const char *answer = shk_output_of_node(probe->plan, hosts_of(probe, trial->range), line, &index);
  if (answer != NULL) {
    host_t *host = &probe->hosts[index];
    host->state = strcmp(answer, READY) == 0 ? ANSWERED : NOT_LAUNCHED;
    shk_error_set(&host->reason, "%s%s", answer,
                  strstr(answer, "not found") != NULL || strstr(answer, "No such file") != NULL
                      ? SHK_STAGE_ADVICE
                      : "");
    probe->any_answered = true;
    trial->answered_ns = shk_clock_ns();
  } else if (shk_output_names_failed_host(probe->plan, line, &index)) {
    trial->named_failed_host = true;
    if (trial->range.count <= DIRECT_HOSTS && probe->hosts[index].state == UNKNOWN) {
      probe->hosts[index].state = shk_output_says_node_is_down(line) ? DOWN : NOT_LAUNCHED;
      shk_error_set(&probe->hosts[index].reason, "%s", line);
    }
  } else if (strstr(line, "ports in range") != NULL) {
    trial->lacks_ports = true;
  }
}

static void start_trial(shk_slurm_probe_t *probe, trial_t *trial, range_t range) {
  static const char script[] = "said=$(\"$0\" --help 2>&1 >/dev/null) && said=" READY
                               " || said=\"it does not run: $said\"; "
                               "printf '\\n%s\\n' \"" SHK_NODE_LINE "$said\"";
  shk_launch_plan_t *plan = probe->plan;
  plan->env = shk_env_process();
  const char *const words[] = {"/bin/sh", "-c", script,
                               plan->program == NULL ? "true" : plan->program, NULL};
  *trial = (trial_t){.probe = probe,
                     .range = range,
                     .answered_ns = shk_clock_ns(),
                     .most_running = probe->most_running};
  shk_launch_command_t command;
  shk_error_t error;
  if (shk_command_for_hosts(plan, hosts_of(probe, range), words, &command, &error) != SHK_OK ||
      shk_command_start(plan, &command, &trial->process, &error) != SHK_OK) {
    set_state(probe, range, NOT_LAUNCHED, error.text);
  }
  shk_command_free(&command);
  trial->process.on_line = on_output_line;
  trial->process.context = trial;
}

static uint32_t count_running(const shk_slurm_probe_t *probe) {
  uint32_t running = 0;
  for (size_t i = 0; i < MOST_TRIALS; i++) {
    running += probe->trials[i].process.pid != 0 ? 1 : 0;
  }
  return running;
}

/* SIGTERM first, on which srun cancels its step. */
static void end_trials(shk_slurm_probe_t *probe) {
  const int64_t deadline_ns = shk_clock_ns() + terminate_ns;
  for (size_t i = 0; i < MOST_TRIALS; i++) {
    shk_process_signal(&probe->trials[i].process, SIGTERM);
  }
  for (size_t i = 0; i < MOST_TRIALS; i++) {
    (void)shk_process_wait(&probe->trials[i].process, deadline_ns);
  }
}

/* Slurm 22.05 refuses a step that wants more devices than some other node of its job has. */
static bool start_again_without_devices(shk_slurm_probe_t *probe) {
  shk_launch_plan_t *plan = probe->plan;
  shk_words_t plain = {0};
  probe->devices_refused = true;
  if (shk_slurm_step_options(plan->placement->hosts, "", shk_env_process(), &plain, NULL) !=
      SHK_OK) {
    shk_words_free(&plain);
    return false;
  }
  end_trials(probe);
  shk_words_free(&plan->step_options);
  plan->step_options = plain;
  /* Such a step repeats the job's --gpus=N, which it can meet only with all the hosts. */
  for (uint32_t host = 0; host < probe->count; host++) {
    probe->hosts[host].state =
        has_answered(&probe->hosts[host]) ? UNKNOWN : probe->hosts[host].state;
  }
  enqueue_all(probe);
  return true;
}

static void split(shk_slurm_probe_t *probe, range_t range) {
  const uint32_t share = (range.count + MOST_TRIALS - 1) / MOST_TRIALS;
  enqueue(probe, range, range.count > DIRECT_HOSTS ? SHK_MAX(share, (uint32_t)DIRECT_HOSTS) : 1);
}

static void conclude_silence(shk_slurm_probe_t *probe, const trial_t *trial, range_t rest) {
  char reason[SHK_ERROR_SIZE];
  shk_format(reason, sizeof reason, "srun started no task there in %.0f s",
             shk_seconds(trial->terminated_ns - trial->answered_ns));
  if (!probe->any_answered) {
    shk_format_append(reason, sizeof reason,
                      ", nor on any other node (if Slurm is only slow, give --join-timeout)");
    set_state(probe, rest, NOT_LAUNCHED, reason);
  } else if (trial->range.count <= DIRECT_HOSTS) {
    /* A step in which no host answers may never have been granted by Slurm's controller. */
    for (uint32_t i = 0; i < rest.count; i++) {
      const host_t *host = &probe->hosts[probe->order[rest.first + i]];
      set_state(probe, (range_t){rest.first + i, 1},
                host->was_silent || host->not_responding ? DOWN : NOT_LAUNCHED, reason);
    }
  } else {
    split(probe, rest);
  }
}

/* Each retry has fewer hosts, or fewer trials running beside it, so the retries come to an end. */
static void conclude(shk_slurm_probe_t *probe, const trial_t *trial) {
  const shk_process_t *process = &trial->process;
  const range_t rest = select_hosts(probe, trial->range, is_unknown);
  probe->ended++;
  for (uint32_t i = 0;
       i < rest.count && rest.count < trial->range.count && trial->terminated_ns != 0; i++) {
    probe->hosts[probe->order[rest.first + i]].was_silent = true;
  }
  if (rest.count == 0 || (!probe->devices_refused && strstr(process->last_line, "(gres)") != NULL &&
                          start_again_without_devices(probe))) {
    return;
  }
  char reason[SHK_ERROR_SIZE];
  shk_process_describe(process, "srun", true, reason, sizeof reason);
  const bool gives_up = !probe->any_answered && probe->ended >= MOST_TRIALS_WITHOUT_ANSWER;
  if (trial->terminated_ns != 0 && (!trial->named_failed_host || gives_up)) {
    conclude_silence(probe, trial, rest);
  } else if (process->status == 0 && !trial->named_failed_host) {
    set_state(probe, rest, ANSWERED, ""); /* the site may send the tasks' output elsewhere */
  } else if (trial->lacks_ports && trial->most_running > 1) {
    probe->most_running = SHK_MIN(probe->most_running, trial->most_running / 2);
    enqueue(probe, rest, rest.count);
  } else if (!trial->lacks_ports && !trial->named_failed_host &&
             probe->hosts[probe->order[rest.first]].not_responding) {
    set_state(probe, rest, DOWN,
              "Slurm lists the node as not responding, and starts no step on it");
  } else if (trial->lacks_ports || gives_up || trial->range.count == 1) {
    set_state(probe, rest, NOT_LAUNCHED, reason);
    while (gives_up && probe->queued > 0) {
      set_state(probe, probe->queue[--probe->queued], NOT_LAUNCHED, reason);
    }
  } else {
    split(probe, rest);
  }
}

/* A node that is still in its prolog cannot be told from one that hangs, so it gets longer. */
static bool may_be_in_prolog(shk_slurm_probe_t *probe, const trial_t *trial, int64_t silent_ns) {
  if (probe->plan->placement->has_join_timeout || silent_ns > prolog_ns ||
      trial->named_failed_host || probe->hosts[probe->order[trial->range.first]].not_responding) {
    return false;
  }
  if (!probe->has_asked_for_prolog) {
    probe->has_asked_for_prolog = true;
    probe->has_prolog = shk_slurm_query_prolog_delays_steps(probe->plan);
  }
  return probe->has_prolog;
}

static void advance(shk_slurm_probe_t *probe, trial_t *trial) {
  if (!shk_process_poll(&trial->process)) {
    conclude(probe, trial);
    return;
  }
  const int64_t now_ns = shk_clock_ns();
  const int64_t first_ns = first_answer_ns + (first_answer_per_host_ns * trial->range.count);
  const int64_t wait_ns = SHK_MAX(probe->wait_ns, probe->any_answered ? 0 : first_ns);
  if (trial->terminated_ns == 0 && now_ns - trial->answered_ns > wait_ns &&
      !may_be_in_prolog(probe, trial, now_ns - trial->answered_ns)) {
    trial->terminated_ns = now_ns;
    shk_process_signal(&trial->process, SIGTERM);
  } else if (trial->terminated_ns != 0 && now_ns - trial->terminated_ns > terminate_ns) {
    shk_process_kill(&trial->process);
    conclude(probe, trial);
  }
}

shk_slurm_probe_t *shk_slurm_probe_open(shk_launch_plan_t *plan, int64_t wait_ns) {
  shk_slurm_probe_t *probe = shk_allocate(1, sizeof *probe);
  const uint32_t count = shk_hostlist_count(plan->placement->hosts);
  *probe = (shk_slurm_probe_t){.plan = plan,
                               .wait_ns = wait_ns,
                               .count = count,
                               .hosts = shk_allocate(count, sizeof(host_t)),
                               .order = shk_allocate(count, sizeof(uint32_t)),
                               .queue = shk_allocate(count, sizeof(range_t)),
                               .most_running = MOST_TRIALS};
  for (uint32_t host = 0; host < count; host++) {
    probe->order[host] = host;
  }
  shk_slurm_query_hosts(plan, "down", note_set_down, probe);
  shk_slurm_query_hosts(plan, "no_respond", note_not_responding, probe);
  enqueue_all(probe);
  return probe;
}

bool shk_slurm_probe_poll(shk_slurm_probe_t *probe) {
  for (size_t i = 0; i < MOST_TRIALS; i++) {
    trial_t *trial = &probe->trials[i];
    if (trial->process.pid != 0) {
      advance(probe, trial);
    }
    if (trial->process.pid == 0 && probe->queued > 0 &&
        count_running(probe) < probe->most_running) {
      start_trial(probe, trial, probe->queue[--probe->queued]);
    }
  }
  return probe->queued == 0 && count_running(probe) == 0;
}

const char *shk_slurm_probe_failure(const shk_slurm_probe_t *probe, uint32_t host, bool *is_down) {
  *is_down = probe->hosts[host].state == DOWN;
  return probe->hosts[host].state == ANSWERED ? NULL : probe->hosts[host].reason.text;
}

shk_host_set_t shk_slurm_probe_next_step(shk_slurm_probe_t *probe) {
  if (probe->next_position == 0) {
    sort_hosts(probe);
  }
  range_t answered = {0};
  while (answered.count == 0 && probe->next_position < probe->count) {
    const range_t alike = same_options_from(probe, probe->next_position);
    probe->next_position += alike.count;
    answered = select_hosts(probe, alike, has_answered);
  }
  return hosts_of(probe, answered);
}

void shk_slurm_probe_close(shk_slurm_probe_t *probe) {
  if (probe != NULL) {
    end_trials(probe);
    free(probe->hosts);
    free(probe->order);
    free(probe->queue);
    free(probe);
  }
}
