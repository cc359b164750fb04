#include "cli/process/process.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/process/descriptors.h"
#include "core/base/clock.h"

enum {
  CANNOT_RUN = 127,
  READS_PER_POLL = 16, /* a full pipe; a process that never stops writing must not hold us */
};

pid_t shk_process_fork(int death_signal) {
  /* Our handlers must not run in the child, so nothing is delivered until they are gone. */
  sigset_t signals;
  sigset_t before;
  (void)sigfillset(&signals);
  (void)pthread_sigmask(SIG_SETMASK, &signals, &before);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid != 0) {
    const int fork_error = errno;
    if (pid > 0) {
      (void)setpgid(pid, pid);
    }
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = fork_error;
    return pid;
  }
  (void)setpgid(0, 0);
  if (prctl(PR_SET_PDEATHSIG, death_signal) != 0 || getppid() != parent) {
    _exit(CANNOT_RUN);
  }
  const struct sigaction by_default = {.sa_handler = SIG_DFL};
  for (int number = 1; number < NSIG; number++) {
    (void)sigaction(number, &by_default, NULL);
  }
  (void)sigemptyset(&signals);
  (void)pthread_sigmask(SIG_SETMASK, &signals, NULL);
  return 0;
}

static _Noreturn void exec_child(char *const *arguments, char *const *environment, int input,
                                 int output) {
  if (shk_redirect_standard(input, output)) {
    (void)execve(arguments[0], arguments, environment);
    shk_error_t error;
    shk_error_set_errno(&error, "cannot run %s", arguments[0]);
    (void)dprintf(STDERR_FILENO, "%s\n", error.text);
  }
  _exit(CANNOT_RUN);
}

shk_status_t shk_process_start(shk_process_t *process, char *const *arguments,
                               char *const *environment, int input, int death_signal,
                               shk_error_t *error) {
  int ends[2] = {-1, -1};
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot start %s", arguments[0]);
  }
  const pid_t pid = fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 ? shk_process_fork(death_signal) : -1;
  if (pid == 0) {
    exec_child(arguments, environment, input, ends[1]);
  }
  if (pid < 0) {
    shk_error_set_errno(error, "cannot start %s", arguments[0]);
    (void)close(ends[0]);
  } else {
    *process = (shk_process_t){.pid = pid,
                               .output = ends[0],
                               .echo = process->echo,
                               .secret_prefix = process->secret_prefix};
  }
  (void)close(ends[1]);
  return pid < 0 ? SHK_ERR_SYSTEM : SHK_OK;
}

/* A line starts at its first letter or digit, which leaves out rules of dashes. */
static void note_character(shk_process_t *process, unsigned char character) {
  if (character == '\n' || character == '\r') {
    if (process->first_line[0] == '\0') {
      memcpy(process->first_line, process->last_line, sizeof process->first_line);
    }
    if (process->on_line != NULL && process->line_length > 0) {
      process->on_line(process->context, process->last_line);
    }
    process->line_length = 0;
  } else if (process->line_length + 1 < sizeof process->last_line &&
             (process->line_length > 0 || isalnum(character) != 0 || character == '/')) {
    process->last_line[process->line_length++] =
        (char)(character >= ' ' && character <= '~' ? character : ' ');
    process->last_line[process->line_length] = '\0';
  }
}

/* Returns how many bytes are left. */
static size_t remove_secrets(shk_process_t *process, unsigned char *bytes, size_t count) {
  const unsigned char *prefix = (const unsigned char *)process->secret_prefix;
  size_t kept = 0;
  for (size_t at = 0; at < count && prefix != NULL; at++) {
    const unsigned char byte = bytes[at];
    if (prefix[process->secret_matched] == '\0' && byte > ' ') {
      continue;
    }
    if (byte != prefix[process->secret_matched] || byte == '\0') {
      process->secret_matched = 0;
    }
    process->secret_matched += byte == prefix[process->secret_matched] ? 1 : 0;
    bytes[kept++] = byte;
  }
  return prefix == NULL ? count : kept;
}

static void drain(shk_process_t *process) {
  for (int i = 0; i < READS_PER_POLL; i++) {
    unsigned char bytes[4096];
    const ssize_t count = read(process->output, bytes, sizeof bytes);
    if (count <= 0) {
      return;
    }
    const size_t kept = remove_secrets(process, bytes, (size_t)count);
    if (process->echo) {
      shk_console_echo(bytes, kept);
    }
    for (size_t at = 0; at < kept; at++) {
      note_character(process, bytes[at]);
    }
  }
}

bool shk_process_poll(shk_process_t *process) {
  if (process->pid == 0) {
    return false;
  }
  /* Until the process is reaped, its group's id cannot be reused, so the group is safe to kill. */
  siginfo_t info = {0};
  const bool known = waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
  drain(process);
  if (known && info.si_pid == 0) {
    return true;
  }
  if (known) {
    shk_process_signal(process, SIGKILL);
    (void)waitpid(process->pid, &process->status, WNOHANG);
  }
  (void)close(process->output);
  process->pid = 0;
  return false;
}

void shk_signal_group(pid_t leader, int number) {
  if (leader > 0 && kill(-leader, number) != 0) {
    (void)kill(leader, number); /* it has no group yet */
  }
}

void shk_process_signal(const shk_process_t *process, int number) {
  shk_signal_group(process->pid, number);
}

void shk_process_reap(pid_t pid, int64_t deadline_ns) {
  while (waitpid(pid, NULL, WNOHANG) == 0 && shk_clock_ns() < deadline_ns + SHK_SECOND) {
    if (shk_clock_ns() >= deadline_ns) {
      (void)kill(pid, SIGKILL);
    }
    shk_sleep_ns(SHK_MILLISECOND);
  }
}

void shk_process_kill(shk_process_t *process) {
  if (process->pid > 0) {
    shk_process_signal(process, SIGKILL);
    shk_process_reap(process->pid, shk_clock_ns());
    (void)close(process->output);
    process->pid = 0;
  }
}

bool shk_process_wait(shk_process_t *process, int64_t deadline_ns) {
  while (shk_process_poll(process)) {
    if (shk_clock_ns() >= deadline_ns) {
      shk_process_kill(process);
      return false;
    }
    shk_sleep_ns(5 * SHK_MILLISECOND);
  }
  return true;
}

shk_status_t shk_process_ask(char *const *arguments, size_t limit, int64_t deadline_ns,
                             shk_text_t *answer, shk_error_t *error) {
  shk_process_t process = {0};
  SHK_TRY(shk_process_start(&process, arguments, environ, -1, SIGKILL, error));
  (void)shk_read_to_end(process.output, limit, deadline_ns, answer);
  shk_process_kill(&process);
  return SHK_OK;
}

void shk_process_describe(const shk_process_t *process, const char *name, bool with_first_line,
                          char *buffer, size_t size) {
  if (WIFSIGNALED(process->status)) {
    shk_format(buffer, size, "%s was killed by signal %d", name, WTERMSIG(process->status));
  } else {
    shk_format(buffer, size, "%s exited with status %d", name, WEXITSTATUS(process->status));
  }
  if (process->last_line[0] == '\0') {
    return;
  }
  shk_format_append(buffer, size, ": ");
  if (with_first_line && process->first_line[0] != '\0' &&
      strcmp(process->first_line, process->last_line) != 0) {
    shk_format_append(buffer, size, "%s ... ", process->first_line);
  }
  shk_format_append(buffer, size, "%s", process->last_line);
}
