/* The rows of a shk_kernels_t, from functions named OPERATION_TYPE. */
#ifndef CORE_DATA_KERNELS_TABLE_H
#define CORE_DATA_KERNELS_TABLE_H

#include "core/data/kernels.h"

/* Signed integers add and multiply as unsigned ones do, so `ring` names the unsigned type. */
#define ARITHMETIC_ROW(type, ring)          \
  {.combine = {[SHK_OP_SUM] = sum_##ring,   \
               [SHK_OP_PROD] = prod_##ring, \
               [SHK_OP_MAX] = max_##type,   \
               [SHK_OP_MIN] = min_##type,   \
               [SHK_OP_AVG] = sum_##ring},  \
   .divide = divide_##type}

#define ARITHMETIC_ROWS                                 \
  {                                                     \
      [SHK_TYPE_INT8] = ARITHMETIC_ROW(i8, u8),         \
      [SHK_TYPE_UINT8] = ARITHMETIC_ROW(u8, u8),        \
      [SHK_TYPE_INT32] = ARITHMETIC_ROW(i32, u32),      \
      [SHK_TYPE_UINT32] = ARITHMETIC_ROW(u32, u32),     \
      [SHK_TYPE_INT64] = ARITHMETIC_ROW(i64, u64),      \
      [SHK_TYPE_UINT64] = ARITHMETIC_ROW(u64, u64),     \
      [SHK_TYPE_HALF] = ARITHMETIC_ROW(f16, f16),       \
      [SHK_TYPE_FLOAT] = ARITHMETIC_ROW(f32, f32),      \
      [SHK_TYPE_DOUBLE] = ARITHMETIC_ROW(f64, f64),     \
      [SHK_TYPE_BFLOAT16] = ARITHMETIC_ROW(bf16, bf16), \
  }

#endif
