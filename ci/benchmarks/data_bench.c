/* Prints how fast each element type is filled, verified and reduced, beside memcpy().
 *
 * Times are this thread's CPU time, and each figure is the best of a few runs that alternate with
 * memcpy(), so that it holds on a busy machine. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/data/kernels.h"
#include "core/data/pattern.h"

enum { BYTES = 256 << 20, RUNS = 3, RANKS = 8 };
typedef enum { COPY, FILL, VERIFY, REDUCE } job_t;
enum { JOBS = REDUCE + 1 };

static double cpu_seconds(void) {
  struct timespec now = {0};
  (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + ((double)now.tv_nsec * 1e-9);
}

/* Returns how many elements were wrong. */
static uint64_t run(job_t job, const shk_pattern_t *pattern, void *source, void *target) {
  const size_t count = BYTES / shk_type_size(pattern->type);
  switch (job) {
    case COPY:
      memcpy(target, source, BYTES);
      break;
    case FILL:
      shk_pattern_fill(pattern, 1, 0, count, target);
      break;
    case VERIFY:
      return shk_pattern_verify(pattern, 1, 0, count, target).count;
    case REDUCE:
      shk_kernels()->types[pattern->type].combine[pattern->op](target, target, source, count);
      break;
  }
  return 0;
}

static bool measure(shk_type_t type, void *source, void *target) {
  const shk_pattern_t pattern = {.type = type, .reduced = true, .op = SHK_OP_SUM, .ranks = RANKS};
  shk_pattern_fill(&pattern, 0, 0, BYTES / shk_type_size(type), source);
  double best[JOBS] = {INFINITY, INFINITY, INFINITY, INFINITY};
  uint64_t wrong = 0;
  for (int i = 0; i < RUNS * JOBS; i++) {
    const double start = cpu_seconds();
    wrong += run((job_t)(i % JOBS), &pattern, source, target);
    best[i % JOBS] = fmin(best[i % JOBS], cpu_seconds() - start);
  }
  (void)printf("%-9s %11.1f %7.2f %7.2f %7.2f\n", shk_type_info(type)->name,
               BYTES / best[COPY] * 1e-9, best[COPY] / best[FILL], best[COPY] / best[VERIFY],
               best[COPY] / best[REDUCE]);
  return wrong == 0;
}

int main(void) {
  void *source = aligned_alloc(4096, BYTES);
  void *target = aligned_alloc(4096, BYTES);
  bool good = source != NULL && target != NULL;
  (void)printf("%d MiB, %s kernels; speeds as ratios to memcpy\n%-9s %11s %7s %7s %7s\n",
               BYTES >> 20, shk_kernels()->name, "type", "memcpy GB/s", "fill", "verify", "sum");
  for (int type = 0; good && type < SHK_TYPE_COUNT; type++) {
    good = measure((shk_type_t)type, source, target);
  }
  free(source);
  free(target);
  if (!good) {
    (void)fputs("data_bench: out of memory, or the data did not verify\n", stderr);
  }
  return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
