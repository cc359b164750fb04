/* The kernels of gpu/kernels/work.h, for the CPU. */
#ifndef GPU_BACKENDS_CPU_KERNELS_H
#define GPU_BACKENDS_CPU_KERNELS_H

#include "gpu/backends/cpu/thread_pool.h"
#include "gpu/kernels/work.h"

SHK_BEGIN_DECLS

void shk_cpu_launch(shk_thread_pool_t *pool, shk_kernel_t kernel,
                    const shk_kernel_arguments_t *arguments);
void shk_cpu_copy(shk_thread_pool_t *pool, void *to, const void *from, size_t bytes);

/* In the calling thread alone: how the host fills and checks the memory that it shares with a GPU.
 */
void shk_host_sweep(const shk_word_sweep_t *sweep);

SHK_END_DECLS

#endif
