#include "cli/checks/coll/bisect.h"

/* A fault may show only now and then, so a clean run proves less than a failed one. */
enum { TRIES_TO_FAIL = 3, TRIES_TO_CLEAR = 12, TRIO = 3 };

typedef struct {
  shk_retry_fn *retry;
  void *context;
  bool stopped;
} search_t;

static bool fails(search_t *search, const uint32_t *hosts, uint32_t count, int tries) {
  for (int i = 0; i < tries && !search->stopped; i++) {
    const shk_retry_t outcome = search->retry(search->context, hosts, count);
    if (outcome == SHK_RETRY_FAILED) {
      return true;
    }
    search->stopped = outcome == SHK_RETRY_IMPOSSIBLE;
  }
  return false;
}

static bool is_at_fault(search_t *search, const uint32_t trio[TRIO]) {
  const uint32_t with_second[] = {trio[0], trio[2]};
  return fails(search, trio, 2, TRIES_TO_FAIL) && fails(search, with_second, 2, TRIES_TO_FAIL) &&
         !fails(search, trio + 1, 2, TRIES_TO_CLEAR) && !search->stopped;
}

bool shk_bisect(const uint32_t *hosts, uint32_t count, shk_retry_fn *retry, void *context,
                uint32_t found[3]) {
  search_t search = {.retry = retry, .context = context};
  if (count < TRIO) {
    return false;
  }
  uint32_t first = 0;
  uint32_t size = count;
  while (size > TRIO) {
    const uint32_t half = size / 2;
    if (fails(&search, hosts + first, half, TRIES_TO_FAIL)) {
      size = half;
    } else if (fails(&search, hosts + first + half, size - half, TRIES_TO_FAIL)) {
      first += half;
      size -= half;
    } else {
      return false;
    }
  }
  /* Each suspect is tested with the two hosts before it. Those are good even if several hosts are
   * bad, since halving leads to the first bad one. */
  for (uint32_t suspect = first; suspect < first + size; suspect++) {
    for (uint32_t i = 0; i < TRIO; i++) {
      found[i] = hosts[(suspect + count - i) % count];
    }
    if (is_at_fault(&search, found)) {
      return true;
    }
  }
  return false;
}
