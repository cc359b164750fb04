#include "core/base/wire.h"

#include <gtest/gtest.h>

#include <vector>

namespace {

struct Sample {
  uint32_t count;
  double rate;
  char name[8];
};

void SampleCodec(shk_wire_t *wire, void *message) {
  auto *sample = static_cast<Sample *>(message);
  shk_wire_bounded(wire, &sample->count, 9);
  shk_wire_f64(wire, &sample->rate);
  shk_wire_text(wire, sample->name, sizeof sample->name);
}

std::vector<uint8_t> Encode(Sample sample) {
  std::vector<uint8_t> bytes(64);
  shk_wire_t wire = shk_wire_writer(bytes.data(), bytes.size());
  SampleCodec(&wire, &sample);
  bytes.resize(wire.used);
  return bytes;
}

TEST(Wire, ReadsWhatItWroteWithoutControlCharacters) {
  const auto bytes = Encode({7, 0.25, "a\033[2Jb"});
  Sample read = {};
  ASSERT_TRUE(shk_wire_decode(bytes.data(), bytes.size(), SampleCodec, &read));
  EXPECT_EQ(read.count, 7U);
  EXPECT_EQ(read.rate, 0.25);
  EXPECT_STREQ(read.name, "a [2Jb");
}

TEST(Wire, RefusesShortLongAndOutOfRangeMessages) {
  auto bytes = Encode({7, 0.25, "abc"});
  Sample read = {};
  for (size_t size = 0; size < bytes.size(); size++) {
    EXPECT_FALSE(shk_wire_decode(bytes.data(), size, SampleCodec, &read)) << size;
  }
  bytes.push_back(0);
  EXPECT_FALSE(shk_wire_decode(bytes.data(), bytes.size(), SampleCodec, &read));
  bytes.pop_back();
  bytes[0] = 10;
  EXPECT_FALSE(shk_wire_decode(bytes.data(), bytes.size(), SampleCodec, &read));
  EXPECT_EQ(read.count, 0U);
}

TEST(Wire, AFullWriterFails) {
  uint8_t bytes[7];
  shk_wire_t wire = shk_wire_writer(bytes, sizeof bytes);
  uint64_t value = 1;
  shk_wire_u64(&wire, &value);
  EXPECT_TRUE(wire.failed);
}

}  // namespace
