#include "core/base/descriptor_table.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

/* close_range()'s number on every architecture, and CLOSE_RANGE_UNSHARE. glibc 2.28 has neither. */
enum { CLOSE_RANGE_CALL = 436, UNSHARE_FLAG = 2 };

void shk_close_from(int first) {
  if (syscall(CLOSE_RANGE_CALL, first, ~0U, 0) == 0) {
    return;
  }
  const long limit = sysconf(_SC_OPEN_MAX);
  for (int descriptor = first; descriptor < SHK_MIN(limit, 1L << 18U); descriptor++) {
    (void)close(descriptor);
  }
}

/* INT_MAX if there is none. */
static int lowest_from(int first, const int *descriptors, size_t count) {
  int lowest = INT_MAX;
  for (size_t i = 0; i < count; i++) {
    lowest = descriptors[i] >= first ? SHK_MIN(lowest, descriptors[i]) : lowest;
  }
  return lowest;
}

bool shk_thread_keep_descriptors(const int *descriptors, size_t count) {
  for (int kept = STDERR_FILENO; kept != INT_MAX;) {
    const int first = kept + 1;
    kept = lowest_from(first, descriptors, count);
    if (kept > first && syscall(CLOSE_RANGE_CALL, first, kept - 1, UNSHARE_FLAG) != 0) {
      return false;
    }
  }
  return true;
}
