#include "cli/checks/suite/runner/subreaper.h"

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
#define SHORT_GRACE_NS (300 * SHK_MILLISECOND)
#define REAP_TIMEOUT_NS (5 * SHK_SECOND)
#define REAP_INTERVAL_NS (2 * SHK_MILLISECOND)

enum { STOP = SIGTERM, STOP_FAST = SIGINT, CANNOT_RUN = 127 };

static _Noreturn void exec_command(const shk_subreaper_job_t *job, shk_error_t *start_error) {
  sigset_t none;
  (void)sigemptyset(&none);
  (void)setsid();
  (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
  (void)pthread_sigmask(SIG_SETMASK, &none, NULL);
  const shk_pin_t pin = {.numa = job->numa};
  if (job->folder[0] != '\0' && chdir(job->folder) != 0) {
    shk_error_set_errno(start_error, "cannot enter %s", job->folder);
  } else if (job->numa < 0 || shk_affinity_pin(job->affinity, &pin, start_error) == SHK_OK) {
    (void)execvpe(job->arguments[0], job->arguments, job->environment);
    shk_error_set_errno(start_error, "cannot run %s", job->arguments[0]);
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
      const int64_t end_ns = shk_clock_ns() + (number == STOP ? GRACE_NS : SHORT_GRACE_NS);
      deadline_ns = SHK_MIN(deadline_ns, end_ns);
      shk_signal_group(command, SIGTERM);
    }
  }
}

static int is_process(const struct dirent *entry) {
  return entry->d_name[0] >= '1' && entry->d_name[0] <= '9';
}

/* Processes that left the process group become our children when their parents die. */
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

static void kill_and_reap_all(pid_t command, shk_command_exit_t *command_exit) {
  shk_signal_group(command, SIGKILL);
  for (const int64_t deadline_ns = shk_clock_ns() + REAP_TIMEOUT_NS;
       shk_clock_ns() < deadline_ns;) {
    int status = 0;
    const pid_t reaped = waitpid(-1, &status, WNOHANG);
    if (reaped < 0) {
      return;
    }
    if (reaped == command) {
      command_exit->status = status;
      command_exit->reaped = true;
    } else if (reaped == 0) {
      kill_children();
      shk_sleep_ns(REAP_INTERVAL_NS);
    }
  }
}

static _Noreturn void run_subreaper(const shk_subreaper_job_t *job, int output,
                                    shk_command_exit_t *command_exit) {
  static const int awaited[] = {STOP, STOP_FAST, SIGHUP, SIGCHLD};
  sigset_t signals;
  (void)sigemptyset(&signals);
  for (size_t i = 0; i < SHK_COUNT_OF(awaited); i++) {
    (void)sigaddset(&signals, awaited[i]);
  }
  (void)pthread_sigmask(SIG_BLOCK, &signals, NULL);
  (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t command = shk_redirect_standard(-1, output) ? fork() : -1;
  if (command == 0) {
    exec_command(job, &command_exit->start_error);
  }
  if (command < 0) {
    shk_error_set_errno(&command_exit->start_error, "cannot start %s", job->arguments[0]);
  } else {
    await_command(command, &signals);
    kill_and_reap_all(command, command_exit);
  }
  _exit(0);
}

shk_status_t shk_subreaper_start(const shk_subreaper_job_t *job, shk_subreaper_t *subreaper,
                                 shk_error_t *error) {
  shk_command_exit_t *command_exit =
      mmap(NULL, sizeof *command_exit, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (command_exit == MAP_FAILED) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  int ends[2] = {-1, -1};
  const bool piped = pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
  const pid_t pid = piped ? shk_process_fork(STOP_FAST) : -1;
  if (pid == 0) {
    run_subreaper(job, ends[1], command_exit);
  }
  const shk_status_t status =
      pid < 0 ? SHK_FAIL_ERRNO(error, "cannot start %s", job->arguments[0]) : SHK_OK;
  *subreaper =
      (shk_subreaper_t){.pid = SHK_MAX(pid, 0), .output = ends[0], .command_exit = command_exit};
  if (ends[1] >= 0) {
    (void)close(ends[1]);
  }
  if (status != SHK_OK) {
    shk_subreaper_close(subreaper);
  }
  return status;
}

void shk_subreaper_stop(const shk_subreaper_t *subreaper, bool fast) {
  if (subreaper->pid > 0) {
    (void)kill(subreaper->pid, fast ? STOP_FAST : STOP);
    (void)kill(subreaper->pid, SIGCONT);
  }
}

bool shk_subreaper_has_ended(shk_subreaper_t *subreaper) {
  if (subreaper->pid > 0 && waitpid(subreaper->pid, NULL, WNOHANG) != 0) {
    subreaper->pid = 0;
  }
  return subreaper->pid == 0;
}

void shk_subreaper_close(shk_subreaper_t *subreaper) {
  shk_subreaper_stop(subreaper, true);
  if (subreaper->output >= 0) {
    (void)close(subreaper->output);
  }
  (void)munmap(subreaper->command_exit, sizeof *subreaper->command_exit);
  *subreaper = (shk_subreaper_t){.output = -1};
}
