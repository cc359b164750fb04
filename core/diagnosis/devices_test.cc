// The judging of devices and of the links between them, on made-up readings with seeded noise.
#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "core/analysis/peers.h"
#include "core/diagnosis/matrix.h"

namespace {

struct Device {
  double speed = 100;
  double first_share = 1;  // of its speed, in the first reading only
  double late_share = 1;
  bool contended = false;
  uint64_t model = 0;
};

struct Fleet {
  std::vector<Device> devices;
  double noise = 0;
  std::mt19937 random{1};
  int reruns = 0;

  shk_speed_reading_t Read(const Device &device, double share) {
    const auto value = static_cast<float>(device.speed * share *
                                          std::exp(noise * std::normal_distribution<>()(random)));
    return {value, value, static_cast<float>(value * device.late_share), device.contended};
  }

  static bool Rerun(void *context, shk_speed_t *speeds, size_t count) {
    auto *fleet = static_cast<Fleet *>(context);
    fleet->reruns++;
    for (size_t i = 0; i < count; i++) {
      if (speeds[i].wanted) {
        speeds[i].again = fleet->Read(fleet->devices[i], 1);
      }
    }
    return true;
  }

  // A letter for each device: fine, unsure, slow or sagging.
  std::string Judge() {
    std::vector<shk_speed_t> speeds;
    for (const Device &device : devices) {
      speeds.push_back(
          {device.model, speeds.size(), 0.85F, 0.8F, Read(device, device.first_share)});
    }
    EXPECT_EQ(shk_peers_judge(speeds.data(), speeds.size(), Rerun, this), SHK_OK);
    std::string verdicts;
    for (const shk_speed_t &speed : speeds) {
      verdicts += ".?SG"[speed.verdict];
    }
    return verdicts;
  }
};

TEST(Peers, Verdicts) {
  const struct {
    const char *what;
    std::vector<Device> devices;
    const char *verdicts;
  } rows[] = {
      {"alone", {{50}}, "."},
      {"one of two", {{}, {50}}, ".S"},
      {"one of six", {{}, {}, {80}, {}, {}, {}}, "..S..."},
      {"too little to matter", {{}, {}, {90}, {}, {}, {}}, "......"},
      {"a dip that does not repeat", {{}, {.first_share = 0.3}, {}}, "..."},
      {"contended", {{}, {.speed = 30, .contended = true}, {}}, ".?."},
      {"another model", {{}, {}, {.speed = 30, .model = 1}}, "..."},
      {"peers that differ widely", {{60}, {75}, {100}, {130}, {170}}, "....."},
      {"a sag", {{}, {.speed = 70, .late_share = 0.6}, {}}, ".G."},
      {"warming up", {{.late_share = 0.9}}, "."},
      {"a contended sag", {{.late_share = 0.5, .contended = true}}, "."},
  };
  for (const auto &row : rows) {
    EXPECT_EQ((Fleet{row.devices, 0.005}.Judge()), row.verdicts) << row.what;
  }
}

TEST(Peers, HealthyDevicesCostNoRerun) {
  Fleet fleet = {std::vector<Device>(512), 0.02};
  EXPECT_EQ(fleet.Judge(), std::string(512, '.'));
  EXPECT_EQ(fleet.reruns, 0);
}

TEST(Peers, NoiseBlamesNobodyAndHidesNoHalvedSpeed) {
  for (const double noise : {0.01, 0.05, 0.1, 0.25}) {
    for (const size_t size : {2, 4, 8, 64}) {
      Fleet fleet = {std::vector<Device>(size), noise};
      for (int run = 0; run < 200; run++) {
        fleet.devices[1].speed = 100;
        ASSERT_EQ(fleet.Judge().find_first_of("SG"), std::string::npos) << noise << " " << size;
        fleet.devices[1].speed = 50;
        ASSERT_TRUE(noise > 0.05 || fleet.Judge()[1] == 'S') << noise << " " << size;
      }
    }
  }
}

using Rates = std::function<float(uint32_t from, uint32_t to)>;  // negative for wrong data

float Switched(uint32_t, uint32_t) {
  return 300;
}
float Bridged(uint32_t from, uint32_t to) {
  return from / 2 == to / 2 ? 200 : 20;
}
float TwoSockets(uint32_t from, uint32_t to) {
  return from / 4 == to / 4 ? 20 : 0;
}
float Ring(uint32_t from, uint32_t to) {
  return (from + to) % 2 == 1 ? 50 : 25;
}

Rates With(const Rates &design, int sender, int receiver, float rate, bool both_ways = false) {
  return [=](uint32_t from, uint32_t to) {
    const auto is = [=](int a, int b) {
      return (sender < 0 || a == sender) && (receiver < 0 || b == receiver);
    };
    return is(from, to) || (both_ways && is(to, from)) ? rate : design(from, to);
  };
}

// Of the first node, such as "link slow 0>3".
std::string Diagnose(uint32_t size, const std::vector<Rates> &nodes) {
  std::mt19937 random(size);
  std::vector<std::vector<shk_matrix_hop_t>> hops(nodes.size());
  std::vector<shk_matrix_t> matrices;
  for (size_t node = 0; node < nodes.size(); node++) {
    for (uint32_t i = 0; i < size * size; i++) {
      const bool tested = i / size != i % size;
      const float rate = tested ? nodes[node](i / size, i % size) : 0;
      const float noise = std::uniform_real_distribution<float>(0.95F, 1)(random);
      hops[node].push_back({tested, rate < 0, std::abs(rate) * noise});
    }
    matrices.push_back({size, (1U << size) - 1, false, hops[node].data()});
  }
  shk_diagnosis_t diagnosis;
  EXPECT_EQ(shk_matrix_expect(matrices.data(), matrices.size()), SHK_OK);
  EXPECT_EQ(shk_matrix_diagnose(matrices.data(), &diagnosis), SHK_OK);
  std::string text;
  for (size_t i = 0; i < diagnosis.count; i++) {
    const shk_conclusion_t &found = diagnosis.conclusions[i];
    const shk_pair_t hop = shk_matrix_worst_hop(matrices.data(), &found);
    text += std::vector{"gpu", "link", "group", "all"}[found.scope];
    text += std::vector{" slow", " late", " missing", " wrong"}[found.symptom];
    if (found.scope == SHK_BLAME_LINK) {
      text += " " + std::to_string(hop.node[0]) + ">" + std::to_string(hop.node[1]);
    } else if (found.scope == SHK_BLAME_NODE) {
      text += " " + std::to_string(found.nodes[0]);
    }
  }
  shk_diagnosis_free(&diagnosis);
  return text;
}

TEST(Matrix, TellsGpusFromLinksAndFaultsFromDesigns) {
  const struct {
    uint32_t size;
    std::vector<Rates> nodes;
    const char *found;
  } rows[] = {
      {8, {Switched}, ""},
      {8, {Bridged}, ""},
      {8, {TwoSockets}, ""},
      {4, {Ring}, ""},
      {3, {Bridged}, ""},
      {2, {With(Switched, -1, -1, 0)}, ""},
      {8, {Bridged, Bridged, Bridged}, ""},
      {2, {With(Switched, 1, 0, 75)}, "link slow 1>0"},
      {8, {With(Switched, 5, 3, 75)}, "link slow 5>3"},
      {8, {With(Switched, 5, -1, 75)}, "gpu slow 5"},
      {4, {With(Switched, 2, -1, 75, true)}, "gpu slow 2"},
      {8, {With(Switched, 4, 1, -300)}, "link wrong 4>1"},
      {8, {With(Switched, -1, 6, -300)}, "gpu wrong 6"},
      {8, {With(Switched, 2, 7, 0, true)}, "link missing 2>7"},
      {8, {With(Switched, 2, -1, 0, true)}, "gpu missing 2"},
      {8, {With(Bridged, 2, 3, 20), Bridged, Bridged}, "link slow 2>3"},
      {8, {With(Switched, -1, -1, 20), Switched, Switched}, "all slow"},
      {8, {With(Switched, -1, -1, 0), Switched, Switched}, "all missing"},
  };
  for (const auto &row : rows) {
    EXPECT_EQ(Diagnose(row.size, row.nodes), row.found) << "row " << &row - rows;
  }
}

}  // namespace
