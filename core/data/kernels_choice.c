#include "core/data/kernels.h"

const shk_kernels_t *shk_kernels(void) {
  const shk_kernels_t *avx2 = shk_kernels_avx2();
  return avx2 != NULL ? avx2 : &shk_kernels_portable;
}
