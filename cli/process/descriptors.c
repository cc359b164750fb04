#include "cli/process/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/descriptor_table.h"
#include "core/base/limits.h"

bool shk_redirect_standard(int input, int output) {
  /* Copies, in case our own standard descriptors were closed and these took their numbers. */
  const int to = fcntl(output, F_DUPFD, 3);
  const int from = fcntl(input >= 0 ? input : open("/dev/null", O_RDONLY | O_CLOEXEC), F_DUPFD, 3);
  const bool done = from >= 0 && to >= 0 && dup2(from, STDIN_FILENO) >= 0 &&
                    dup2(to, STDOUT_FILENO) >= 0 && dup2(to, STDERR_FILENO) >= 0;
  shk_close_from(3);
  return done;
}

void shk_allow_many_files(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = SHK_MAX(limit.rlim_cur, SHK_MIN(limit.rlim_max, (rlim_t)4 * SHK_MAX_RANKS));
    (void)setrlimit(RLIMIT_NOFILE, &limit);
  }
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
