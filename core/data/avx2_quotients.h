/* AVX2 cannot divide integers, so these multiply by a reciprocal that is exact for every dividend
 * (Granlund and Montgomery's). The divisor is at least 2. */
#ifndef CORE_DATA_AVX2_QUOTIENTS_H
#define CORE_DATA_AVX2_QUOTIENTS_H

#include "core/data/avx2_vectors.h"

typedef struct {
  uint64_t multiplier;
  uint32_t shift;
} reciprocal_t;

static inline reciprocal_t reciprocal_of(uint32_t divisor, uint32_t bits) {
  if (bits == 8) { /* in lanes of 16 bits, which have precision to spare */
    return (reciprocal_t){.multiplier = (65536U / divisor) + 1};
  }
  const uint32_t places = 32U - (uint32_t)__builtin_clz(divisor - 1);
  const __uint128_t excess = (UINT64_C(1) << places) - divisor;
  return (reciprocal_t){(uint64_t)((excess << bits) / divisor) + 1, places - 1};
}

AVX2 static inline __m256i quotient_u8(__m256i a, reciprocal_t reciprocal) {
  const __m256i by = _mm256_set1_epi16((short)reciprocal.multiplier);
  const u16_t even = (u16_t)_mm256_mulhi_epu16((__m256i)((u16_t)a & 0xFFU), by);
  const u16_t odd = (u16_t)_mm256_mulhi_epu16((__m256i)((u16_t)a >> 8U), by);
  return (__m256i)(even | (odd << 8U));
}

AVX2 static inline __m256i quotient_u32(__m256i a, reciprocal_t by) {
  const __m256i multiplier = _mm256_set1_epi64x((int64_t)by.multiplier);
  const u64_t even = (u64_t)_mm256_mul_epu32(a, multiplier) >> 32U;
  const __m256i odd = _mm256_mul_epu32((__m256i)((u64_t)a >> 32U), multiplier);
  const u32_t high = (u32_t)_mm256_blend_epi32((__m256i)even, odd, 0xAA);
  return (__m256i)((high + (((u32_t)a - high) >> 1U)) >> by.shift);
}

AVX2 static inline __m256i quotient_u64(__m256i a, reciprocal_t by) {
  const __m256i low = _mm256_set1_epi64x((int64_t)by.multiplier);
  const __m256i top = _mm256_set1_epi64x((int64_t)(by.multiplier >> 32U));
  const __m256i a_top = (__m256i)((u64_t)a >> 32U);
  const u64_t first =
      (u64_t)_mm256_mul_epu32(a_top, low) + ((u64_t)_mm256_mul_epu32(a, low) >> 32U);
  const u64_t second = (u64_t)_mm256_mul_epu32(a, top) + (first & UINT32_MAX);
  const u64_t high = (u64_t)_mm256_mul_epu32(a_top, top) + (first >> 32U) + (second >> 32U);
  return (__m256i)((high + (((u64_t)a - high) >> 1U)) >> by.shift);
}

#define UNSIGNED(type, bits, a, by) quotient_u##bits(a, by)
/* Negates where `mask` is all ones. */
#define FLIP(bits, a, mask) \
  ((__m256i)(((u##bits##_t)(a) ^ (u##bits##_t)(mask)) - (u##bits##_t)(mask)))
#define SIGNED(type, bits, a, by) \
  FLIP(bits, quotient_u##bits(FLIP(bits, a, (type##_t)(a) < 0), by), (type##_t)(a) < 0)

#endif
