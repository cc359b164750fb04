#include "cli/launch/stage/stage.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "cli/allocate.h"
#include "cli/launch/detect.h"
#include "cli/launch/launcher_output.h"
#include "cli/launch/slurm_probe.h"
#include "cli/launch/slurm_step.h"
#include "cli/process/descriptors.h"
#include "cli/process/process.h"
#include "cli/process/programs.h"
#include "core/base/clock.h"

enum { FAN_OUT = 32, POLL_MS = 20, LONGEST_TMPDIR = 1024 };
static const int64_t slot_ns = 3 * SHK_SECOND; /* a host that is silent for longer frees its slot */
static const int64_t first_answer_ns = 60 * SHK_SECOND; /* a launcher may be slow to start any */
/* srun buffers its input, and needs time to send that to each host of its step. */
static const int64_t backlog_per_host_ns = 20 * SHK_MILLISECOND;
static const int64_t cleanup_ns = 5 * SHK_SECOND;

struct shk_stage {
  shk_launch_plan_t plan;
  char launcher[PATH_MAX];
  char folder[PATH_MAX];
  char program[PATH_MAX];
  shk_tarball_t tarball;
  int64_t timeout_ns;
  bool any_answered;
  shk_slurm_probe_t *probe; /* NULL under ssh */
  bool probing;
  uint32_t count;    /* of hosts */
  uint32_t *indexes; /* 0, 1, 2 and so on, for sets of one host */
  shk_staged_copy_t *copies;
  uint32_t upload_count;
  uint32_t started; /* how many of the uploads have been started */
  shk_upload_t uploads[];
};

static shk_status_t choose_folder(shk_stage_t *stage, shk_error_t *error) {
  const char *given = shk_env_get(stage->plan.env, "TMPDIR");
  const char *parent = given != NULL ? given : "/tmp";
  /* The loader would split the libraries' path at a colon. */
  if (parent[0] != '/' || strlen(parent) > LONGEST_TMPDIR || strpbrk(parent, ":\n") != NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "TMPDIR must be an absolute path of at most %d bytes, with no colon or newline",
                    LONGEST_TMPDIR);
  }
  uint64_t name = 0;
  if (getrandom(&name, sizeof name, 0) != (ssize_t)sizeof name) {
    return SHK_FAIL_ERRNO(error, "cannot get random bytes");
  }
  shk_format(stage->folder, sizeof stage->folder, "%s/shakedown-%016" PRIx64, parent, name);
  return SHK_OK;
}

static void add_upload(shk_stage_t *stage, shk_host_set_t hosts) {
  stage->uploads[stage->upload_count++] =
      (shk_upload_t){.plan = &stage->plan, .hosts = hosts, .copies = stage->copies};
}

static shk_status_t prepare(shk_stage_t *stage, shk_error_t *error) {
  shk_launch_plan_t *plan = &stage->plan;
  const char *launcher = plan->placement->launcher;
  plan->kind = strcmp(launcher, "srun") == 0 ? SHK_LAUNCHER_SRUN : SHK_LAUNCHER_SSH;
  if (plan->kind == SHK_LAUNCHER_SRUN && !shk_in_slurm_job(plan->env)) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "through srun it needs an allocation; run it under salloc or sbatch");
  }
  if (!shk_find_program(plan->env, launcher, stage->launcher)) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "%s is not on the PATH", launcher);
  }
  if (plan->kind == SHK_LAUNCHER_SRUN) {
    SHK_TRY(
        shk_slurm_step_options(plan->placement->hosts, "", plan->env, &plan->step_options, error));
  }
  SHK_TRY(choose_folder(stage, error));
  SHK_TRY(shk_tarball_pack(&stage->tarball, error));
  shk_format(stage->program, sizeof stage->program, "%s/" SHK_UPLOAD_PACKAGE "/%s", stage->folder,
             stage->tarball.program);
  shk_allow_many_files();
  if (plan->kind == SHK_LAUNCHER_SRUN) {
    stage->probing = true;
    stage->probe = shk_slurm_probe_open(plan, stage->timeout_ns);
    return SHK_OK;
  }
  for (uint32_t host = 0; host < stage->count; host++) {
    stage->indexes[host] = host;
    add_upload(stage, (shk_host_set_t){&stage->indexes[host], 1});
  }
  return SHK_OK;
}

shk_status_t shk_stage_open(const shk_placement_t *placement, int64_t timeout_ns, shk_stage_t **out,
                            shk_error_t *error) {
  *out = NULL;
  const uint32_t count = shk_hostlist_count(placement->hosts);
  shk_stage_t *stage = shk_allocate(1, sizeof *stage + (count * sizeof stage->uploads[0]));
  stage->plan = (shk_launch_plan_t){.launcher = stage->launcher,
                                    .placement = placement,
                                    .env = shk_env_process(),
                                    .for_staging = true};
  stage->timeout_ns = timeout_ns;
  stage->count = count;
  stage->indexes = shk_allocate(count, sizeof *stage->indexes);
  stage->copies = shk_allocate(count, sizeof *stage->copies);
  const shk_status_t status = prepare(stage, error);
  if (status != SHK_OK) {
    shk_stage_close(stage);
    return status;
  }
  *out = stage;
  return SHK_OK;
}

