#include "core/analysis/locate/saved.h"

#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "core/base/random.h"

namespace {

enum Pairs { kHalf, kBothWays, kRing, kSampled };

// The share of a healthy pair's score that a transfer gets.
using Fault = double (*)(uint32_t from, uint32_t to);

double Healthy(uint32_t, uint32_t) {
  return 1;
}

struct Cluster {
  shk_symptom_t symptom;
  uint32_t nodes;
  Pairs pairs;
  Fault fault = Healthy;
  uint32_t leaf_size = 0;  // 0: one switch
  double step = 1;         // the share that a pair gets across leaves
  bool topology = false;
  double noise = 0.02;
  double dips = 0;  // the chance of a lone one
};

constexpr shk_symptom_t kRate = SHK_SYMPTOM_BANDWIDTH;
constexpr shk_symptom_t kDelay = SHK_SYMPTOM_LATENCY;

double Uniform(uint64_t *seed) {
  return ((shk_random_next(seed) >> 11) + 0.5) / (1ULL << 53);
}

std::vector<shk_sample_t> Measure(const Cluster &cluster, uint64_t seed) {
  std::vector<shk_sample_t> samples;
  const auto add = [&](uint32_t from, uint32_t to) {
    const double normal = sqrt(-2 * log(Uniform(&seed))) * cos(2 * M_PI * Uniform(&seed));
    const bool far = cluster.leaf_size > 0 && from / cluster.leaf_size != to / cluster.leaf_size;
    const double dip = Uniform(&seed) < cluster.dips ? 0.2 + 0.6 * Uniform(&seed) : 1;
    const double score = (cluster.symptom == kRate ? 48e9 : 1e9 / 1800) * cluster.fault(from, to) *
                         (far ? cluster.step : 1) * exp(cluster.noise * normal) * dip;
    samples.push_back({uint16_t(from), uint16_t(to), float(score)});
  };
  for (uint32_t a = 0; a < cluster.nodes; a++) {
    for (uint32_t b = 0; b < cluster.nodes && cluster.pairs <= kBothWays; b++) {
      if (a < b || (a > b && cluster.pairs == kBothWays)) {
        add(a, b);
      }
    }
    if (cluster.pairs == kRing) {
      add(a, (a + 1) % cluster.nodes);
    }
    for (int round = 0; round < 6 && cluster.pairs == kSampled; round++) {
      const uint32_t b = (a + 1 + shk_random_next(&seed) % (cluster.nodes - 1)) % cluster.nodes;
      add(a, b);
      add(b, a);
    }
  }
  return samples;
}

// The findings, as in "node 3 tx; link 1-2 dead; ".
std::string Diagnose(const Cluster &cluster, uint64_t seed) {
  std::vector<shk_sample_t> samples = Measure(cluster, seed);
  std::vector<uint32_t> hosts(cluster.nodes);
  std::vector<shk_switch_t> items;
  for (uint32_t node = 0; node < cluster.nodes; node++) {
    hosts[node] = node;
    if (cluster.topology && node % cluster.leaf_size == 0) {
      items.push_back({"leaf", 0, &hosts[node], SHK_MIN(cluster.leaf_size, cluster.nodes - node)});
    }
  }
  items.push_back({"spine", 1, hosts.data(), cluster.nodes});
  const shk_switches_t switches = {items.data(), uint32_t(items.size())};
  shk_criteria_t criteria = {0.9, 2000, 0, 0, 1};
  criteria.switches = cluster.topology ? &switches : nullptr;
  const shk_sample_series_t series = {cluster.symptom, true, samples.data(), samples.size()};
  const shk_saved_rail_t rail = {cluster.nodes, &series, 1};
  shk_diagnosis_t diagnosis;
  EXPECT_EQ(shk_diagnose_saved(&rail, &criteria, &diagnosis), SHK_OK);
  std::multiset<std::string> findings;
  for (size_t i = 0; i < diagnosis.count; i++) {
    static const char *const kinds[] = {"node ", "link ", "switch ", "all "};
    const shk_conclusion_t &found = diagnosis.conclusions[i];
    std::string text = kinds[found.scope] + std::to_string(found.nodes[0]);
    text += found.node_count > 1 ? "-" + std::to_string(found.nodes[found.node_count - 1]) : "";
    text += found.sending == found.receiving ? "" : found.sending ? " tx" : " rx";
    text += found.symptom == SHK_SYMPTOM_UNREACHABLE ? " dead; " : "; ";
    findings.insert(found.proof == SHK_PROOF_NONE ? "" : text);
  }
  shk_diagnosis_free(&diagnosis);
  std::string all;
  for (const std::string &text : findings) {
    all += text;
  }
  return all;
}

template <int kPercent>
double Node3(uint32_t from, uint32_t to) {
  return from == 3 || to == 3 ? kPercent / 100.0 : 1;
}

template <int kPercent>
double Link2To5(uint32_t from, uint32_t to) {
  return from * to == 10 && from + to == 7 ? kPercent / 100.0 : 1;
}

template <int kPercent>
double Uplink8To15(uint32_t from, uint32_t to) {
  return (from / 8 == 1) != (to / 8 == 1) ? kPercent / 100.0 : 1;
}

double Sender3(uint32_t from, uint32_t) {
  return from == 3 ? 0.7 : 1;
}
double Receiver3(uint32_t, uint32_t to) {
  return to == 3 ? 0.7 : 1;
}
double OneReading(uint32_t from, uint32_t to) {
  return from == 2 && to == 3 ? 0.1 : 1;
}
double AFifth(uint32_t from, uint32_t to) {
  return from % 5 == 0 || to % 5 == 0 ? 0.6 : 1;
}
double Nothing(uint32_t, uint32_t) {
  return 0;
}
double HalfOf3(uint32_t from, uint32_t to) {
  return from + to > 11 ? Node3<0>(from, to) : 1;
}
double Node9UnderUplink(uint32_t from, uint32_t to) {
  return fmin(Uplink8To15<25>(from, to), from == 9 || to == 9 ? 0.5 : 1);
}
double Node3UnderLoad(uint32_t from, uint32_t to) {
  return from / 8 == to / 8 ? Node3<60>(from, to) : 1;
}

// Microseconds, as four healthy nodes gave them on a busy machine.
double OneLuckyPair(uint32_t from, uint32_t to) {
  static const double latencies[4][4] = {{0, 83, 79, 25}, {0, 0, 44, 67}, {0, 0, 0, 102}};
  return 1.8 / latencies[from][to];
}

TEST(Saved, OneLuckyPairBlamesNobody) {
  EXPECT_EQ(
      Diagnose({.symptom = kDelay, .nodes = 4, .pairs = kHalf, .fault = OneLuckyPair, .noise = 0},
               1),
      "");
}

TEST(Saved, NamesExactlyWhatWasPlanted) {
  const struct {
    Cluster cluster;
    const char *findings;
  } rows[] = {
      {{kRate, 16, kBothWays, Node3<85>}, "node 3; "},
      {{kRate, 8, kBothWays, Node3<80>}, "node 3; "},
      {{kRate, 4, kBothWays, Node3<50>}, "node 3; "},
      {{kRate, 8, kHalf, Node3<50>}, "node 3; "},
      {{kRate, 8, kRing, Node3<50>}, "node 3; "},
      {{kRate, 8, kBothWays, Sender3}, "node 3 tx; "},
      {{kRate, 8, kHalf, Receiver3}, "node 3 rx; "},
      {{kRate, 200, kSampled, Node3<80>, 0, 1, false, 0.02, 0.01}, "node 3; "},
      {{kRate, 15, kBothWays, AFifth}, "node 0; node 10; node 5; "},
      {{kRate, 8, kBothWays, Link2To5<50>}, "link 2-5; "},
      {{kRate, 8, kHalf, Link2To5<50>}, ""},
      {{kRate, 8, kBothWays, OneReading}, ""},
      {{kRate, 16, kBothWays, Uplink8To15<25>}, "switch 8-15; "},
      {{kRate, 16, kBothWays, Uplink8To15<25>, 8, 1, true}, "switch 8-15; "},
      {{kRate, 24, kBothWays, Uplink8To15<50>}, "switch 8-15; "},
      {{kRate, 24, kBothWays, Uplink8To15<50>, 8, 1, true}, "switch 8-15; "},
      {{kRate, 200, kSampled, Uplink8To15<50>, 8, 1, true}, "switch 8-15; "},
      {{kRate, 32, kBothWays, Node9UnderUplink}, "node 9; switch 8-15; "},
      {{kRate, 32, kBothWays, Node9UnderUplink, 8, 1, true}, "node 9; switch 8-15; "},
      {{kRate, 32, kBothWays, Node3UnderLoad, 8, 0.5, true}, "node 3; "},
      {{kRate, 8, kBothWays, Node3<0>}, "node 3 dead; "},
      {{kRate, 16, kBothWays, HalfOf3}, "node 3 dead; "},
      {{kRate, 8, kBothWays, Link2To5<0>}, "link 2-5 dead; "},
      {{kRate, 16, kBothWays, Uplink8To15<0>}, "switch 8-15 dead; "},
      {{kRate, 4, kBothWays, Nothing}, "all 0-3 dead; "},
      {{kDelay, 8, kHalf, Node3<50>}, "node 3; "},
      {{kDelay, 4, kHalf, Node3<33>}, "node 3; "},
      {{kDelay, 8, kRing, Node3<50>}, "node 3; "},
      {{kDelay, 8, kRing, OneReading}, ""},
      {{kDelay, 32, kRing, Node3<50>, 8, 0.7}, "node 3; "},
      {{kDelay, 16, kHalf, Node3<50>, 8, 0.6}, "node 3; "},
      {{kDelay, 32, kHalf, Node3<50>, 8, 0.5}, "node 3; "},
      {{kDelay, 32, kHalf, Node3<50>, 8, 0.5, true}, "node 3; "},
      {{kDelay, 8, kBothWays, Link2To5<45>}, "link 2-5; "},
      {{kDelay, 32, kHalf, Uplink8To15<20>, 8, 0.7}, "switch 8-15; "},
      {{kDelay, 32, kRing, Uplink8To15<40>, 8, 0.7, true}, "switch 8-15; "},
      {{kDelay, 17, kHalf, Healthy, 16, 0.45, true}, ""},  // alone on a far switch
      {{kDelay, 17, kHalf, Healthy, 16, 0.1, true}, "node 16; "},
  };
  for (const auto &row : rows) {
    for (uint64_t seed = 0; seed < 10; seed++) {
      const std::string findings = Diagnose(row.cluster, seed);
      EXPECT_EQ(findings, row.findings) << "row " << &row - rows << ", seed " << seed;
      if (findings != row.findings) {
        break;
      }
    }
  }
}

TEST(Saved, BlamesNoHealthyCluster) {
  for (uint64_t trial = 0; trial < 1500; trial++) {
    uint64_t seed = trial;
    const auto pick = [&](uint32_t count) { return uint32_t(shk_random_next(&seed) % count); };
    Cluster cluster = {pick(2) == 0 ? kRate : kDelay, 3 + pick(40), Pairs(pick(4))};
    cluster.leaf_size = 2 + pick(15);
    cluster.topology = pick(2) == 0;
    cluster.noise = 0.01 * (1 + pick(cluster.symptom == kRate ? 5 : 10));
    // A node alone on its switch can be told from a slow one only by the topology.
    const bool has_loner = cluster.nodes % cluster.leaf_size == 1 && !cluster.topology;
    cluster.step = cluster.symptom == kRate ? 1 : 1 / (1 + 0.1 * pick(has_loner ? 5 : 13));
    EXPECT_EQ(Diagnose(cluster, seed), "")
        << "trial " << trial << ": symptom " << cluster.symptom << ", " << cluster.nodes
        << " nodes, pairs " << cluster.pairs << ", leaves of " << cluster.leaf_size << ", step "
        << cluster.step << ", topology " << cluster.topology << ", noise " << cluster.noise;
  }
}

TEST(Saved, TakesNoLoneDipsForARepeat) {
  for (uint64_t seed = 0; seed < 40; seed++) {
    for (const Cluster &cluster :
         {Cluster{kDelay, 2000, kRing, Healthy, 0, 1, false, 0.02, 0.03},
          Cluster{kRate, 48, kBothWays, Healthy, 0, 1, false, 0.02, 0.03}}) {
      EXPECT_EQ(Diagnose(cluster, seed), "") << cluster.nodes << " nodes, seed " << seed;
    }
  }
}

}  // namespace
