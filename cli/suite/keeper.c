#include "cli/suite/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/process/descriptors.h"
#include "cli/process/process.h"
#include "core/base/clock.h"

#define GRACE_NS (2 * SHK_SECOND)
#define HURRIED_GRACE_NS (300 * SHK_MILLISECOND)
#define SWEEP_NS (5 * SHK_SECOND)
#define SWEEP_EVERY_NS (2 * SHK_MILLISECOND)

enum { STOP = SIGTERM, HURRY = SIGINT, CANNOT_RUN = 127 };

static _Noreturn void become(const shk_keeper_job_t *job, shk_error_t *refusal) {
  sigset_t none;
  (void)sigemptyset(&none);
  (void)setsid();
  (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
  (void)pthread_sigmask(SIG_SETMASK, &none, NULL);
  const shk_pin_t pin = {.numa = job->numa};
  if (job->folder[0] != '\0' && chdir(job->folder) != 0) {
    shk_error_set_errno(refusal, "cannot enter %s", job->folder);
  } else if (job->numa < 0 || shk_affinity_pin(job->affinity, &pin, refusal) == SHK_OK) {
    (void)execvpe(job->arguments[0], job->arguments, job->environment);
    shk_error_set_errno(refusal, "cannot run %s", job->arguments[0]);
  }
  _exit(CANNOT_RUN);
}

/* Reaps the orphans. The command stays a zombie, so that its group's id cannot pass to another. */
static bool command_has_ended(pid_t command) {
  for (;;) {
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == command) {
      return true;
    }
    if (info.si_pid == 0) {
      return false;
    }
    (void)waitpid(info.si_pid, NULL, WNOHANG);
  }
}

static void await_command(pid_t command, const sigset_t *signals) {
  int64_t deadline_ns = INT64_MAX;
  while (!command_has_ended(command) && shk_clock_ns() < deadline_ns) {
    const bool stopping = deadline_ns != INT64_MAX;
    const struct timespec wait = {.tv_sec = stopping ? 0 : 60, .tv_nsec = 20 * SHK_MILLISECOND};
    const int number = sigtimedwait(signals, NULL, &wait);
    if (number > 0 && number != SIGCHLD) {
      const int64_t end_ns = shk_clock_ns() + (number == STOP ? GRACE_NS : HURRIED_GRACE_NS);
      deadline_ns = SHK_MIN(deadline_ns, end_ns);
      shk_signal_group(command, SIGTERM);
    }
  }
}

static int is_process(const struct dirent *entry) {
  return entry->d_name[0] >= '1' && entry->d_name[0] <= '9';
}

/* Those that left the group come to us as their parents die. */
static void kill_children(void) {
  struct dirent **entries = NULL;
  const int count = scandir("/proc", &entries, is_process, alphasort);
  for (int i = 0; i < count; i++) {
    const pid_t pid = (pid_t)strtol(entries[i]->d_name, NULL, 10);
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
      (void)kill(pid, SIGKILL);
    }
    free(entries[i]);
  }
  free((void *)entries);
}

static void sweep(pid_t command, shk_ending_t *ending) {
  shk_signal_group(command, SIGKILL);
  for (const int64_t deadline_ns = shk_clock_ns() + SWEEP_NS; shk_clock_ns() < deadline_ns;) {
    int status = 0;
    const pid_t reaped = waitpid(-1, &status, WNOHANG);
    if (reaped < 0) {
      return;
    }
    if (reaped == command) {
      ending->status = status;
      ending->reaped = true;
    } else if (reaped == 0) {
      kill_children();
      shk_sleep_ns(SWEEP_EVERY_NS);
    }
  }
}

static _Noreturn void keep(const shk_keeper_job_t *job, int output, shk_ending_t *ending) {
  static const int awaited[] = {STOP, HURRY, SIGHUP, SIGCHLD};
  sigset_t signals;
  (void)sigemptyset(&signals);
  for (size_t i = 0; i < SHK_COUNT_OF(awaited); i++) {
    (void)sigaddset(&signals, awaited[i]);
  }
  (void)pthread_sigmask(SIG_BLOCK, &signals, NULL);
  (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t command = shk_redirect_standard(-1, output) ? fork() : -1;
  if (command == 0) {
    become(job, &ending->refusal);
  }
  if (command < 0) {
    shk_error_set_errno(&ending->refusal, "cannot start %s", job->arguments[0]);
  } else {
    await_command(command, &signals);
    sweep(command, ending);
  }
  _exit(0);
}

shk_status_t shk_keeper_start(const shk_keeper_job_t *job, shk_keeper_t *keeper,
                              shk_error_t *error) {
  shk_ending_t *ending =
      mmap(NULL, sizeof *ending, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (ending == MAP_FAILED) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  int ends[2] = {-1, -1};
  const bool piped = pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
  const pid_t pid = piped ? shk_process_fork(HURRY) : -1;
  if (pid == 0) {
    keep(job, ends[1], ending);
  }
  const shk_status_t status =
      pid < 0 ? SHK_FAIL_ERRNO(error, "cannot start %s", job->arguments[0]) : SHK_OK;
  *keeper = (shk_keeper_t){.pid = SHK_MAX(pid, 0), .output = ends[0], .ending = ending};
  if (ends[1] >= 0) {
    (void)close(ends[1]);
  }
  if (status != SHK_OK) {
    shk_keeper_close(keeper);
  }
  return status;
}

void shk_keeper_stop(const shk_keeper_t *keeper, bool in_a_hurry) {
  if (keeper->pid > 0) {
    (void)kill(keeper->pid, in_a_hurry ? HURRY : STOP);
    (void)kill(keeper->pid, SIGCONT);
  }
}

bool shk_keeper_has_ended(shk_keeper_t *keeper) {
  if (keeper->pid > 0 && waitpid(keeper->pid, NULL, WNOHANG) != 0) {
    keeper->pid = 0;
  }
  return keeper->pid == 0;
}

void shk_keeper_close(shk_keeper_t *keeper) {
  shk_keeper_stop(keeper, true);
  if (keeper->output >= 0) {
    (void)close(keeper->output);
  }
  (void)munmap(keeper->ending, sizeof *keeper->ending);
  *keeper = (shk_keeper_t){.output = -1};
}
