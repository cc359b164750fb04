/* The value of each word and matrix element, for CUDA kernels, CPU kernels and the host alike. */
#ifndef GPU_KERNELS_FORMULAS_H
#define GPU_KERNELS_FORMULAS_H

#include <string.h>

#include "gpu/kernels/work.h"

#ifdef __CUDACC__
#define SHK_FORMULA static __device__ __forceinline__
#else
#define SHK_FORMULA static inline __attribute__((always_inline))
#endif

SHK_FORMULA uint64_t shk_double_bits(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(bits));
  return bits;
}

SHK_FORMULA uint32_t shk_float_bits(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof(bits));
  return bits;
}

/* Cheaper than shk_mix(), since a GPU has about 30 instructions for each word that it reads. */
SHK_FORMULA uint64_t shk_scramble(uint64_t key, uint64_t index) {
  uint64_t value = (key + index) * UINT64_C(0x9E3779B97F4A7C15);
  value = (value ^ (value >> 32U)) * UINT64_C(0xBF58476D1CE4E5B9);
  return value ^ (value >> 32U);
}

/* The words at `index`, which is even, and after it. */
SHK_FORMULA void shk_word_pair(shk_word_rule_t words, uint64_t index, uint64_t *low,
                               uint64_t *high) {
  uint64_t first = words.key;
  uint64_t second = words.key;
  if (words.kind == SHK_WORDS_ADDRESS) {
    first = index * sizeof(uint64_t);
    second = first + sizeof(uint64_t);
  } else if (words.kind == SHK_WORDS_RANDOM) {
    first = shk_scramble(words.key, index);
    second = ~(first << 32U | first >> 32U);
  } else if (words.kind == SHK_WORDS_RAMP) {
    const double slope = (double)(int32_t)words.key;
    const int32_t step = (int32_t)(index & 0xFFFFFFU);
    first = shk_double_bits(slope * (step + 1));
    second = shk_double_bits(slope * (step + 2));
  }
  *low = first ^ words.invert;
  *high = second ^ words.invert;
}

/* Element (row, column) of an operand is scale(row) * base(row % period, column). So each element
 * of a product is one of a few thousand answers that the host works out, times two scales. */

/* 1, 2, 4 or 8, with either sign. */
SHK_FORMULA double shk_operand_scale(uint64_t seed, uint32_t row) {
  const uint32_t choice = (uint32_t)(shk_scramble(~seed, row) >> 61U);
  const int32_t size = (int32_t)(1U << (choice >> 1U));
  return (choice & 1U) != 0 ? -size : size;
}

/* A multiple of 2^-bits, from -1 to 1 and never zero. */
SHK_FORMULA double shk_operand_base(uint64_t seed, uint32_t bits, uint32_t row, uint32_t column) {
  const uint64_t hash = shk_scramble(seed, (uint64_t)column * SHK_PERIOD_B + row);
  const double size = (double)(int64_t)((hash >> (64U - bits)) + 1) / (double)(INT64_C(1) << bits);
  return (hash & 1U) != 0 ? -size : size;
}

/* Every value is normal and exact in its type, so narrowing it only moves bits. */
SHK_FORMULA void shk_operand_store(const shk_operand_t *operand, uint32_t row, uint32_t column) {
  const double value =
      shk_operand_scale(operand->seed, row) *
      shk_operand_base(operand->seed, operand->bits, row % operand->period, column);
  const uint64_t index = (uint64_t)row * operand->depth + column;
  const uint32_t bits = shk_float_bits((float)value);
  if (operand->precision == SHK_FP64) {
    ((double *)operand->values)[index] = value;
  } else if (operand->precision == SHK_FP16) {
    const uint32_t rebiased = (bits & 0x7FFFFFFFU) - ((127U - 15U) << 23U);
    ((uint16_t *)operand->values)[index] = (uint16_t)((bits >> 16U & 0x8000U) | rebiased >> 13U);
  } else if (operand->precision == SHK_BF16) {
    ((uint16_t *)operand->values)[index] = (uint16_t)(bits >> 16U);
  } else {
    ((float *)operand->values)[index] = (float)value;
  }
}

SHK_FORMULA void shk_tally_note(shk_tally_t *tally, uint64_t index, uint64_t expected,
                                uint64_t actual) {
  if (tally->wrong == 0) {
    tally->index = index;
    tally->expected = expected;
    tally->actual = actual;
  }
  tally->wrong++;
}

SHK_FORMULA double shk_result_at(const void *result, bool is_double, uint64_t index) {
  return is_double ? ((const double *)result)[index] : (double)((const float *)result)[index];
}

SHK_FORMULA void shk_verify_element(const shk_verify_t *verify, uint32_t row, uint32_t column,
                                    shk_tally_t *tally) {
  const double scale = verify->alpha * shk_operand_scale(verify->seed_a, row) *
                       shk_operand_scale(verify->seed_b, column);
  const double expected =
      scale * verify->answers[column % SHK_PERIOD_B * SHK_PERIOD_A + row % SHK_PERIOD_A];
  const double allowed = verify->tolerance * (scale < 0 ? -scale : scale);
  const uint64_t index = (uint64_t)column * verify->m + row;
  const double actual = shk_result_at(verify->result, verify->is_double, index);
  /* Written so that a NaN fails the comparison. */
  const bool is_close = actual - expected <= allowed && expected - actual <= allowed;
  if (!is_close) {
    shk_tally_note(tally, index, shk_double_bits(expected), shk_double_bits(actual));
  }
}

#endif
