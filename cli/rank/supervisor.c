#include "cli/rank/supervisor.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/process/crash.h"
#include "core/base/resource_limits.h"
#include "core/base/text.h"
#include "gpu/node/cgroup_limits.h"

/* Written by the child, in memory that it shares with the parent. */
typedef struct {
  volatile sig_atomic_t crash_signal;
  bool is_expected;
  shk_error_t reason;
} exit_record_t;

static exit_record_t *record;

void shk_supervisor_expect_exit(const char *reason) {
  shk_error_set(&record->reason, "%s", reason == NULL ? "" : reason);
  record->is_expected = true;
}

static void begin_child(pid_t parent) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) {
    _exit(SHK_EXIT_INCOMPLETE);
  }
  shk_crash_store_in(&record->crash_signal);
}

/* `awaited` is blocked, and holds SIGCHLD. After a crash it does not wait for the exit, which can
 * take longer than the timeout while drivers free their memory. */
static int wait_for_child(pid_t child, const sigset_t *awaited, struct rusage *usage) {
  int how = 0;
  while (wait4(child, &how, WNOHANG, usage) == 0 &&
         (record->crash_signal == 0 || record->is_expected)) {
    int number = 0;
    if (sigwait(awaited, &number) == 0 && number != SIGCHLD) {
      (void)kill(child, number);
    }
  }
  return how;
}

/* The kernel samples the time that it holds to the limit, so the two differ a little. */
static bool used_up_cpu_time(const struct rusage *usage) {
  struct timeval used;
  timeradd(&usage->ru_utime, &usage->ru_stime, &used);
  return (uint64_t)used.tv_sec + 1 >= shk_limit_of(RLIMIT_CPU);
}

/* Leaves the reason empty for a signal from outside. */
static void explain_end(int how, const struct rusage *usage, bool was_oom_kill,
                        shk_rank_failure_t *failure) {
  int number = WIFSIGNALED(how) ? WTERMSIG(how) : record->crash_signal;
  if (number == SIGKILL && used_up_cpu_time(usage)) {
    number = SIGXCPU;
  }
  const char *crash = shk_crash_phrase(number);
  failure->by_library = number == 0 || number == SIGABRT;
  if (crash != NULL) {
    shk_error_set(&failure->reason, "it %s", crash);
  } else if (number == 0) {
    shk_error_set(&failure->reason, "a library made it exit with status %d", WEXITSTATUS(how));
  } else if (number == SIGKILL && was_oom_kill) {
    shk_error_set(&failure->reason, "the kernel killed it for want of memory; give the job more");
  }
}

static shk_exit_t supervise(pid_t child, const sigset_t *awaited, uint64_t oom_kills,
                            shk_rank_failure_t *failure) {
  struct rusage usage = {0};
  const int how = wait_for_child(child, awaited, &usage);
  if (record->is_expected) {
    failure->reason = record->reason;
    return WIFEXITED(how) ? (shk_exit_t)WEXITSTATUS(how) : SHK_EXIT_INCOMPLETE;
  }
  explain_end(how, &usage, shk_quota_oom_kills("") > oom_kills, failure);
  if (failure->reason.text[0] == '\0') {
    (void)raise(SIGKILL);
  }
  return SHK_EXIT_INCOMPLETE;
}

bool shk_supervisor_fork(const sigset_t *ending, shk_exit_t *status, shk_rank_failure_t *failure) {
  *status = SHK_EXIT_INCOMPLETE;
  sigset_t awaited = *ending;
  (void)sigaddset(&awaited, SIGCHLD);
  sigset_t for_child;
  (void)pthread_sigmask(SIG_BLOCK, ending, NULL);
  (void)pthread_sigmask(SIG_BLOCK, &awaited, &for_child);
  const uint64_t oom_kills = shk_quota_oom_kills("");
  const pid_t parent = getpid();
  record = mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = record == MAP_FAILED ? -1 : fork();
  if (child == 0) {
    (void)pthread_sigmask(SIG_SETMASK, &for_child, NULL);
    begin_child(parent);
    return true;
  }
  if (child < 0) {
    shk_error_set_errno(&failure->reason, "it cannot start a process");
  } else {
    *status = supervise(child, &awaited, oom_kills, failure);
  }
  if (failure->reason.text[0] != '\0') {
    shk_limits_describe(failure->reason.text, sizeof failure->reason.text);
  }
  return false;
}
