/* A vector of each element type. */
#ifndef CORE_DATA_AVX2_VECTORS_H
#define CORE_DATA_AVX2_VECTORS_H

#include <immintrin.h>
#include <stdint.h>

#define AVX2 __attribute__((target("avx2,f16c")))

typedef int8_t i8_t __attribute__((vector_size(32)));
typedef uint8_t u8_t __attribute__((vector_size(32)));
typedef uint16_t u16_t __attribute__((vector_size(32)));
typedef int32_t i32_t __attribute__((vector_size(32)));
typedef uint32_t u32_t __attribute__((vector_size(32)));
typedef int64_t i64_t __attribute__((vector_size(32)));
typedef uint64_t u64_t __attribute__((vector_size(32)));
typedef int16_t f16_t __attribute__((vector_size(32))); /* their bits */
typedef f16_t bf16_t;
typedef float f32_t __attribute__((vector_size(32)));
typedef double f64_t __attribute__((vector_size(32)));

#endif
