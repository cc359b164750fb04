#include "core/analysis/locate/simulator/clusters.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace {

enum Key : uint64_t { kSize = 100, kDesign };

Shape RandomShape(Dice &dice, uint32_t nodes, Design design) {
  const bool may_be_one_leaf = design == Design::kAny || design == Design::kFullBisection;
  uint32_t ports = 0;
  do {
    ports = dice.Pick({4, 8, 12, 16, 20, 24, 32});
  } while (nodes > 4 * ports * ports || (nodes < 2 * ports && !may_be_one_leaf));
  const uint32_t ratio = design == Design::kFullBisection    ? 1
                         : design == Design::kOversubscribed ? dice.Pick({2, 2, 3, 4})
                                                             : dice.Pick({1, 1, 1, 2, 2, 4});
  Shape shape = {nodes, ports, std::max(2U, ports / ratio)};
  const uint32_t parallel = dice.Pick({1, 2, 4});
  shape.spines /= shape.spines % parallel == 0 ? parallel : 1;
  const uint32_t leaves = nodes / ports;
  if (leaves > 2 * ports || (leaves >= 4 && dice.Below(3) == 0)) {
    shape.leaves_per_pod = 2 * (1 + dice.Below(std::min(leaves, 2 * ports) / 4));
    shape.uplinks_per_pod = shape.leaves_per_pod * shape.uplinks_per_leaf /
                            (design == Design::kFullBisection ? 1 : dice.Pick({1, 2}));
  }
  shape.routing = static_cast<Routing>(dice.Below(4));
  shape.placement = static_cast<Placement>(dice.Below(4));
  return shape;
}

// Half are as quiet as recorded InfiniBand, RoCE and NCCL runs. There, nodes differ by up to 1%,
// the median rate is within 0.1% of the best, one in a hundred is up to 0.8% short and one in 3,000
// several percent, NCCL loses 4.5% between leaves, and a latency or a node's is up to 12% longer.
// The rest are noisier than any of those, as hosts are that run other work.
void AddNoise(Dice &dice, Simulator &cluster) {
  const bool quiet = dice.Chance(0.5);
  cluster.noise = quiet ? dice.LogBetween(0.0002, 0.002) : dice.Between(0.005, 0.02);
  cluster.tail = quiet ? dice.Between(0.0005, 0.003) : dice.Between(0.003, 0.02);
  cluster.dips = quiet ? 0.0003 : dice.Between(0.001, 0.01);
  cluster.offsets = {.node = dice.Between(0, quiet ? 0.01 : 0.03),
                     .pair = dice.Between(0, quiet ? 0.002 : 0.01),
                     .between_leaves = dice.Below(4) == 0 ? dice.Between(0, 0.05) : 0,
                     .node_latency = dice.Between(0.03, 0.1)};
  cluster.latency_jitter = dice.Between(0.05, quiet ? 0.12 : 0.4);
  const Routing routing = cluster.fabric.shape().routing;
  const bool is_ethernet = routing == Routing::kHashPerPair || routing == Routing::kHashPerTest;
  cluster.leaf_latency_ns =
      routing == Routing::kHashPerPair ? dice.Between(8e3, 25e3) : dice.Between(950, 2500);
  cluster.level_latency_ns = is_ethernet ? dice.Between(800, 2000) : dice.Between(250, 700);
}

}  // namespace

uint32_t NodeCountOf(uint64_t seed) {
  return static_cast<uint32_t>(std::lround(Dice(seed, kSize, 0).LogBetween(8, 2048)));
}

Simulator RandomCluster(uint64_t seed, Design design) {
  Dice dice(seed, kDesign, 0);
  Simulator cluster(RandomShape(dice, NodeCountOf(seed), design), seed);
  AddNoise(dice, cluster);
  cluster.knows_topology = dice.Chance(0.5);
  cluster.has_port_counters = dice.Chance(0.5);
  if (dice.Chance(0.1) && cluster.nodes.size() <= 512) {
    cluster.schedule.kind = SHK_SCHEDULE_ALL;
  }
  return cluster;
}

const char *NameOf(Routing routing) {
  static const char *const kNames[] = {"adaptive", "d-mod-k", "ECMP kept", "ECMP anew"};
  return kNames[static_cast<int>(routing)];
}

std::string Describe(const Simulator &cluster) {
  static const char *const kPlacements[] = {"in order", "interleaved", "shuffled", "scattered"};
  const Shape &shape = cluster.fabric.shape();
  const std::string pods = shape.leaves_per_pod == 0
                               ? ""
                               : ", pods of " + std::to_string(shape.leaves_per_pod) + " with " +
                                     std::to_string(shape.uplinks_per_pod) + " up";
  char text[256];
  std::snprintf(text, sizeof text,
                "%u nodes %s, %u leaves of %u with %u up%s, %s, %s topology, %s, noise %.2f%%",
                shape.nodes, kPlacements[static_cast<int>(shape.placement)],
                cluster.fabric.LeafCount(), shape.ports_per_leaf, shape.uplinks_per_leaf,
                pods.c_str(), NameOf(shape.routing), cluster.knows_topology ? "with" : "no",
                cluster.schedule.kind == SHK_SCHEDULE_ALL ? "all pairs" : "sampled",
                100 * cluster.noise);
  return text;
}
