/* Plain loops of cuBLAS products and CUDA copies on the first GPU, with nothing checked, to hold
 * shakedown's figures against. It prints one number, in GFLOP/s or GB/s.
 *
 *   peer fp64|fp32|tf32|fp16|bf16 EDGE SECONDS
 *   peer host_to_device|device_to_host BYTES SECONDS
 *   peer rated 1 0                                      the memory's rated bandwidth */
#include <cublas_v2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/library.h"
#include "core/base/random.h"
#include "core/config/units.h"
#include "gpu/backends/cuda/driver.h"

enum { BATCH = 8, LONGEST_EDGE = 1 << 16, RANDOM_BITS = 3 };

#define LONGEST_BATCH_NS (60 * SHK_SECOND)
#define TRY_CUDA(function, ...) SHK_TRY(SHK_CUDA_CALL(peer->cuda, error, function, __VA_ARGS__))

typedef struct {
  const char *name;
  size_t size;
  uint64_t one; /* the bits of 1.0 */
  uint32_t fraction_bits;
  cudaDataType operands;
  cudaDataType result;
  cublasComputeType_t arithmetic;
} precision_t;

static const precision_t precisions[] = {
    {"fp64", 8, UINT64_C(0x3FF0000000000000), 52, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
    {"fp32", 4, 0x3F800000, 23, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {"tf32", 4, 0x3F800000, 23, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    {"fp16", 2, 0x3C00, 10, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {"bf16", 2, 0x3F80, 7, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
};

typedef struct {
  __typeof__(&cublasCreate_v2) cublasCreate_v2;
  __typeof__(&cublasSetStream_v2) cublasSetStream_v2;
  __typeof__(&cublasGemmEx) cublasGemmEx;
} blas_t;

typedef struct {
  const shk_cuda_t *cuda;
  CUdevice device;
  CUstream stream;
  CUevent events[2];
  blas_t blas;
  cublasHandle_t handle;
  const precision_t *precision; /* NULL for a copy */
  uint64_t size;                /* an edge, or bytes */
  void *host;
  CUdeviceptr buffers[3]; /* a, b and c; or to and from */
} peer_t;

static void *pointer_to(CUdeviceptr address) {
  void *pointer = NULL;
  memcpy((void *)&pointer, &address, sizeof pointer);
  return pointer;
}

static shk_status_t blas_status(cublasStatus_t result, shk_error_t *error) {
  return result == CUBLAS_STATUS_SUCCESS
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_SYSTEM, "cuBLAS status %d", (int)result);
}

static shk_status_t open_gpu(peer_t *peer, shk_error_t *error) {
  CUcontext context = NULL;
  SHK_TRY(shk_cuda_load(&peer->cuda, error));
  TRY_CUDA(cuDeviceGet, &peer->device, 0);
  TRY_CUDA(cuDevicePrimaryCtxRetain, &context, peer->device);
  TRY_CUDA(cuCtxSetCurrent, context);
  TRY_CUDA(cuStreamCreate, &peer->stream, CU_STREAM_NON_BLOCKING);
  TRY_CUDA(cuEventCreate, &peer->events[0], CU_EVENT_DEFAULT);
  TRY_CUDA(cuEventCreate, &peer->events[1], CU_EVENT_DEFAULT);
  return SHK_OK;
}

/* Zeros would draw less power, and so run faster, than the few random bits that gemm's have. */
static void fill(const precision_t *precision, char *operands, uint64_t count) {
  uint64_t state = 0;
  for (uint64_t i = 0; i < count; i++) {
    const uint64_t random = shk_random_next(&state);
    const uint64_t fraction = random % (1U << RANDOM_BITS)
                              << (precision->fraction_bits - RANDOM_BITS);
    const uint64_t bits =
        precision->one | fraction | (random >> 63U << ((8 * precision->size) - 1));
    memcpy(operands + (i * precision->size), &bits, precision->size);
  }
}

static shk_status_t prepare_product(peer_t *peer, shk_error_t *error) {
  static const char *const sonames[] = {"libcublas.so.12", "libcublas.so.13", "libcublas.so.11",
                                        NULL};
  static const shk_symbol_t symbols[] = {SHK_SYMBOL(blas_t, cublasCreate_v2),
                                         SHK_SYMBOL(blas_t, cublasSetStream_v2),
                                         SHK_SYMBOL(blas_t, cublasGemmEx)};
  shk_library_t library;
  SHK_TRY(shk_library_open(sonames, &library, error));
  SHK_TRY(shk_library_bind(&library, symbols, SHK_COUNT_OF(symbols), &peer->blas, error));
  SHK_TRY(blas_status(peer->blas.cublasCreate_v2(&peer->handle), error));
  SHK_TRY(blas_status(peer->blas.cublasSetStream_v2(peer->handle, peer->stream), error));
  const uint64_t count = peer->size * peer->size;
  const uint64_t bytes = count * peer->precision->size;
  TRY_CUDA(cuMemHostAlloc, &peer->host, bytes, 0);
  fill(peer->precision, peer->host, count);
  for (size_t i = 0; i < SHK_COUNT_OF(peer->buffers); i++) {
    TRY_CUDA(cuMemAlloc, &peer->buffers[i], count * sizeof(double));
    TRY_CUDA(cuMemcpyAsync, peer->buffers[i], (uintptr_t)peer->host, bytes, peer->stream);
  }
  return SHK_OK;
}

static shk_status_t prepare_copy(peer_t *peer, bool to_host, shk_error_t *error) {
  TRY_CUDA(cuMemHostAlloc, &peer->host, peer->size, 0);
  memset(peer->host, 1, peer->size);
  peer->buffers[to_host ? 0 : 1] = (uintptr_t)peer->host;
  TRY_CUDA(cuMemAlloc, &peer->buffers[to_host ? 1 : 0], peer->size);
  return SHK_OK;
}

static shk_status_t enqueue(const peer_t *peer, shk_error_t *error) {
  static const double doubles[] = {1, 0};
  static const float floats[] = {1, 0};
  const precision_t *precision = peer->precision;
  if (precision == NULL) {
    TRY_CUDA(cuMemcpyAsync, peer->buffers[0], peer->buffers[1], peer->size, peer->stream);
    return SHK_OK;
  }
  const bool is_double = precision->result == CUDA_R_64F;
  const void *one = is_double ? (const void *)&doubles[0] : (const void *)&floats[0];
  const void *zero = is_double ? (const void *)&doubles[1] : (const void *)&floats[1];
  const int edge = (int)peer->size;
  return blas_status(
      peer->blas.cublasGemmEx(peer->handle, CUBLAS_OP_T, CUBLAS_OP_N, edge, edge, edge, one,
                              pointer_to(peer->buffers[0]), precision->operands, edge,
                              pointer_to(peer->buffers[1]), precision->operands, edge, zero,
                              pointer_to(peer->buffers[2]), precision->result, edge,
                              precision->arithmetic, CUBLAS_GEMM_DEFAULT),
      error);
}

static shk_status_t time_batch(const peer_t *peer, double *seconds, shk_error_t *error) {
  TRY_CUDA(cuEventRecord, peer->events[0], peer->stream);
  for (int i = 0; i < BATCH; i++) {
    SHK_TRY(enqueue(peer, error));
  }
  TRY_CUDA(cuEventRecord, peer->events[1], peer->stream);
  const int64_t deadline_ns = shk_clock_ns() + LONGEST_BATCH_NS;
  while (peer->cuda->cuStreamQuery(peer->stream) == CUDA_ERROR_NOT_READY &&
         shk_clock_ns() < deadline_ns) {
    shk_sleep_ns(20 * SHK_MICROSECOND);
  }
  float milliseconds = 0;
  TRY_CUDA(cuEventElapsedTime, &milliseconds, peer->events[0], peer->events[1]);
  *seconds += milliseconds / 1e3;
  return SHK_OK;
}

static shk_status_t measure(const peer_t *peer, int64_t duration_ns, double *rate,
                            shk_error_t *error) {
  double warming = 0;
  double seconds = 0;
  double batches = 0;
  SHK_TRY(time_batch(peer, &warming, error));
  const int64_t end_ns = shk_clock_ns() + duration_ns;
  do {
    SHK_TRY(time_batch(peer, &seconds, error));
    batches++;
  } while (shk_clock_ns() < end_ns);
  const double size = (double)peer->size;
  const double amount = peer->precision != NULL ? 2 * size * size * size : size;
  *rate = seconds > 0 ? amount * BATCH * batches / seconds / 1e9 : 0;
  return SHK_OK;
}

static shk_status_t read_rated(const peer_t *peer, double *rate, shk_error_t *error) {
  int kilohertz = 0;
  int bits = 0;
  TRY_CUDA(cuDeviceGetAttribute, &kilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, peer->device);
  TRY_CUDA(cuDeviceGetAttribute, &bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, peer->device);
  *rate = 2e-6 * kilohertz * bits / 8;
  return SHK_OK;
}

static shk_status_t run(peer_t *peer, char **words, double *rate, shk_error_t *error) {
  const char *name = words[0];
  for (size_t i = 0; i < SHK_COUNT_OF(precisions); i++) {
    peer->precision = strcmp(name, precisions[i].name) == 0 ? &precisions[i] : peer->precision;
  }
  int64_t duration_ns = 0;
  const uint64_t most = peer->precision != NULL ? LONGEST_EDGE : INT64_MAX;
  SHK_TRY(shk_parse_count(words[1], 1, most, &peer->size, error));
  SHK_TRY(shk_parse_duration(words[2], &duration_ns, error));
  SHK_TRY(open_gpu(peer, error));
  if (strcmp(name, "rated") == 0) {
    return read_rated(peer, rate, error);
  }
  const bool to_host = strcmp(name, "device_to_host") == 0;
  if (peer->precision == NULL && !to_host && strcmp(name, "host_to_device") != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "there is no loop called %s", shk_quote(name).text);
  }
  SHK_TRY(peer->precision != NULL ? prepare_product(peer, error)
                                  : prepare_copy(peer, to_host, error));
  return measure(peer, duration_ns, rate, error);
}

int main(int argc, char **argv) {
  static peer_t peer; /* what it holds goes with the process */
  shk_error_t error = {"usage: peer LOOP SIZE SECONDS"};
  double rate = 0;
  if (argc != 4 || run(&peer, argv + 1, &rate, &error) != SHK_OK) {
    (void)fprintf(stderr, "peer: %s\n", error.text);
    return EXIT_FAILURE;
  }
  return printf("%.7g\n", rate) > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
