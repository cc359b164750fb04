/* cuBLAS, loaded at run time. The caller makes the stream's context current. */
#ifndef GPU_BACKENDS_CUDA_BLAS_H
#define GPU_BACKENDS_CUDA_BLAS_H

#include <cublas_v2.h>

#include "gpu/device.h"

SHK_BEGIN_DECLS

/* Destroy whatever this leaves in *out, after a failure too. */
shk_status_t shk_cublas_create(cudaStream_t stream, cublasHandle_t *out, shk_error_t *error);
shk_status_t shk_cublas_gemm(cublasHandle_t handle, const shk_gemm_t *gemm, shk_error_t *error);

/* Accepts NULL. */
void shk_cublas_destroy(cublasHandle_t handle);

SHK_END_DECLS

#endif
