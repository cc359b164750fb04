#include "core/analysis/locate/schedule.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <vector>

namespace {

using Pairs = std::set<std::pair<uint32_t, uint32_t>>;

// Also checks what holds for every schedule.
Pairs AllRounds(const shk_schedule_t &schedule) {
  Pairs seen;
  std::set<uint32_t> ever;
  std::vector<shk_pair_t> pairs(schedule.nodes / 2);
  for (uint32_t round = 0; round < shk_schedule_rounds(&schedule); round++) {
    std::set<uint32_t> busy;
    const uint32_t count = shk_schedule_round(&schedule, round, pairs.data());
    for (uint32_t i = 0; i < count; i++) {
      for (uint32_t node : pairs[i].node) {
        EXPECT_TRUE(node < schedule.nodes && busy.insert(node).second) << node;
        ever.insert(node);
      }
      EXPECT_TRUE(seen.insert(std::minmax(pairs[i].node[0], pairs[i].node[1])).second);
    }
  }
  EXPECT_EQ(seen.size(), shk_schedule_pairs(&schedule));
  EXPECT_EQ(ever.size(), schedule.nodes < 2 ? 0 : schedule.nodes);
  return seen;
}

TEST(Schedule, HoldsForEveryNodeCount) {
  for (uint32_t nodes = 1; nodes <= 40; nodes++) {
    SCOPED_TRACE(nodes);
    EXPECT_EQ(AllRounds({SHK_SCHEDULE_ALL, nodes}).size(), nodes * (nodes - 1) / 2);
    Pairs ring;
    for (uint32_t node = 0; node < nodes && nodes > 1; node++) {
      ring.insert(std::minmax({node, (node + 1) % nodes}));
    }
    EXPECT_EQ(AllRounds({SHK_SCHEDULE_RING, nodes}), ring);
    for (uint32_t rounds : {1, 8, 100}) {
      AllRounds({SHK_SCHEDULE_SAMPLE, nodes, rounds, nodes});
    }
  }
}

TEST(Schedule, ASampleFollowsItsSeed) {
  EXPECT_EQ(AllRounds({SHK_SCHEDULE_SAMPLE, 100, 4, 1}).size(), 200U);
  EXPECT_EQ(AllRounds({SHK_SCHEDULE_SAMPLE, 100, 4, 1}),
            AllRounds({SHK_SCHEDULE_SAMPLE, 100, 4, 1}));
  EXPECT_NE(AllRounds({SHK_SCHEDULE_SAMPLE, 100, 4, 1}),
            AllRounds({SHK_SCHEDULE_SAMPLE, 100, 4, 2}));
}

}  // namespace
