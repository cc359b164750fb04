/* kernels.cu as nvcc compiled it, for cuModuleLoadData(). */
#ifndef GPU_KERNELS_FATBIN_H
#define GPU_KERNELS_FATBIN_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

extern const unsigned char shk_fatbin[];

SHK_END_DECLS

#endif
