#include "cli/launch/slurm_probe.h"

#include <signal.h>
#include <string.h>

#include "cli/launch/slurm_step.h"
#include "cli/process/process.h"
#include "core/base/clock.h"

enum { MAX_JOB_DETAILS_BYTES = 1 << 24 };
static const int64_t scontrol_ns = 20 * SHK_SECOND;
static const int64_t probe_ns = 5 * SHK_SECOND;

/* The scontrol beside srun is of the same Slurm. */
shk_status_t shk_slurm_ask_for_shares(shk_launch_plan_t *plan, shk_error_t *error) {
  const char *job = shk_env_get(plan->env, "SLURM_JOB_ID");
  const char *slash = strrchr(plan->launcher, '/');
  shk_words_t command = {0};
  shk_words_add(&command, "%.*sscontrol", slash == NULL ? 0 : (int)(slash + 1 - plan->launcher),
                plan->launcher);
  shk_words_split(&command, "--details show job");
  shk_words_add(&command, "%s", job == NULL ? "" : job);
  shk_text_t details = {0};
  if (job != NULL && !command.failed) {
    (void)shk_process_ask(command.items, MAX_JOB_DETAILS_BYTES, shk_clock_ns() + scontrol_ns,
                          &details, NULL);
  }
  const shk_status_t status = shk_slurm_step_options(plan->placement->hosts, shk_text_get(&details),
                                                     plan->env, &plan->step_options, error);
  shk_text_free(&details);
  shk_words_free(&command);
  return status;
}

shk_status_t shk_slurm_probe_start(shk_slurm_probe_t *probe, const shk_launch_plan_t *plan,
                                   shk_error_t *error) {
  shk_launch_command_t command;
  shk_status_t status = shk_command_for_probe(plan, &command, error);
  if (status == SHK_OK) {
    status = shk_command_start(plan, &command, &probe->process, error);
  }
  shk_command_free(&command);
  probe->deadline_ns = shk_clock_ns() + probe_ns;
  return status;
}

/* Slurm 22.05 refuses a step that wants more devices than some other node of its job has. */
static void probe_without_devices(shk_slurm_probe_t *probe, shk_launch_plan_t *plan) {
  shk_words_t plain = {0};
  *probe = (shk_slurm_probe_t){.devices_refused = true};
  plan->env = shk_env_process();
  if (shk_slurm_step_options(plan->placement->hosts, "", plan->env, &plain, NULL) != SHK_OK) {
    shk_words_free(&plain);
    return;
  }
  shk_words_free(&plan->step_options);
  plan->step_options = plain;
  (void)shk_slurm_probe_start(probe, plan, NULL);
}

bool shk_slurm_probe_poll(shk_slurm_probe_t *probe, shk_launch_plan_t *plan) {
  shk_process_t *process = &probe->process;
  if (process->pid == 0) {
    return false;
  }
  if (shk_process_poll(process)) {
    if (shk_clock_ns() > probe->deadline_ns) {
      shk_process_signal(process, SIGKILL);
    }
    return false;
  }
  if (process->status == 0) {
    return shk_slurm_common_options(&plan->step_options) != NULL;
  }
  if (!probe->devices_refused && strstr(process->last_line, "(gres)") != NULL) {
    probe_without_devices(probe, plan);
  }
  return false;
}
