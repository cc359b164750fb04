#include "core/analysis/statistics.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

TEST(Quantile, AgreesWithSorting) {
  std::mt19937 random(1);
  for (size_t count = 1; count <= 101; count++) {
    std::vector<float> values(count);
    std::generate(values.begin(), values.end(), [&] { return random() % 20; });
    std::vector<float> sorted = values;
    std::sort(sorted.begin(), sorted.end());
    EXPECT_EQ(shk_quantile(values.data(), count, 0), sorted.front());
    EXPECT_EQ(shk_quantile(values.data(), count, 1), sorted.back());
    EXPECT_EQ(shk_median(values.data(), count), sorted[count / 2]);
  }
  EXPECT_EQ(shk_median(nullptr, 0), 0);
}

TEST(Spread, IgnoresAMinorityOfOutliers) {
  std::mt19937 random(1);
  std::lognormal_distribution<float> reading(3, 0.02);
  std::vector<float> values(1000);
  std::generate(values.begin(), values.end(), [&] { return reading(random); });
  std::fill_n(values.begin(), 20, 0);
  EXPECT_NEAR(shk_log_spread(values.data(), values.size()), 0.02, 0.003);
}
