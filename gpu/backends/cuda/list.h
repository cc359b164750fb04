/* Describes the visible GPUs, without creating a context on any. */
#ifndef GPU_BACKENDS_CUDA_LIST_H
#define GPU_BACKENDS_CUDA_LIST_H

#include "gpu/device.h"

SHK_BEGIN_DECLS

shk_status_t shk_cuda_list(shk_device_list_t *list, shk_error_t *error);

SHK_END_DECLS

#endif
