/* A GPU's memory as a NIC sees it. The double of libcuda.so.1 exports this to those of libfabric,
 * libibverbs and NCCL, which find it by its name. */
#ifndef GPU_MOCK_DMA_H
#define GPU_MOCK_DMA_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Where the bytes are kept, and the ordinal of their GPU. NULL unless all are in one allocation of
 * device memory. */
void *shk_double_dma(const void *pointer, size_t bytes, int *ordinal);

/* All that the file of an exported dma-buf holds: the device addresses that it stands for. */
typedef struct {
  char *start;
  size_t bytes;
} shk_double_dmabuf_t;

SHK_END_DECLS

#endif
