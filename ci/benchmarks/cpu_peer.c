/* A bare OpenBLAS loop and a plain triad on all cores. Like `shakedown device`, it prints the
 * median of the rounds after the first. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/analysis/statistics.h"
#include "core/base/clock.h"
#include "core/base/library.h"
#include "gpu/backends/cpu/blas.h"

enum { EDGE = 1024, TRIAD_COUNT = 1 << 24, ROUNDS = 21, ARRAYS = 3 };
#define GEMM_FLOP (2.0 * EDGE * EDGE * EDGE)

typedef struct {
  shk_openblas_t blas;
  void *arrays[ARRAYS];
  size_t cores;
} bench_t;

typedef struct {
  const bench_t *bench;
  size_t index;
  pthread_t thread;
} share_t;

static bool dgemm(const bench_t *bench) {
  bench->blas.cblas_dgemm(SHK_CBLAS_COLUMN_MAJOR, SHK_CBLAS_TRANSPOSED, SHK_CBLAS_AS_IS, EDGE, EDGE,
                          EDGE, 1, bench->arrays[1], EDGE, bench->arrays[2], EDGE, 0,
                          bench->arrays[0], EDGE);
  return true;
}

static bool sgemm(const bench_t *bench) {
  bench->blas.cblas_sgemm(SHK_CBLAS_COLUMN_MAJOR, SHK_CBLAS_TRANSPOSED, SHK_CBLAS_AS_IS, EDGE, EDGE,
                          EDGE, 1, bench->arrays[1], EDGE, bench->arrays[2], EDGE, 0,
                          bench->arrays[0], EDGE);
  return true;
}

static void *triad_share(void *context) {
  const share_t *share = context;
  double *restrict a = share->bench->arrays[0];
  const double *restrict b = share->bench->arrays[1];
  const double *restrict c = share->bench->arrays[2];
  const size_t end = (share->index + 1) * TRIAD_COUNT / share->bench->cores;
  for (size_t i = share->index * TRIAD_COUNT / share->bench->cores; i < end; i++) {
    a[i] = b[i] + (3 * c[i]);
  }
  return NULL;
}

/* The caller takes the first share. */
static bool triad(const bench_t *bench) {
  share_t shares[CPU_SETSIZE] = {{.bench = bench}};
  size_t started = 1;
  for (; started < bench->cores; started++) {
    shares[started] = (share_t){.bench = bench, .index = started};
    if (pthread_create(&shares[started].thread, NULL, triad_share, &shares[started]) != 0) {
      break;
    }
  }
  (void)triad_share(&shares[0]);
  for (size_t i = 1; i < started; i++) {
    (void)pthread_join(shares[i].thread, NULL);
  }
  return started == bench->cores;
}

typedef struct {
  const char *name;
  bool (*run)(const bench_t *bench);
  double amount;
  bool single_precision;
} job_t;

/* The triad is first, since OpenBLAS's threads spin for a while after each product. */
static const job_t jobs[] = {
    {"triad", triad, 24.0 * TRIAD_COUNT, false},
    {"fp64", dgemm, GEMM_FLOP, false},
    {"fp32", sgemm, GEMM_FLOP, true},
};

static void fill(void *array, bool single_precision) {
  for (size_t i = 0; i < TRIAD_COUNT; i++) {
    if (single_precision) {
      ((float *)array)[i] = (float)(i % 7);
    } else {
      ((double *)array)[i] = (double)(i % 7);
    }
  }
}

static shk_status_t measure(const bench_t *bench, const job_t *job, shk_error_t *error) {
  for (size_t i = 0; i < ARRAYS; i++) {
    fill(bench->arrays[i], job->single_precision);
  }
  float rates[1 + ROUNDS];
  for (size_t round = 0; round <= ROUNDS; round++) {
    const int64_t start_ns = shk_clock_ns();
    if (!job->run(bench)) {
      return SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot start a thread");
    }
    rates[round] = (float)(job->amount / (double)(shk_clock_ns() - start_ns));
  }
  (void)printf("%s\t%.3f\n", job->name, (double)shk_median(rates + 1, ROUNDS));
  return SHK_OK;
}

/* OpenBLAS is left at its defaults, whatever the product does to it. */
static shk_status_t set_up(bench_t *bench, shk_error_t *error) {
  static const char *const sonames[] = {"libopenblas.so.0", NULL};
  static const shk_symbol_t symbols[] = {SHK_SYMBOL(shk_openblas_t, cblas_sgemm),
                                         SHK_SYMBOL(shk_openblas_t, cblas_dgemm)};
  shk_library_t library;
  SHK_TRY(shk_library_open(sonames, &library, error));
  SHK_TRY(shk_library_bind(&library, symbols, SHK_COUNT_OF(symbols), &bench->blas, error));
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot count the cores");
  }
  bench->cores = (size_t)CPU_COUNT(&allowed);
  for (size_t i = 0; i < ARRAYS; i++) {
    bench->arrays[i] = malloc(TRIAD_COUNT * sizeof(double));
    if (bench->arrays[i] == NULL) {
      return SHK_FAIL_NO_MEMORY(error);
    }
  }
  return SHK_OK;
}

int main(void) {
  bench_t bench = {0};
  shk_error_t error = {""};
  shk_status_t status = set_up(&bench, &error);
  for (size_t i = 0; status == SHK_OK && i < SHK_COUNT_OF(jobs); i++) {
    status = measure(&bench, &jobs[i], &error);
  }
  if (status != SHK_OK) {
    (void)fprintf(stderr, "cpu_peer: %s\n", error.text);
  }
  for (size_t i = 0; i < ARRAYS; i++) {
    free(bench.arrays[i]);
  }
  return status == SHK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
