/* Child processes that cannot outlive us. */
#ifndef CLI_PROCESS_PROCESS_H
#define CLI_PROCESS_PROCESS_H

#include <sys/types.h>

#include "core/base/status.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

enum { SHK_OUTPUT_LINE_SIZE = 200 };

/* Start from {0}, which is a process that does not run. */
typedef struct {
  pid_t pid;  /* and the id of its group; 0 once it is reaped */
  int output; /* its standard output and error, while it runs */
  int status; /* as from waitpid(), once it is reaped */
  bool echo;  /* copy what it writes to our standard error */
  /* NULL, or text such as "NAME=". The word that follows it in the output is left out. */
  const char *secret_prefix;
  size_t secret_matched; /* how much of that has just been read */
  /* The fields below see only the lines that hold a letter or a digit. */
  void (*on_line)(void *context, const char *line); /* may be set once it is started */
  void *context;
  char first_line[SHK_OUTPUT_LINE_SIZE];
  char last_line[SHK_OUTPUT_LINE_SIZE];
  size_t line_length; /* how much of last_line is the line that is being written */
} shk_process_t;

/* As fork(). The child has a group of its own, default signal handling, and gets `death_signal`
 * when the calling thread ends. */
pid_t shk_process_fork(int death_signal);

/* `arguments[0]` is a path. `input` is a descriptor, or -1 for none. */
shk_status_t shk_process_start(shk_process_t *process, char *const *arguments,
                               char *const *environment, int input, int death_signal,
                               shk_error_t *error);

/* Never blocks. Reads what the process wrote. If it has ended, kills what is left of its group
 * and reaps it. Returns whether it still runs. */
bool shk_process_poll(shk_process_t *process);

/* Signals the process group that `leader` leads. Does nothing for 0. */
void shk_signal_group(pid_t leader, int number);

/* Signals the process's whole group, if it still runs. */
void shk_process_signal(const shk_process_t *process, int number);

/* Kills and reaps, giving up after a moment on one that is stuck in the kernel. */
void shk_process_kill(shk_process_t *process);

/* Polls it until it ends. False if it was killed at the deadline instead. */
bool shk_process_wait(shk_process_t *process, int64_t deadline_ns);

/* Runs a program and appends its output, up to the limit and the deadline, whatever its exit
 * status. */
shk_status_t shk_process_ask(char *const *arguments, size_t limit, int64_t deadline_ns,
                             shk_text_t *answer, shk_error_t *error);

/* Reaps a child of shk_process_fork(), killing it at the deadline. */
void shk_process_reap(pid_t pid, int64_t deadline_ns);

/* "ssh exited with status 255: its last line", for one that is reaped. */
void shk_process_describe(const shk_process_t *process, const char *name, bool with_first_line,
                          char *buffer, size_t size);

SHK_END_DECLS

#endif
