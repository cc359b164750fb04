#include "gpu/mock/cuda/grid.h"

#include <cmath>
#include <coroutine>
#include <cstdlib>

// As much of CUDA C++ as the kernels use.
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads() co_await std::suspend_always()

// A thread that can stop at a barrier.
struct Synchronizing {
  struct promise_type {
    Synchronizing get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this).address()};
    }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { std::abort(); }
  };
  void *frame;
};

namespace {

struct {
  unsigned x;
} threadIdx, blockIdx, gridDim;

unsigned long long atomicAdd(unsigned long long *total, unsigned long long amount) {
  return __atomic_fetch_add(total, amount, __ATOMIC_RELAXED);
}

template <typename T>
T InverseRoot(T value) {
  return 1 / std::sqrt(value);
}

}  // namespace

#include "gpu/kernels/kernels.cu"

namespace {

template <typename Arguments>
void RunBlock(void (*kernel)(Arguments), const Arguments &arguments) {
  for (threadIdx.x = 0; threadIdx.x < SHK_BLOCK_THREADS; threadIdx.x++) {
    kernel(arguments);
  }
}

// Each thread runs all the way to the next barrier before the next starts, so that a missing
// barrier always gives a wrong answer.
template <typename Arguments>
void RunBlock(Synchronizing (*kernel)(Arguments), const Arguments &arguments) {
  std::coroutine_handle<> threads[SHK_BLOCK_THREADS];
  for (auto &thread : threads) {
    thread = std::coroutine_handle<>::from_address(kernel(arguments).frame);
  }
  while (!threads[0].done()) {
    for (threadIdx.x = 0; threadIdx.x < SHK_BLOCK_THREADS; threadIdx.x++) {
      threads[threadIdx.x].resume();
      if (threads[threadIdx.x].done() != threads[0].done()) {
        std::abort();  // a barrier that only some threads reach
      }
    }
  }
  for (auto &thread : threads) {
    thread.destroy();
  }
}

void RunBlock(const shk_grid_t &grid) {
  switch (grid.kernel) {
    case SHK_KERNEL_SWEEP:
      return RunBlock(shk_sweep, grid.arguments.sweep);
    case SHK_KERNEL_TRIAD:
      return RunBlock(shk_triad, grid.arguments.triad);
    case SHK_KERNEL_OPERAND:
      return RunBlock(shk_operand, grid.arguments.operand);
    case SHK_KERNEL_VERIFY:
      return RunBlock(shk_verify, grid.arguments.verify);
    case SHK_KERNEL_COMPARE:
      return RunBlock(shk_compare, grid.arguments.compare);
    case SHK_KERNEL_NBODY_FP32:
      return RunBlock(shk_nbody_fp32, grid.arguments.nbody);
    case SHK_KERNEL_NBODY_FP64:
      return RunBlock(shk_nbody_fp64, grid.arguments.nbody);
  }
}

}  // namespace

void shk_grid_run(const void *launch) {
  const auto &grid = *static_cast<const shk_grid_t *>(launch);
  gridDim.x = grid.blocks;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
    RunBlock(grid);
  }
}
