#include "gpu/backends/cpu/thread_pool.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

struct shk_thread_pool {
  sem_t started;
  sem_t finished;
  shk_chunk_fn *function; /* NULL tells the worker threads to exit */
  const void *context;
  uint64_t chunks;
  atomic_uint_fast64_t next_chunk;
  uint32_t worker_count;
  pthread_t workers[];
};

static void wait_for(sem_t *semaphore) {
  while (sem_wait(semaphore) != 0 && errno == EINTR) {
  }
}

static void run_chunks(shk_thread_pool_t *pool) {
  for (uint64_t chunk = atomic_fetch_add(&pool->next_chunk, 1); chunk < pool->chunks;
       chunk = atomic_fetch_add(&pool->next_chunk, 1)) {
    pool->function(pool->context, chunk);
  }
}

static void *run_worker(void *argument) {
  shk_thread_pool_t *pool = argument;
  for (wait_for(&pool->started); pool->function != NULL; wait_for(&pool->started)) {
    run_chunks(pool);
    (void)sem_post(&pool->finished);
  }
  return NULL;
}

static void wake_workers(shk_thread_pool_t *pool) {
  for (uint32_t i = 0; i < pool->worker_count; i++) {
    (void)sem_post(&pool->started);
  }
}

shk_status_t shk_thread_pool_create(uint32_t threads, shk_thread_pool_t **out, shk_error_t *error) {
  *out = NULL;
  shk_thread_pool_t *pool = calloc(1, sizeof(*pool) + threads * sizeof(pthread_t));
  if (pool == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  (void)sem_init(&pool->started, 0, 0);
  (void)sem_init(&pool->finished, 0, 0);
  for (; pool->worker_count + 1 < threads; pool->worker_count++) {
    if (pthread_create(&pool->workers[pool->worker_count], NULL, run_worker, pool) != 0) {
      shk_thread_pool_destroy(pool);
      return SHK_FAIL(error, SHK_ERR_SYSTEM, "could not start %u threads", threads);
    }
  }
  *out = pool;
  return SHK_OK;
}

void shk_thread_pool_run(shk_thread_pool_t *pool, uint64_t chunks, shk_chunk_fn *function,
                         const void *context) {
  pool->function = function;
  pool->context = context;
  pool->chunks = chunks;
  atomic_store(&pool->next_chunk, 0);
  wake_workers(pool);
  run_chunks(pool);
  for (uint32_t i = 0; i < pool->worker_count; i++) {
    wait_for(&pool->finished);
  }
}

void shk_thread_pool_destroy(shk_thread_pool_t *pool) {
  if (pool == NULL) {
    return;
  }
  pool->function = NULL;
  wake_workers(pool);
  for (uint32_t i = 0; i < pool->worker_count; i++) {
    (void)pthread_join(pool->workers[i], NULL);
  }
  (void)sem_destroy(&pool->started);
  (void)sem_destroy(&pool->finished);
  free(pool);
}
