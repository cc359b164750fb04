/* OpenBLAS, loaded at run time. It ships without headers, so the calls are declared here. */
#ifndef GPU_BACKENDS_CPU_BLAS_H
#define GPU_BACKENDS_CPU_BLAS_H

#include "gpu/device.h"

SHK_BEGIN_DECLS

enum { SHK_CBLAS_COLUMN_MAJOR = 102, SHK_CBLAS_AS_IS = 111, SHK_CBLAS_TRANSPOSED = 112 };

typedef struct {
  void (*cblas_sgemm)(int order, int form_a, int form_b, int m, int n, int k, float alpha,
                      const float *a, int lda, const float *b, int ldb, float beta, float *c,
                      int ldc);
  void (*cblas_dgemm)(int order, int form_a, int form_b, int m, int n, int k, double alpha,
                      const double *a, int lda, const double *b, int ldb, double beta, double *c,
                      int ldc);
  void (*openblas_set_num_threads)(int threads);
} shk_openblas_t;

/* Its threads inherit the caller's CPU set. SHK_ERR_UNAVAILABLE if the library is missing. */
shk_status_t shk_openblas_load(uint32_t threads, shk_openblas_t *blas, shk_error_t *error);

/* For fp64 and fp32. */
void shk_openblas_gemm(const shk_openblas_t *blas, const shk_gemm_t *gemm);

SHK_END_DECLS

#endif
