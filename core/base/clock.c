#include "core/base/clock.h"

#include <errno.h>
#include <limits.h>
#include <time.h>

static int64_t read_clock(clockid_t clock) {
  struct timespec now = {0};
  (void)clock_gettime(clock, &now); /* cannot fail for our clocks */
  return (now.tv_sec * SHK_SECOND) + now.tv_nsec;
}

int64_t shk_clock_ns(void) {
  return read_clock(CLOCK_MONOTONIC);
}

int64_t shk_rough_clock_ns(void) {
  return read_clock(CLOCK_MONOTONIC_COARSE);
}

void shk_sleep_ns(int64_t duration_ns) {
  struct timespec left = {.tv_sec = duration_ns / SHK_SECOND, .tv_nsec = duration_ns % SHK_SECOND};
  bool sleeping = duration_ns > 0;
  while (sleeping) {
    sleeping = nanosleep(&left, &left) != 0 && errno == EINTR;
  }
}

int shk_ms_until(int64_t deadline_ns) {
  const int64_t left_ns = deadline_ns - shk_clock_ns();
  if (left_ns <= 0) {
    return 0;
  }
  const int64_t left_ms = ((left_ns - 1) / SHK_MILLISECOND) + 1;
  return (int)SHK_MIN(left_ms, INT_MAX);
}

double shk_seconds(int64_t duration_ns) {
  return (double)duration_ns / (double)SHK_SECOND;
}
