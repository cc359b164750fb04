// How often the diagnosis is right, over random clusters. SHK_CLUSTERS=1000 gives the figures in
// docs/diagnosis.md, for up to 2,048 nodes; without it, a few small clusters are tried.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "core/analysis/locate/simulator.h"
#include "core/base/random.h"

namespace {

const char *const kWanted = std::getenv("SHK_CLUSTERS");
const uint64_t kClusters = kWanted == nullptr ? 40 : std::strtoull(kWanted, nullptr, 10);
const double kDoublings = kWanted == nullptr ? 5 : 8;

struct Shape {
  uint32_t nodes;
  uint32_t per_leaf;
};

// From 8 nodes up, with at least three leaves.
Shape RandomShape(uint64_t seed) {
  const double doublings = kDoublings * static_cast<double>(shk_mix(seed) % 1001) / 1000;
  const auto nodes = static_cast<uint32_t>(std::lround(8 * std::exp2(doublings)));
  return {nodes, nodes < 12 ? 3U : nodes < 48 ? 4U : nodes < 256 ? 16U : 32U};
}

// Half know their topology. One in ten tries every pair.
Simulator RandomCluster(uint64_t seed) {
  const Shape shape = RandomShape(seed);
  Simulator cluster(shape.nodes, shape.per_leaf, seed);
  cluster.knows_topology = seed % 2 == 0;
  if (seed % 10 == 1) {
    cluster.schedule.kind = SHK_SCHEDULE_ALL;
  }
  return cluster;
}

struct Tally {
  uint64_t planted = 0;
  uint64_t found = 0;
  uint64_t wrong = 0;

  // A finding is right if it starts as a planted fault does.
  void Add(uint64_t seed, const std::set<std::string> &faults, std::set<std::string> findings) {
    for (const std::string &fault : faults) {
      const auto match = findings.lower_bound(fault);
      planted++;
      if (match != findings.end() && match->starts_with(fault)) {
        found++;
        findings.erase(match);
      }
    }
    wrong += findings.size();
    for (const std::string &finding : findings) {
      std::printf("seed %lu: wrongly %s\n", seed, finding.c_str());
    }
  }

  void Check() const {
    std::printf("%lu clusters: %lu of %lu faults found, %lu false findings\n", kClusters, found,
                planted, wrong);
    EXPECT_EQ(wrong, 0U);
    EXPECT_GE(100 * found, 99 * planted);
  }
};

std::string Slow(Simulator &cluster, uint32_t node, double share) {
  const uint32_t way = cluster.Below(3);
  cluster.nodes[node] = {way == 1 ? 1 : share, way == 0 ? 1 : share};
  return "node " + std::to_string(node) + " bandwidth";
}

TEST(Rates, HealthyClusters) {
  Tally tally;
  for (uint64_t seed = 0; seed < kClusters; seed++) {
    Simulator cluster = RandomCluster(seed);
    for (auto &leaf : cluster.leaves) {
      leaf.uplinks = seed % 4 == 0 ? RandomShape(seed).per_leaf / 2.0 : leaf.uplinks;
    }
    tally.Add(seed, {}, cluster.Diagnose());
  }
  tally.Check();
}

TEST(Rates, OneNodeFifteenPercentSlow) {
  Tally tally;
  for (uint64_t seed = 0; seed < kClusters; seed++) {
    Simulator cluster = RandomCluster(seed);
    const std::string fault = Slow(cluster, cluster.Below(cluster.nodes.size()), 0.85);
    tally.Add(seed, {fault}, cluster.Diagnose());
  }
  tally.Check();
}

TEST(Rates, AFifthOfTheNodesSlow) {
  Tally tally;
  for (uint64_t seed = 0; seed < kClusters; seed++) {
    Simulator cluster = RandomCluster(seed);
    std::set<std::string> faults;
    while (faults.size() < cluster.nodes.size() / 5) {
      const uint32_t node = cluster.Below(cluster.nodes.size());
      faults.insert(Slow(cluster, node, 0.2 + 0.01 * cluster.Below(66)));
    }
    tally.Add(seed, faults, cluster.Diagnose());
  }
  tally.Check();
}

TEST(Rates, ABadNodeUnderABadSwitch) {
  Tally tally;
  for (uint64_t seed = 0; seed < kClusters; seed++) {
    Simulator cluster = RandomCluster(seed);
    const Shape shape = RandomShape(seed);
    const uint32_t leaf = cluster.Below(shape.nodes / shape.per_leaf);
    const uint32_t first = leaf * shape.per_leaf;
    const uint32_t node = first + 1 + cluster.Below(shape.per_leaf - 1);
    cluster.leaves[leaf].each_pair = 0.5;
    cluster.nodes[node].tx = cluster.nodes[node].rx = cluster.Below(2) == 0 ? 0.25 : 0.75;
    std::vector<uint32_t> others(shape.per_leaf);
    std::iota(others.begin(), others.end(), first);
    std::erase(others, node);
    const std::set<std::string> faults = {"group " + Ranges(others) + " bandwidth",
                                          "node " + std::to_string(node) + " bandwidth"};
    tally.Add(seed, faults, cluster.Diagnose());
  }
  tally.Check();
}

}  // namespace
