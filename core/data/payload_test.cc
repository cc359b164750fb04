#include "core/data/payload.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/base/random.h"

TEST(Payload, FindsEveryFlippedBitAndWritesNothingPastTheEnd) {
  for (size_t size : {0, 1, 15, 16, 17, 100}) {
    std::vector<uint8_t> bytes(size + 1, 0xEE);
    shk_payload_fill(bytes.data(), size, shk_mix(size));
    EXPECT_EQ(bytes[size], 0xEE);
    shk_payload_damage_t damage;
    EXPECT_TRUE(shk_payload_check(bytes.data(), size, shk_mix(size), &damage));
    for (size_t bit = 0; bit < 8 * size; bit++) {
      bytes[bit / 8] ^= 1 << (bit % 8);
      ASSERT_FALSE(shk_payload_check(bytes.data(), size, shk_mix(size), &damage));
      EXPECT_EQ(damage.wrong_bytes, 1U);
      EXPECT_EQ(damage.offset, bit / 8);
      EXPECT_EQ(damage.expected ^ damage.actual, 1 << (bit % 8));
      bytes[bit / 8] ^= 1 << (bit % 8);
    }
  }
}

TEST(Payload, StaleAndShiftedDataIsWrong) {
  std::vector<uint8_t> bytes(8192);
  shk_payload_fill(bytes.data(), bytes.size(), shk_mix(1));
  shk_payload_damage_t damage;
  EXPECT_FALSE(shk_payload_check(bytes.data(), 64, shk_mix(2), &damage));
  for (size_t shift : {1, 8, 16, 4096}) {
    EXPECT_FALSE(shk_payload_check(bytes.data() + shift, 64, shk_mix(1), &damage)) << shift;
  }
}
