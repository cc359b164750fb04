/* Repeatable pseudo-random numbers (SplitMix64). Not for secrets. */
#ifndef CORE_BASE_RANDOM_H
#define CORE_BASE_RANDOM_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* A bijection in which every bit of the input reaches every bit of the result. */
static inline uint64_t shk_mix(uint64_t value) {
  value = (value ^ (value >> 30U)) * UINT64_C(0xBF58476D1CE4E5B9);
  value = (value ^ (value >> 27U)) * UINT64_C(0x94D049BB133111EB);
  return value ^ (value >> 31U);
}

/* Any value will do as the first state. */
static inline uint64_t shk_random_next(uint64_t *state) {
  *state += UINT64_C(0x9E3779B97F4A7C15);
  return shk_mix(*state);
}

/* Folds one more value into a hash; the order counts. */
static inline uint64_t shk_hash_add(uint64_t hash, uint64_t value) {
  return shk_mix(shk_random_next(&hash) + value);
}

SHK_END_DECLS

#endif