static void finish_probing(shk_stage_t *stage) {
  stage->probing = false;
  for (shk_host_set_t hosts = shk_slurm_probe_next_step(stage->probe); hosts.count > 0;
       hosts = shk_slurm_probe_next_step(stage->probe)) {
    add_upload(stage, hosts);
  }
  for (uint32_t host = 0; host < stage->count; host++) {
    bool is_down = false;
    const char *failure = shk_slurm_probe_failure(stage->probe, host, &is_down);
    if (failure != NULL) {
      shk_staged_copy_t *copy = &stage->copies[host];
      copy->state = is_down ? SHK_UPLOAD_UNREACHED : SHK_UPLOAD_FAILED;
      shk_error_set(&copy->reason, "%s", failure);
      shk_output_add_advice(copy->reason.text, sizeof copy->reason.text);
    }
  }
}

static bool is_copying(const shk_upload_t *upload) {
  return shk_upload_count(upload, SHK_UPLOAD_COPYING) > 0;
}

static bool is_under_way(const shk_upload_t *upload) {
  return is_copying(upload) || shk_upload_count(upload, SHK_UPLOAD_CONNECTING) > 0;
}

static void advance(shk_stage_t *stage, shk_upload_t *upload) {
  shk_upload_read_output(upload);
  stage->any_answered = stage->any_answered || is_copying(upload);
  const int64_t timeout_ns = SHK_MAX(stage->timeout_ns, stage->any_answered ? 0 : first_answer_ns) +
                             (backlog_per_host_ns * upload->hosts.count);
  if (is_under_way(upload) && shk_clock_ns() - upload->progress_ns > timeout_ns) {
    shk_upload_give_up(upload);
  }
}

/* Waits for a moment if no host can take more. */
static void send_some(shk_stage_t *stage) {
  struct pollfd inputs[FAN_OUT];
  nfds_t count = 0;
  for (uint32_t i = 0; i < stage->started; i++) {
    shk_upload_t *upload = &stage->uploads[i];
    if (!is_copying(upload) || upload->sent == stage->tarball.size) {
      continue;
    }
    if (count < FAN_OUT) {
      shk_upload_send(upload, &stage->tarball);
      inputs[count++] = (struct pollfd){.fd = upload->input, .events = POLLOUT};
    } else {
      upload->progress_ns = shk_clock_ns(); /* it is waiting for a slot, and not stalled */
    }
  }
  (void)poll(inputs, count, POLL_MS);
}

uint32_t shk_stage_advance(shk_stage_t *stage) {
  if (stage->probing && shk_slurm_probe_poll(stage->probe)) {
    finish_probing(stage);
  }
  uint32_t busy = 0;
  for (uint32_t i = 0; i < stage->started; i++) {
    shk_upload_t *upload = &stage->uploads[i];
    if (is_under_way(upload)) {
      advance(stage, upload);
    }
    if (is_under_way(upload)) {
      const bool silent = !is_copying(upload) && shk_clock_ns() - upload->progress_ns > slot_ns;
      busy += silent ? 0 : 1;
    }
  }
  for (; busy < FAN_OUT && stage->started < stage->upload_count; busy++) {
    shk_upload_start(&stage->uploads[stage->started++], stage->folder, &stage->tarball);
  }
  send_some(stage);
  uint32_t unfinished = 0;
  for (uint32_t host = 0; host < stage->count; host++) {
    unfinished += stage->copies[host].state < SHK_UPLOAD_DONE ? 1 : 0;
  }
  return unfinished;
}

const shk_staged_copy_t *shk_stage_copy(const shk_stage_t *stage, uint32_t host) {
  return &stage->copies[host];
}

const char *shk_stage_program(const shk_stage_t *stage) {
  return stage->program;
}

void shk_stage_close(shk_stage_t *stage) {
  if (stage == NULL) {
    return;
  }
  for (uint32_t i = 0; i < stage->started; i++) {
    shk_upload_disconnect(&stage->uploads[i]);
  }
  const int64_t deadline_ns = shk_clock_ns() + cleanup_ns;
  for (uint32_t i = 0; i < stage->started; i++) {
    (void)shk_process_wait(&stage->uploads[i].process, deadline_ns);
  }
  shk_slurm_probe_close(stage->probe);
  free(stage->indexes);
  free(stage->copies);
  shk_words_free(&stage->plan.step_options);
  shk_tarball_free(&stage->tarball);
  free(stage);
}
