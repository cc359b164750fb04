// Seeded random numbers that are the same with every C++ library.
#ifndef CORE_ANALYSIS_LOCATE_SIMULATOR_DICE_H
#define CORE_ANALYSIS_LOCATE_SIMULATOR_DICE_H

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/random.h"

class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(shk_mix(seed)) {}

  // The same keys always give the same numbers, as something steady needs.
  Dice(uint64_t seed, uint64_t a, uint64_t b) : state_(shk_hash_add(shk_hash_add(seed, a), b)) {}

  uint64_t Next() { return shk_random_next(&state_); }
  uint32_t Below(uint32_t limit) { return Next() % limit; }
  double Uniform() { return (static_cast<double>(Next() >> 11) + 0.5) / (1ULL << 53); }
  bool Chance(double chance) { return Uniform() < chance; }
  double Between(double low, double high) { return low + (high - low) * Uniform(); }

  // Each doubling is as likely as any other.
  double LogBetween(double low, double high) { return low * std::pow(high / low, Uniform()); }

  double LogNormal(double width) {
    const double radius = std::sqrt(-2 * std::log(Uniform()));
    return std::exp(width * radius * std::cos(2 * M_PI * Uniform()));
  }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  // The numbers below `count`, in any order.
  std::vector<uint32_t> Shuffled(uint32_t count) {
    std::vector<uint32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    for (uint32_t left = count; left > 1; left--) {
      std::swap(numbers[left - 1], numbers[Below(left)]);
    }
    return numbers;
  }

 private:
  uint64_t state_;
};

#endif
