/* What the double of the driver offers to the doubles of the libraries above it, which find the
 * table in libcuda.so.1 by its name. One thread at a time may use the doubles. */
#ifndef GPU_MOCK_CUDA_HOOKS_H
#define GPU_MOCK_CUDA_HOOKS_H

#include <cuda.h>

#include "core/base/api.h"

SHK_BEGIN_DECLS

enum { SHK_DOUBLE_ARGUMENT_BYTES = 256 };

typedef struct {
  void (*run)(const void *arguments);
  const void *arguments; /* copied */
  size_t argument_bytes;
  double seconds; /* on the modelled clock */
  void *output;   /* where faults are planted, as reach() gave it; may be NULL */
  size_t output_bytes;
  bool is_arithmetic;
  /* For work that depends on other processes: does what it can, and tells whether `run` may follow.
   * Until then, all later work waits. May be NULL. */
  bool (*advance)(const void *arguments);
  /* For captured work, which may run many times: called once no graph or launch needs it. May be
   * NULL. */
  void (*release)(const void *arguments);
} shk_double_work_t;

typedef struct {
  /* The current context, or the error that any call would give now. */
  CUresult (*context)(CUcontext *context);
  /* Where the host finds that memory. If the current context could not reach all of it, NULL, and
   * the context fails as it would on an illegal address. */
  void *(*reach)(const void *pointer, size_t bytes, size_t alignment);
  /* The work is not done until someone waits for it, so that a missing wait shows. */
  CUresult (*enqueue)(CUstream stream, const shk_double_work_t *work);
  /* Its place in the scenario, whatever CUDA_VISIBLE_DEVICES says. */
  uint32_t (*gpu)(CUcontext context);
  bool (*is_capturing)(CUstream stream);
  /* Whether a graph of the context is being captured, or has not been destroyed. */
  bool (*has_graphs)(CUcontext context);
} shk_double_hooks_t;

extern const shk_double_hooks_t shk_double_hooks;

SHK_END_DECLS

#endif
