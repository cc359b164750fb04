#include "core/analysis/expect.h"

namespace {

TEST(Expect, Misses) {
  const shk_expect_t both = {.bytes_per_second = 20e9, .latency_ns = 2500};
  const struct {
    shk_expect_t expect;
    size_t which;
    double measured;
    const char *message;
  } rows[] = {
      {both, SHK_TARGET_BANDWIDTH, 20, ""},
      {both, SHK_TARGET_BANDWIDTH, 19.5,
       "x's best bus bandwidth is 19.5 GB/s, and 20 was expected"},
      {both, SHK_TARGET_LATENCY, 2.5, ""},
      {both, SHK_TARGET_LATENCY, 3, "x's shortest time is 3 us, and 2.5 was expected"},
      {{}, SHK_TARGET_BANDWIDTH, 0, ""},
      {{}, SHK_TARGET_LATENCY, 1e6, ""},
  };
  for (const auto &row : rows) {
    const shk_target_t target = shk_expect_target(&row.expect, row.which);
    char message[100] = "";
    if (shk_target_is_missed(&target, row.measured)) {
      shk_target_describe_miss(&target, "x", row.measured, message, sizeof message);
    }
    EXPECT_STREQ(message, row.message) << row.measured;
  }
}

}  // namespace
