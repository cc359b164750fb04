#include "core/base/resource_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/text.h"

#define ADVICE "; raise the limit on "

/* A call that fails gives back what it had taken, so a limit counts while it is this near. */
#define SPARE_BYTES (UINT64_C(1) << 30U)
enum { SPARE_FILES = 32, SPARE_THREADS = 16, PROBE_STACK_BYTES = 2 << 20, KIB = 1024 };

/* Fields of /proc/self/statm, which counts pages. */
enum { STATM_SIZE = 0, STATM_DATA = 5, STATM_FIELDS = 6 };

uint64_t shk_limit_of(int resource) {
  struct rlimit limit = {0};
  const bool is_set =
      getrlimit((__rlimit_resource_t)resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return is_set ? limit.rlim_cur : UINT64_MAX;
}

static uint64_t bytes_left(int resource, uint64_t used_pages) {
  const uint64_t limit = shk_limit_of(resource);
  const uint64_t used = used_pages * (uint64_t)getpagesize();
  return limit == UINT64_MAX ? UINT64_MAX : limit - SHK_MIN(limit, used);
}

uint64_t shk_limits_free_bytes(void) {
  char text[256] = "";
  const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    const ssize_t length = read(file, text, sizeof text - 1);
    text[SHK_MAX(length, 0)] = '\0';
    (void)close(file);
  }
  uint64_t pages[STATM_FIELDS];
  char *rest = text;
  for (size_t i = 0; i < STATM_FIELDS; i++) {
    pages[i] = strtoull(rest, &rest, 10);
  }
  const uint64_t addresses = bytes_left(RLIMIT_AS, pages[STATM_SIZE]);
  const uint64_t data = bytes_left(RLIMIT_DATA, pages[STATM_DATA]);
  return SHK_MIN(addresses, data);
}

void shk_limits_describe(char *text, size_t size) {
  static const struct {
    int resource;
    char letter;
    uint64_t unit;
    uint64_t usual; /* a limit from here up is not worth naming */
  } rows[] = {
      {RLIMIT_AS, 'v', KIB, UINT64_MAX},    {RLIMIT_DATA, 'd', KIB, UINT64_MAX},
      {RLIMIT_STACK, 's', KIB, 8 << 20},    {RLIMIT_NOFILE, 'n', 1, 1024},
      {RLIMIT_NPROC, 'u', 1, 1024},         {RLIMIT_CPU, 't', 1, UINT64_MAX},
      {RLIMIT_FSIZE, 'f', KIB, UINT64_MAX},
  };
  char list[256] = "";
  for (size_t i = 0; i < SHK_COUNT_OF(rows); i++) {
    const uint64_t limit = shk_limit_of(rows[i].resource);
    if (limit < rows[i].usual) {
      shk_format_append(list, sizeof list, " -%c %" PRIu64, rows[i].letter, limit / rows[i].unit);
    }
  }
  if (list[0] != '\0') {
    shk_format_append(text, size, " (under ulimit%s)", list);
  }
}

static bool is_short_of_files(void) {
  const int lowest_free = open("/", O_PATH | O_CLOEXEC);
  if (lowest_free < 0) {
    return true;
  }
  const bool is_short = (uint64_t)lowest_free + SPARE_FILES > shk_limit_of(RLIMIT_NOFILE);
  (void)close(lowest_free);
  return is_short;
}

static void *wait_for_unlock(void *lock) {
  (void)pthread_mutex_lock(lock);
  (void)pthread_mutex_unlock(lock);
  return NULL;
}

/* ulimit -u counts all of the user's threads, and a cgroup may count too, so only trying tells. */
static bool is_short_of_threads(void) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_t threads[SPARE_THREADS];
  pthread_attr_t attributes;
  (void)pthread_attr_init(&attributes);
  (void)pthread_attr_setstacksize(&attributes, PROBE_STACK_BYTES);
  (void)pthread_mutex_lock(&lock);
  size_t started = 0;
  int failure = 0;
  while (started < SPARE_THREADS && failure == 0) {
    failure = pthread_create(&threads[started], &attributes, wait_for_unlock, &lock);
    started += failure == 0 ? 1 : 0;
  }
  (void)pthread_mutex_unlock(&lock);
  for (size_t i = 0; i < started; i++) {
    (void)pthread_join(threads[i], NULL);
  }
  (void)pthread_attr_destroy(&attributes);
  return failure == EAGAIN;
}

static const char *scarce_resource(bool for_gpu, const char *reason) {
  if (strstr(reason, "Too many open files") != NULL || is_short_of_files()) {
    return "open files";
  }
  if (strstr(reason, "File too large") != NULL) {
    return "file size";
  }
  if (shk_limits_free_bytes() < (for_gpu ? UINT64_MAX : SPARE_BYTES)) {
    return "address space";
  }
  return is_short_of_threads() ? "processes" : NULL;
}

bool shk_limits_explain(bool for_gpu, char *reason, size_t size) {
  if (strstr(reason, ADVICE) != NULL) {
    return true;
  }
  const char *resource = scarce_resource(for_gpu, reason);
  if (resource != NULL) {
    shk_format_append(reason, size, ADVICE "%s", resource);
    shk_limits_describe(reason, size);
  }
  return resource != NULL;
}
