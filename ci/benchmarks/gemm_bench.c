/* The CPU's gemm and triad figures, as ratios to a bare OpenBLAS loop and a plain compiled triad.
 * The two sides take turns, so that a change in the machine's load strikes both. */
#include <stdio.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "gpu/checks/station.h"
#include "gpu/cpu/blas.h"
#include "gpu/cpu/pool.h"

enum { EDGE = 1024, TRIAD_COUNT = 1 << 24, TRIAD_PIECE = 1 << 17, TURNS = 5, ROUNDS = 5 };
#define GEMM_FLOP (2.0 * EDGE * EDGE * EDGE)

typedef struct {
  shk_station_t *station;
  shk_pool_t *pool;
  shk_openblas_t blas;
  double *arrays[3];
} bench_t;

typedef struct {
  const char *name;
  shk_device_check_t check;
  uint32_t figure;
  void (*bare)(const bench_t *bench);
  double amount;
} row_t;

static void bare_dgemm(const bench_t *bench) {
  bench->blas.cblas_dgemm(SHK_CBLAS_COLUMN_MAJOR, SHK_CBLAS_AS_IS, SHK_CBLAS_AS_IS, EDGE, EDGE,
                          EDGE, 1, bench->arrays[1], EDGE, bench->arrays[2], EDGE, 0,
                          bench->arrays[0], EDGE);
}

static void bare_sgemm(const bench_t *bench) {
  bench->blas.cblas_sgemm(SHK_CBLAS_COLUMN_MAJOR, SHK_CBLAS_AS_IS, SHK_CBLAS_AS_IS, EDGE, EDGE,
                          EDGE, 1, (const void *)bench->arrays[1], EDGE,
                          (const void *)bench->arrays[2], EDGE, 0, (void *)bench->arrays[0], EDGE);
}

static void triad_piece(const void *context, uint64_t piece) {
  const bench_t *bench = context;
  double *restrict a = bench->arrays[0] + piece * TRIAD_PIECE;
  const double *restrict b = bench->arrays[1] + piece * TRIAD_PIECE;
  const double *restrict c = bench->arrays[2] + piece * TRIAD_PIECE;
  for (size_t i = 0; i < TRIAD_PIECE; i++) {
    a[i] = b[i] + 3 * c[i];
  }
}

static void bare_triad(const bench_t *bench) {
  shk_pool_run(bench->pool, TRIAD_COUNT / TRIAD_PIECE, triad_piece, bench);
}

static const row_t rows[] = {
    {"gemm fp64", SHK_DEVICE_GEMM, 0, bare_dgemm, GEMM_FLOP},
    {"gemm fp32", SHK_DEVICE_GEMM, 1, bare_sgemm, GEMM_FLOP},
    {"triad", SHK_DEVICE_BANDWIDTH, 1, bare_triad, 24.0 * TRIAD_COUNT},
};

static double best_bare_rate(const bench_t *bench, const row_t *row) {
  double best = 0;
  for (int round = 0; round < ROUNDS; round++) {
    const int64_t start_ns = shk_clock_ns();
    row->bare(bench);
    const double rate = row->amount / (double)(shk_clock_ns() - start_ns);
    best = SHK_MAX(best, rate);
  }
  return best;
}

static shk_status_t compare(const bench_t *bench, const row_t *row, shk_error_t *error) {
  static shk_device_result_t result;
  shk_station_t *const no_peers[SHK_MAX_DEVICES] = {NULL};
  const shk_device_figure_t *figure = &result.figures[row->figure];
  double ours = 0;
  double bare = 0;
  double contention = 0;
  for (int turn = 0; turn < TURNS; turn++) {
    shk_station_run(bench->station, row->check, no_peers, &result);
    if (result.outcome != SHK_DEVICE_MEASURED) {
      return SHK_FAIL(error, SHK_ERR_SYSTEM, "%s: %s", row->name, result.reason);
    }
    const double rate = best_bare_rate(bench, row);
    ours = SHK_MAX(ours, figure->best);
    bare = SHK_MAX(bare, rate);
    contention += figure->contention / TURNS;
  }
  (void)printf("%-10s ours %7.1f  bare %7.1f %-8s ratio %.3f  (others took %.0f%% of the CPUs)\n",
               row->name, ours, bare, figure->unit, ours / bare, 100 * contention);
  (void)fflush(stdout);
  return SHK_OK;
}

static void ignore_progress(void *context, uint32_t device, int64_t allowed_ns) {
  (void)context, (void)device, (void)allowed_ns;
}

static shk_status_t set_up(bench_t *bench, shk_error_t *error) {
  static const shk_supervisor_t supervisor = {.progress = ignore_progress};
  static const shk_device_request_t request = {.timeout_ns = SHK_SECOND,
                                               .shape = {EDGE, EDGE, EDGE},
                                               .products = ROUNDS,
                                               .transfer_bytes = TRIAD_COUNT * sizeof(double)};
  static shk_device_list_t list;
  static shk_device_result_t result;
  SHK_TRY(shk_device_list(SHK_DEVICE_CPU, &list, error));
  bench->station = shk_station_open(&list.devices[0], &request, &supervisor, &result);
  if (bench->station == NULL) {
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "%s", result.reason);
  }
  for (size_t array = 0; array < SHK_COUNT_OF(bench->arrays); array++) {
    bench->arrays[array] = malloc(TRIAD_COUNT * sizeof(double));
    if (bench->arrays[array] == NULL) {
      return SHK_FAIL_NO_MEMORY(error);
    }
    for (size_t i = 0; i < TRIAD_COUNT; i++) {
      bench->arrays[array][i] = (double)(i % 1000);
    }
  }
  SHK_TRY(shk_pool_create(list.devices[0].processors, &bench->pool, error));
  return shk_openblas_load(list.devices[0].processors, &bench->blas, error);
}

int main(void) {
  bench_t bench = {0};
  shk_error_t error = {""};
  shk_status_t status = set_up(&bench, &error);
  for (size_t i = 0; status == SHK_OK && i < SHK_COUNT_OF(rows); i++) {
    status = compare(&bench, &rows[i], &error);
  }
  if (status != SHK_OK) {
    (void)fprintf(stderr, "gemm_bench: %s\n", error.text);
  }
  for (size_t array = 0; array < SHK_COUNT_OF(bench.arrays); array++) {
    free(bench.arrays[array]);
  }
  shk_pool_destroy(bench.pool);
  shk_station_close(bench.station);
  return status == SHK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
