#include "transport/pinning.h"

#include <sys/mman.h>
#include <sys/resource.h>

uint64_t shk_pinning_raise_limit(void) {
  struct rlimit limit = {0};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0) {
    return UINT64_MAX;
  }
  limit.rlim_cur = limit.rlim_max;
  (void)setrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_max == RLIM_INFINITY) {
    return UINT64_MAX;
  }
  /* CAP_IPC_LOCK lifts the limit. This mapping counts against it, but takes no memory. */
  const size_t beyond = limit.rlim_max + 1;
  void *trial = mmap(NULL, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  // codechecker_false_positive [cppcheck-nullPointerOutOfMemory] mmap fails with MAP_FAILED
  return trial != MAP_FAILED && munmap(trial, beyond) == 0 ? UINT64_MAX : limit.rlim_max;
}

uint64_t shk_pinning_needed(const shk_pinning_t *pinning, uint32_t group_size,
                            uint64_t buffer_bytes) {
  const uint64_t own = group_size == 0
                           ? pinning->for_pair_tests
                           : pinning->for_a_group + (group_size * pinning->for_each_member);
  return own == 0 ? 0 : own + SHK_MIN(buffer_bytes, UINT64_MAX - own);
}

void shk_pinning_codec(shk_wire_t *wire, void *message) {
  shk_pinning_t *pinning = message;
  shk_wire_u64(wire, &pinning->limit);
  shk_wire_u64(wire, &pinning->for_pair_tests);
  shk_wire_u64(wire, &pinning->for_a_group);
  shk_wire_u64(wire, &pinning->for_each_member);
}
