/* Runs gpu/kernels/kernels.cu on the host, one thread of the grid after another. */
#ifndef GPU_MOCK_CUDA_GRID_H
#define GPU_MOCK_CUDA_GRID_H

#include "gpu/kernels/work.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_kernel_t kernel;
  unsigned blocks;
  shk_kernel_arguments_t arguments;
} shk_grid_t;

/* Takes a shk_grid_t. */
void shk_grid_run(const void *launch);

SHK_END_DECLS

#endif
