#include "cli/process/crash.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cli/exit_status.h"
#include "core/base/resource_limits.h"
#include "core/base/text.h"

static const struct {
  int number;
  const char *phrase;
} crashes[] = {
    {SIGSEGV, "crashed with SIGSEGV"}, {SIGBUS, "crashed with SIGBUS"},
    {SIGABRT, "crashed with SIGABRT"}, {SIGILL, "crashed with SIGILL"},
    {SIGFPE, "crashed with SIGFPE"},   {SIGTRAP, "crashed with SIGTRAP"},
    {SIGSYS, "crashed with SIGSYS"},   {SIGXCPU, "used up its CPU time"},
};

static char ending[SHK_ERROR_SIZE]; /* a handler cannot format text */
static volatile sig_atomic_t *stored;
static pid_t storing_process;

const char *shk_crash_phrase(int number) {
  for (size_t i = 0; i < SHK_COUNT_OF(crashes); i++) {
    if (crashes[i].number == number) {
      return crashes[i].phrase;
    }
  }
  return NULL;
}

static void on_crash(int number) {
  char start[] = "shakedown: ";
  const char *phrase = shk_crash_phrase(number);
  if (getpid() == storing_process) {
    *stored = number;
    (void)kill(getppid(), SIGCHLD);
  } else if (phrase != NULL) {
    const struct iovec parts[] = {
        {start, sizeof start - 1}, {(void *)phrase, strlen(phrase)}, {ending, strlen(ending)}};
    (void)!writev(STDERR_FILENO, parts, SHK_COUNT_OF(parts));
  }
  _exit(SHK_EXIT_INCOMPLETE);
}

void shk_crash_catch(void) {
  static char stack[64 << 10];    /* for when the crash is a full stack */
  (void)signal(SIGXFSZ, SIG_IGN); /* the write then fails, and is reported */
  ending[0] = '\0';
  shk_limits_describe(ending, sizeof ending);
  shk_format_append(ending, sizeof ending, "; this is no fault of any node\n");
  stack_t before = {0};
  if (sigaltstack(NULL, &before) == 0 && before.ss_flags == SS_DISABLE) {
    (void)sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  }
  for (size_t i = 0; i < SHK_COUNT_OF(crashes); i++) {
    struct sigaction action = {0};
    /* A sanitizer's handler has more to tell. */
    if (sigaction(crashes[i].number, NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
      action = (struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
      (void)sigaction(crashes[i].number, &action, NULL);
    }
  }
}

void shk_crash_store_in(volatile sig_atomic_t *number) {
  stored = number;
  storing_process = getpid();
}
