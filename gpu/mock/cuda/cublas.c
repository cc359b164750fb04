/* The test double of libcublas. It sums in the type, and with the operands, that the real one does.
 */
#include <cublas_v2.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/library.h"
#include "core/data/element.h"
#include "gpu/mock/cuda/hooks.h"

struct cublasContext {
  const shk_double_hooks_t *shk_double_hooks;
  CUcontext context;
  cudaStream_t stream;
};

typedef struct {
  cudaDataType operands;
  cudaDataType result;
  cublasComputeType_t arithmetic;
  size_t operand_size;
  double flop_per_second;
} variant_t;

/* Rows of the table of supported types in the manual of cublasGemmEx. */
static const variant_t variants[] = {
    {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, 8, 3e13},
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, 4, 5e13},
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, 4, 2e14},
    {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, 2, 4e14},
    {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, 2, 4e14},
};

typedef struct {
  const variant_t *variant;
  size_t m;
  size_t n;
  size_t k;
  double alpha;
  const void *a;
  const void *b;
  void *c;
} product_t;

static float widen(const variant_t *variant, const void *values, size_t index) {
  if (variant->operands == CUDA_R_16F) {
    return shk_half_to_float(((const uint16_t *)values)[index]);
  }
  if (variant->operands == CUDA_R_16BF) {
    return shk_bfloat16_to_float(((const uint16_t *)values)[index]);
  }
  uint32_t bits = ((const uint32_t *)values)[index];
  bits &= variant->arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32 ? 0xFFFFE000U : UINT32_MAX;
  float value = 0;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

/* Sanitizers would make this loop most of the time of the tests. Its ranges have been checked. */
__attribute__((no_sanitize("address", "undefined"))) static void add_scaled(
    float *restrict sums, const float *restrict terms, float scale, size_t count) {
  for (size_t i = 0; i < count; i++) {
    sums[i] += terms[i] * scale;
  }
}

static void multiply_floats(const void *arguments) {
  const product_t p = *(const product_t *)arguments;
  float *columns = calloc(p.m * p.k, sizeof(float));
  if (columns == NULL) {
    abort();
  }
  for (size_t row = 0; row < p.m; row++) {
    for (size_t i = 0; i < p.k; i++) {
      columns[i * p.m + row] = (float)p.alpha * widen(p.variant, p.a, row * p.k + i);
    }
  }
  memset(p.c, 0, p.m * p.n * sizeof(float));
  for (size_t column = 0; column < p.n; column++) {
    for (size_t i = 0; i < p.k; i++) {
      add_scaled((float *)p.c + column * p.m, columns + i * p.m,
                 widen(p.variant, p.b, column * p.k + i), p.m);
    }
  }
  free(columns);
}

static void multiply_doubles(const void *arguments) {
  const product_t p = *(const product_t *)arguments;
  for (size_t column = 0; column < p.n; column++) {
    for (size_t row = 0; row < p.m; row++) {
      double sum = 0;
      for (size_t i = 0; i < p.k; i++) {
        sum += ((const double *)p.a)[row * p.k + i] * ((const double *)p.b)[column * p.k + i];
      }
      ((double *)p.c)[column * p.m + row] = p.alpha * sum;
    }
  }
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  static const char *const sonames[] = {"libcuda.so.1", NULL};
  static const shk_symbol_t hooks = SHK_SYMBOL(struct cublasContext, shk_double_hooks);
  struct cublasContext state = {0};
  shk_library_t driver;
  if (shk_library_open(sonames, &driver, NULL) != SHK_OK ||
      shk_library_bind(&driver, &hooks, 1, &state, NULL) != SHK_OK ||
      state.shk_double_hooks == NULL ||
      state.shk_double_hooks->context(&state.context) != CUDA_SUCCESS) {
    return CUBLAS_STATUS_NOT_INITIALIZED;
  }
  *handle = malloc(sizeof(state));
  if (*handle == NULL) {
    return CUBLAS_STATUS_ALLOC_FAILED;
  }
  **handle = state;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  free(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t enqueue(cublasHandle_t handle, product_t product) {
  const shk_double_hooks_t *hooks = handle->shk_double_hooks;
  CUcontext context = NULL;
  if (hooks->context(&context) != CUDA_SUCCESS || context != handle->context) {
    return CUBLAS_STATUS_EXECUTION_FAILED;
  }
  const size_t size = product.variant->operand_size;
  const size_t result_size = SHK_MAX(size, sizeof(float));
  const size_t result_bytes = product.m * product.n * result_size;
  product.a = hooks->reach(product.a, product.m * product.k * size, size);
  product.b = hooks->reach(product.b, product.n * product.k * size, size);
  product.c = hooks->reach(product.c, result_bytes, result_size);
  const shk_double_work_t work = {
      .run = size == sizeof(double) ? multiply_doubles : multiply_floats,
      .arguments = &product,
      .argument_bytes = sizeof(product),
      .seconds = 2 * (double)(product.m * product.n * product.k) / product.variant->flop_per_second,
      .output = product.c,
      .output_bytes = result_bytes,
      .is_arithmetic = true,
  };
  return hooks->enqueue(handle->stream, &work) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS
                                                               : CUBLAS_STATUS_EXECUTION_FAILED;
}

static double scalar(const void *value, cudaDataType type) {
  return type == CUDA_R_64F ? *(const double *)value : (double)*(const float *)value;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
  if (handle == NULL) {
    return CUBLAS_STATUS_NOT_INITIALIZED;
  }
  if (m <= 0 || n <= 0 || k <= 0 || lda < (transa == CUBLAS_OP_N ? m : k) ||
      ldb < (transb == CUBLAS_OP_N ? k : n) || ldc < m) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const bool is_played = transa == CUBLAS_OP_T && transb == CUBLAS_OP_N && lda == k && ldb == k &&
                         ldc == m && scalar(beta, Ctype) == 0 && algo == CUBLAS_GEMM_DEFAULT;
  for (size_t i = 0; is_played && i < SHK_COUNT_OF(variants); i++) {
    const variant_t *variant = &variants[i];
    if (Atype == variant->operands && Btype == Atype && Ctype == variant->result &&
        computeType == variant->arithmetic) {
      return enqueue(handle, (product_t){variant, (size_t)m, (size_t)n, (size_t)k,
                                         scalar(alpha, Ctype), A, B, C});
    }
  }
  return CUBLAS_STATUS_NOT_SUPPORTED;
}
