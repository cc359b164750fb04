#include "gpu/backends/cuda/blas.h"

#include "core/base/library.h"
#include "core/base/sonames.h"

typedef struct {
  __typeof__(&cublasCreate_v2) cublasCreate_v2;
  __typeof__(&cublasDestroy_v2) cublasDestroy_v2;
  __typeof__(&cublasSetStream_v2) cublasSetStream_v2;
  __typeof__(&cublasGemmEx) cublasGemmEx;
  __typeof__(&cublasGetStatusName) cublasGetStatusName; /* since 11.4 */
} cublas_t;

static const shk_symbol_t symbols[] = {
    SHK_SYMBOL(cublas_t, cublasCreate_v2),
    SHK_SYMBOL(cublas_t, cublasDestroy_v2),
    SHK_SYMBOL(cublas_t, cublasSetStream_v2),
    SHK_SYMBOL(cublas_t, cublasGemmEx),
    SHK_OPTIONAL_SYMBOL(cublas_t, cublasGetStatusName),
};

/* Results are never narrower than float, so that no rounding hides a wrong bit. */
static const struct {
  cudaDataType operands;
  cudaDataType result;
  cublasComputeType_t arithmetic;
} types[SHK_PRECISION_COUNT] = {
    [SHK_FP64] = {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
    [SHK_FP32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [SHK_TF32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    [SHK_FP16] = {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [SHK_BF16] = {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
};

static cublas_t cublas;

static shk_status_t load(shk_error_t *error) {
  static const char *const sonames[] = {SHK_SONAMES_CUBLAS};
  static bool is_loaded;
  if (!is_loaded) {
    shk_library_t library;
    if (shk_library_open(sonames, &library, error) != SHK_OK) {
      shk_error_prefix(error, "no cuBLAS (put the CUDA toolkit's lib64 on LD_LIBRARY_PATH)");
      return SHK_ERR_UNAVAILABLE;
    }
    SHK_TRY(shk_library_bind(&library, symbols, SHK_COUNT_OF(symbols), &cublas, error));
    is_loaded = true;
  }
  return SHK_OK;
}

static shk_status_t check(cublasStatus_t result, const char *call, shk_error_t *error) {
  if (result == CUBLAS_STATUS_SUCCESS) {
    return SHK_OK;
  }
  return SHK_FAIL(
      error, result == CUBLAS_STATUS_ALLOC_FAILED ? SHK_ERR_NO_MEMORY : SHK_ERR_SYSTEM,
      "%s: %s (%d)", call,
      cublas.cublasGetStatusName != NULL ? cublas.cublasGetStatusName(result) : "failed",
      (int)result);
}

shk_status_t shk_cublas_create(cudaStream_t stream, cublasHandle_t *out, shk_error_t *error) {
  SHK_TRY(load(error));
  cublasHandle_t handle = NULL;
  SHK_TRY(check(cublas.cublasCreate_v2(&handle), "cublasCreate", error));
  *out = handle;
  return check(cublas.cublasSetStream_v2(handle, stream), "cublasSetStream", error);
}

shk_status_t shk_cublas_gemm(cublasHandle_t handle, const shk_gemm_t *gemm, shk_error_t *error) {
  const double doubles[] = {gemm->alpha, 0};
  const float floats[] = {(float)gemm->alpha, 0};
  const bool is_double = gemm->precision == SHK_FP64;
  const void *alpha = is_double ? (const void *)&doubles[0] : (const void *)&floats[0];
  const void *beta = is_double ? (const void *)&doubles[1] : (const void *)&floats[1];
  const cudaDataType operands = types[gemm->precision].operands;
  const int m = (int)gemm->m;
  const int k = (int)gemm->k;
  return check(cublas.cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, (int)gemm->n, k, alpha,
                                   gemm->a, operands, k, gemm->b, operands, k, beta, gemm->c,
                                   types[gemm->precision].result, m,
                                   types[gemm->precision].arithmetic, CUBLAS_GEMM_DEFAULT),
               "cublasGemmEx", error);
}

void shk_cublas_destroy(cublasHandle_t handle) {
  if (handle != NULL) {
    (void)cublas.cublasDestroy_v2(handle);
  }
}
