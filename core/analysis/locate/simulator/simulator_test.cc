// The simulator judges the diagnosis, so its own readings are checked against arithmetic.
#include "core/analysis/locate/simulator/simulator.h"

#include <gtest/gtest.h>

namespace {

Simulator Quiet(const Shape &shape) {
  Simulator cluster(shape, 1);
  cluster.noise = cluster.dips = 0;
  return cluster;
}

shk_reading_t Measure(Simulator &cluster, uint32_t a, uint32_t b) {
  shk_reading_t reading = {.node = {a, b}};
  cluster.Measure(SHK_PAIR_TEST_SURVEY, &reading, 1);
  return reading;
}

double Share(const shk_reading_t &reading) {
  return std::round(1000 * reading.rate[0] / Simulator::kRate) / 1000;
}

// The mean rate when each of the first `count` nodes sends to the one that is `count` further on.
double Crowded(Simulator cluster, uint32_t count) {
  std::vector<shk_reading_t> readings(count);
  for (uint32_t i = 0; i < count; i++) {
    readings[i] = {.node = {i, count + i}};
  }
  cluster.Measure(SHK_PAIR_TEST_LOAD, readings.data(), count);
  double sum = 0;
  for (const shk_reading_t &reading : readings) {
    sum += Share(reading);
  }
  return sum / count;
}

TEST(Routing, FlowsOnOneUplinkShareIt) {
  EXPECT_EQ(Crowded(Quiet({32, 16}), 16), 1);
  EXPECT_EQ(Crowded(Quiet({32, 16, 4}), 16), 0.25);
  EXPECT_EQ(Crowded(Quiet({32, 16, 8, 8, 0, 0, Routing::kByDestination}), 16), 0.5);
  EXPECT_EQ(Crowded(Quiet({32, 4, 4, 4, 4, 8}), 16), 0.5);
  // Hashes leave 1/e of the uplinks unused.
  EXPECT_NEAR(Crowded(Quiet({2048, 1024, 1024, 1024, 0, 0, Routing::kHashPerPair}), 1024),
              1 - std::exp(-1), 0.03);
}

TEST(Routing, DecidesWhoMeetsASlowUplink) {
  const auto shares = [](Routing routing, uint32_t partners) {
    Simulator cluster = Quiet({32, 16, 2, 2, 0, 0, routing});
    cluster.fabric.UplinkOf(0, 0, 1).rate = 0.25;
    std::set<double> seen;
    for (uint32_t i = 0; i < 200; i++) {
      seen.insert(Share(Measure(cluster, 0, 16 + i % partners)));
    }
    return seen;
  };
  EXPECT_EQ(shares(Routing::kAdaptive, 16), std::set({1.0}));
  EXPECT_EQ(shares(Routing::kByDestination, 2), std::set({0.25, 1.0}));
  EXPECT_EQ(shares(Routing::kHashPerPair, 1).size(), 1U);
  EXPECT_EQ(shares(Routing::kHashPerPair, 16), std::set({0.25, 1.0}));
  EXPECT_EQ(shares(Routing::kHashPerTest, 1), std::set({0.25, 0.308, 0.4, 0.571, 1.0}));
}

TEST(Uplinks, CorruptAndLoseOnlyWhatCrossesThem) {
  Simulator cluster = Quiet({8, 4, 4, 4, 0, 0, Routing::kByDestination});
  cluster.fabric.UplinkOf(0, 1, 1).corrupts = 1;
  cluster.fabric.UplinkOf(0, 1, 2).loss = 0.05;
  const shk_reading_t corrupt = Measure(cluster, 0, 5);
  EXPECT_TRUE(corrupt.corrupt[0] && !corrupt.corrupt[1]);
  EXPECT_EQ(Measure(cluster, 0, 6).stalls, 3);
  const shk_reading_t within = Measure(cluster, 5, 6);
  EXPECT_FALSE(within.corrupt[0] || within.corrupt[1] || within.stalls > 0);
}

TEST(Uplinks, OfAPodSlowOnlyWhatLeavesItAndMayComeAndGo) {
  Simulator cluster = Quiet({16, 4, 1, 1, 2, 1});
  cluster.fabric.UplinkOf(1, 0, 0) = {.rate = 0.25, .duty = {2, 0.25}};
  EXPECT_EQ(Share(Measure(cluster, 0, 4)), 1);
  EXPECT_EQ(Share(Measure(cluster, 0, 8)), 0.25);
  cluster.seconds = 1;
  EXPECT_EQ(Share(Measure(cluster, 0, 8)), 1);
}

TEST(Placement, InterleavesTheLeavesOfABlock) {
  const Fabric fabric({.nodes = 16, .ports_per_leaf = 4, .placement = Placement::kInterleaved}, 1);
  EXPECT_EQ(Ranges(fabric.Members(0)[1]), "1,5,9,13");
}

TEST(OtherJobs, SlowOnlyPairsThatCrossAndHideBusyNodes) {
  Simulator cluster = Quiet({8, 4, 4, 4, 0, 0, Routing::kHashPerTest});
  cluster.fabric.other_traffic = {0.3, 0.1};
  cluster.nodes[7].busy = true;
  double sum = 0;
  for (int i = 0; i < 100; i++) {
    ASSERT_EQ(Share(Measure(cluster, 0, 1)), 1);
    sum += Share(Measure(cluster, 0, 4));
  }
  EXPECT_NEAR(sum / 100, 0.68, 0.06);
  EXPECT_EQ(Measure(cluster, 6, 7).outcome, SHK_READING_MISSED);
}

TEST(Duty, HoldsForItsShareOfTheTime) {
  EXPECT_NEAR((Duty{0.7, 0.25, 0.3, 5}.ShareOf({0, 700})), 0.25, 0.001);
  Simulator cluster = Quiet({2, 2});
  cluster.nodes[0] = {.tx = 0.5, .duty = {2, 0.25}};
  for (int i = 0; i < 40; i++) {
    EXPECT_EQ(Share(Measure(cluster, 0, 1)), i % 20 < 5 ? 0.5 : 1) << i;
  }
}

TEST(Duty, ALinkThatFlapsFailsThenStallsAndIsCounted) {
  Simulator cluster = Quiet({.nodes = 2, .ports_per_leaf = 2, .routing = Routing::kHashPerPair});
  cluster.has_port_counters = true;
  cluster.nodes[1] = {.tx = 0, .rx = 0, .duty = {4, 0.5}};
  const shk_reading_t down = Measure(cluster, 0, 1);
  EXPECT_EQ(down.outcome, SHK_READING_FAILED);
  EXPECT_EQ(down.port_events[0], 0);
  EXPECT_EQ(down.port_events[1], SHK_PORT_WENT_DOWN);
  EXPECT_EQ(Measure(cluster, 0, 1).stalls, 1);
  const shk_reading_t up = Measure(cluster, 0, 1);
  EXPECT_EQ(Share(up), 1);
  EXPECT_EQ(up.port_events[1], 0);
}

TEST(Saved, ReadingsShowAPlainFault) {
  Simulator cluster = Quiet({16, 16});
  cluster.nodes[3].tx = 0.5;
  EXPECT_EQ(cluster.DiagnoseSaved(), std::set<std::string>{"node 3 bandwidth tx"});
  EXPECT_EQ(cluster.follow_up_seconds, 0);
}

}  // namespace
