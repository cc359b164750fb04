/* A thread pool that runs the chunks of a loop in parallel. */
#ifndef GPU_BACKENDS_CPU_THREAD_POOL_H
#define GPU_BACKENDS_CPU_THREAD_POOL_H

#include "core/base/status.h"

SHK_BEGIN_DECLS

typedef struct shk_thread_pool shk_thread_pool_t;
typedef void shk_chunk_fn(const void *context, uint64_t chunk);

/* The caller counts as one of the threads. Any failure sets *out to NULL. */
shk_status_t shk_thread_pool_create(uint32_t threads, shk_thread_pool_t **out, shk_error_t *error);

/* Chunks are started in order, each by whichever thread is free. Returns when all are done. */
void shk_thread_pool_run(shk_thread_pool_t *pool, uint64_t chunks, shk_chunk_fn *function,
                         const void *context);

/* Accepts NULL. */
void shk_thread_pool_destroy(shk_thread_pool_t *pool);

SHK_END_DECLS

#endif
