#include "cli/process/process.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/limits.h"

enum {
  CLOSE_RANGE_CALL = 436, /* on every architecture; newer than the C library that we build for */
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

void shk_close_from(int first) {
  if (syscall(CLOSE_RANGE_CALL, first, ~0U, 0) == 0) {
    return;
  }
  const long limit = sysconf(_SC_OPEN_MAX);
  for (int descriptor = first; descriptor < SHK_MIN(limit, 1L << 18U); descriptor++) {
    (void)close(descriptor);
  }
}

void shk_allow_many_files(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = SHK_MAX(limit.rlim_cur, SHK_MIN(limit.rlim_max, (rlim_t)4 * SHK_MAX_RANKS));
    (void)setrlimit(RLIMIT_NOFILE, &limit);
  }
}

static _Noreturn void become(char *const *arguments, char *const *environment, int input,
                             int output) {
  /* Copies, in case our own standard descriptors were closed and these took their numbers. */
  const int from = fcntl(input >= 0 ? input : open("/dev/null", O_RDONLY | O_CLOEXEC), F_DUPFD, 3);
  const int to = fcntl(output, F_DUPFD, 3);
  if (from >= 0 && to >= 0 && dup2(from, STDIN_FILENO) >= 0 && dup2(to, STDOUT_FILENO) >= 0 &&
      dup2(to, STDERR_FILENO) >= 0) {
    shk_close_from(3);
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
    become(arguments, environment, input, ends[1]);
  }
  if (pid < 0) {
    shk_error_set_errno(error, "cannot start %s", arguments[0]);
    (void)close(ends[0]);
  } else {
    *process = (shk_process_t){.pid = pid, .output = ends[0], .echo = process->echo};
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
    process->line_length = 0;
  } else if (process->line_length + 1 < sizeof process->last_line &&
             (process->line_length > 0 || isalnum(character) != 0 || character == '/')) {
    process->last_line[process->line_length++] =
        (char)(character >= ' ' && character <= '~' ? character : ' ');
    process->last_line[process->line_length] = '\0';
  }
}

static void drain(shk_process_t *process) {
  for (int i = 0; i < READS_PER_POLL; i++) {
    unsigned char bytes[4096];
    const ssize_t count = read(process->output, bytes, sizeof bytes);
    if (count <= 0) {
      return;
    }
    if (process->echo) {
      (void)fwrite(bytes, 1, (size_t)count, stderr);
    }
    for (ssize_t at = 0; at < count; at++) {
      note_character(process, bytes[at]);
    }
  }
}

bool shk_process_poll(shk_process_t *process) {
  if (process->pid == 0) {
    return false;
  }
  /* Until it is reaped, the group's id cannot pass to a stranger. */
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

void shk_process_signal(const shk_process_t *process, int number) {
  if (process->pid > 0 && kill(-process->pid, number) != 0) {
    (void)kill(process->pid, number);
  }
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

shk_status_t shk_own_program(char *path, shk_error_t *error) {
  const ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
  if (length < 0) {
    return SHK_FAIL_ERRNO(error, "cannot find this program through /proc/self/exe");
  }
  path[length] = '\0';
  return SHK_OK;
}

bool shk_find_program(shk_env_t env, const char *name, char *path) {
  const char *folders = shk_env_get(env, "PATH");
  for (const char *at = folders == NULL ? "/usr/bin:/bin" : folders; *at != '\0';) {
    const size_t length = strcspn(at, ":");
    shk_format(path, PATH_MAX, "%.*s/%s", (int)length, at, name);
    struct stat file;
    if (length > 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0) {
      return true;
    }
    at += at[length] == ':' ? length + 1 : length;
  }
  return false;
}

shk_status_t shk_memory_file(const shk_text_t *text, int *out, shk_error_t *error) {
  *out = -1;
  if (text->failed) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  const int file = memfd_create("shakedown", MFD_CLOEXEC);
  if (file < 0) {
    return SHK_FAIL_ERRNO(error, "cannot make a file in memory");
  }
  if (pwrite(file, shk_text_get(text), text->length, 0) != (ssize_t)text->length) {
    shk_error_set_errno(error, "cannot write a file in memory");
    (void)close(file);
    return SHK_ERR_SYSTEM;
  }
  *out = file;
  return SHK_OK;
}

bool shk_wait_for(int descriptor, short events, int64_t deadline_ns) {
  struct pollfd watched = {.fd = descriptor, .events = events};
  int ready = 0;
  do {
    ready = poll(&watched, 1, shk_ms_until(deadline_ns));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

bool shk_read_to_end(int input, size_t limit, int64_t deadline_ns, shk_text_t *out) {
  while (out->length <= limit && !out->failed && shk_wait_for(input, POLLIN, deadline_ns)) {
    char bytes[4096];
    const ssize_t count = read(input, bytes, sizeof bytes);
    if (count <= 0) {
      return count == 0;
    }
    shk_text_add_bytes(out, bytes, (size_t)count);
  }
  return false;
}
