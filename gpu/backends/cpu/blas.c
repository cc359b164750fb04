#include "gpu/backends/cpu/blas.h"

#include "core/base/library.h"
#include "core/base/sonames.h"

static const shk_symbol_t symbols[] = {
    SHK_SYMBOL(shk_openblas_t, cblas_sgemm),
    SHK_SYMBOL(shk_openblas_t, cblas_dgemm),
    SHK_SYMBOL(shk_openblas_t, openblas_set_num_threads),
};

shk_status_t shk_openblas_load(uint32_t threads, shk_openblas_t *blas, shk_error_t *error) {
  static const char *const sonames[] = {SHK_SONAMES_OPENBLAS};
  shk_library_t library;
  SHK_TRY(shk_library_open(sonames, &library, error));
  SHK_TRY(shk_library_bind(&library, symbols, SHK_COUNT_OF(symbols), blas, error));
  blas->openblas_set_num_threads((int)threads);
  return SHK_OK;
}

void shk_openblas_gemm(const shk_openblas_t *blas, const shk_gemm_t *gemm) {
  const int m = (int)gemm->m;
  const int n = (int)gemm->n;
  const int k = (int)gemm->k;
  if (gemm->precision == SHK_FP64) {
    blas->cblas_dgemm(SHK_CBLAS_COLUMN_MAJOR, SHK_CBLAS_TRANSPOSED, SHK_CBLAS_AS_IS, m, n, k,
                      gemm->alpha, gemm->a, k, gemm->b, k, 0, gemm->c, m);
  } else {
    blas->cblas_sgemm(SHK_CBLAS_COLUMN_MAJOR, SHK_CBLAS_TRANSPOSED, SHK_CBLAS_AS_IS, m, n, k,
                      (float)gemm->alpha, gemm->a, k, gemm->b, k, 0, gemm->c, m);
  }
}
