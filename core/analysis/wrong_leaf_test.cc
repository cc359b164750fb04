#include "core/analysis/wrong_leaf.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <vector>

namespace {

using Moves = std::map<uint32_t, uint32_t>;  // from a node to the leaf that it is really on

struct Cluster {
  uint32_t leaves = 4;
  uint32_t per_leaf = 8;
  double hop_ns = 300;  // added between leaves, and again between pods of two leaves
  double noise = 0.01;
  double offsets_ns = 0;  // each node adds up to this much of its own
  double outliers = 0;    // the share of readings that are three times as long
  Moves moves;
};

Moves Find(const Cluster &cluster, uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<> normal;
  std::uniform_real_distribution<> uniform;
  const uint32_t count = cluster.leaves * cluster.per_leaf;
  std::vector<uint32_t> hosts(count);
  std::iota(hosts.begin(), hosts.end(), 0);
  std::vector<shk_switch_t> leaves;
  for (uint32_t first = 0; first < count; first += cluster.per_leaf) {
    leaves.push_back({"leaf", 0, &hosts[first], cluster.per_leaf});
  }
  std::vector<uint32_t> leaf_of;
  std::vector<double> offsets;
  for (uint32_t node : hosts) {
    leaf_of.push_back(cluster.moves.count(node) ? cluster.moves.at(node) : node / cluster.per_leaf);
    offsets.push_back(cluster.offsets_ns * std::pow(uniform(random), 4));
  }
  std::vector<shk_sample_t> samples;
  for (uint16_t a = 0; a < count; a++) {
    for (uint16_t b = 0; b < a; b++) {
      const int hops = (leaf_of[a] != leaf_of[b]) + (leaf_of[a] / 2 != leaf_of[b] / 2);
      const double ns = (1000 + offsets[a] + offsets[b] + hops * cluster.hop_ns) *
                        std::exp(cluster.noise * normal(random)) *
                        (uniform(random) < cluster.outliers ? 3 : 1);
      samples.push_back({a, b, static_cast<float>(1e9 / ns)});
    }
  }
  const shk_switches_t switches = {leaves.data(), cluster.leaves};
  shk_wrong_leaves_t found;
  EXPECT_TRUE(shk_find_wrong_leaves(samples.data(), samples.size(), count, &switches, &found));
  Moves moves;
  for (size_t i = 0; i < found.count; i++) {
    EXPECT_EQ(found.items[i].listed_leaf, found.items[i].node / cluster.per_leaf);
    moves[found.items[i].node] = found.items[i].actual_leaf;
  }
  return moves;
}

TEST(WrongLeaf, NamesNodesThatWereMovedOrSwapped) {
  for (const Moves &moves : {Moves{{3, 1}}, Moves{{3, 3}}, Moves{{3, 1}, {12, 0}},
                             Moves{{3, 1}, {4, 1}}, Moves{{0, 2}, {31, 0}}}) {
    for (uint32_t seed = 0; seed < 20; seed++) {
      EXPECT_EQ(Find({.offsets_ns = 20, .moves = moves}, seed), moves) << seed;
    }
  }
}

TEST(WrongLeaf, NeedsOnlyTwoLeavesOfFour) {
  for (uint32_t seed = 0; seed < 20; seed++) {
    EXPECT_EQ(Find({.leaves = 2, .per_leaf = 4, .moves = {{3, 1}}}, seed), (Moves{{3, 1}})) << seed;
  }
}

TEST(WrongLeaf, SaysNothingWhereHopsAreLostInTheNoise) {
  for (uint32_t seed = 0; seed < 20; seed++) {
    EXPECT_EQ(Find({.noise = 0.2, .moves = {{3, 1}}}, seed), Moves{}) << seed;
  }
}

TEST(WrongLeaf, NamesNoNodeOfAHealthyCluster) {
  uint32_t seed = 0;
  for (uint32_t per_leaf : {3, 4, 5, 8}) {
    for (double hop_ns : {0, 60, 300}) {
      for (double noise : {0.003, 0.03, 0.3}) {
        for (int trial = 0; trial < 100; trial++, seed++) {
          const Cluster cluster = {.leaves = 2 + seed % 2,
                                   .per_leaf = per_leaf,
                                   .hop_ns = hop_ns,
                                   .noise = noise,
                                   .offsets_ns = trial % 4 < 2 ? 0.0 : 1000.0,
                                   .outliers = trial < 50 ? 0 : 0.1};
          EXPECT_EQ(Find(cluster, seed), Moves{}) << seed;
        }
      }
    }
  }
}

}  // namespace
