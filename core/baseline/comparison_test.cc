#include "core/baseline/comparison.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>

#include "core/base/random.h"
#include "core/baseline/node_figures.h"

namespace {

// The share of 50 GB/s that one host sends to another.
using Rates = std::function<double(uint32_t, uint32_t)>;

double Healthy(uint32_t, uint32_t) {
  return 1;
}

struct Fabric {
  Rates rates = Healthy;
  uint32_t hosts = 8;
  double noise = 0.02;
  double dips = 0.01;
  uint64_t random = 1;

  double Uniform() {
    random = shk_hash_add(random, 1);
    return (static_cast<double>(random >> 11U) + 0.5) / 0x1p53;
  }

  double Read(uint32_t from, uint32_t to) {
    const double normal = std::sqrt(-2 * std::log(Uniform())) * std::cos(2 * M_PI * Uniform());
    const double dip = Uniform() < dips ? 0.1 + (0.8 * Uniform()) : 1;
    return 50 * rates(from, to) * std::exp(noise * normal) * dip;
  }

  void Survey(shk_result_t *result) {
    shk_measurements_t measurements = {};
    shk_roll_t roll = {};
    for (uint32_t host = 0; host < hosts; host++) {
      const std::string name = "n" + std::to_string(host);
      shk_result_add_host(result, name.c_str(), name.c_str());
      result->hosts[host].measured = true;
    }
    for (uint32_t pair = 0; pair < hosts * hosts; pair++) {
      const shk_pair_row_t row = {.source = result->hosts[pair / hosts].label,
                                  .destination = result->hosts[pair % hosts].label,
                                  .rail = "ib0",
                                  .bytes_per_second = 1e9 * Read(pair / hosts, pair % hosts),
                                  .status = "ok"};
      EXPECT_EQ(shk_measurements_add(&measurements, &roll, &row, true, nullptr), SHK_OK);
    }
    shk_node_figures_add(result, &measurements, &roll);
    shk_measurements_free(&measurements);
    shk_roll_free(&roll);
  }
};

double MeasureAlone(void *context, const shk_track_t *track, const shk_figure_t *figure,
                    uint32_t partner) {
  auto *fabric = static_cast<Fabric *>(context);
  if (partner == SHK_NO_HOST) {
    return 0;
  }
  return track->direction == SHK_DIRECTION_TX ? fabric->Read(figure->host, partner)
                                              : fabric->Read(partner, figure->host);
}

json_t *Describe(void *, const shk_track_t *, const shk_figure_t *, shk_text_t *retest) {
  shk_text_add(retest, "again");
  return nullptr;
}

struct Trial {
  shk_comparison_t comparison = {.path = "old"};
  shk_result_t now = {};

  Trial(Fabric before, Fabric today) {
    before.Survey(&comparison.before);
    today.random = shk_hash_add(today.random, 7);
    today.Survey(&now);
  }
  ~Trial() {
    shk_comparison_free(&comparison);
    shk_result_free(&now);
  }

  // Such as "node 3 tx;" or "cluster both;". Live if there is a fabric to measure alone.
  std::string Findings(Fabric *alone = nullptr) {
    static const char *const kinds[] = {"node", "link", "switch", "device", "cluster"};
    static const char *const ways[] = {"", "tx", "rx", "both"};
    if (alone != nullptr) {
      const shk_examiner_t examiner = {MeasureAlone, Describe, alone};
      shk_comparison_judge(&comparison, &now, SHK_FAMILY_NETWORK, &examiner);
    }
    shk_comparison_finish(&comparison, &now);
    std::string text;
    for (size_t i = 0; i < now.finding_count; i++) {
      const shk_finding_t &finding = now.findings[i];
      text += kinds[finding.kind];
      text += finding.kind == SHK_KIND_CLUSTER ? "" : " " + std::to_string(finding.hosts[0]);
      text += std::string(" ") + ways[finding.direction] + ";";
    }
    return text;
  }

  size_t Rows(const char *list) const {
    return json_array_size(json_object_get(json_object_get(now.sections, "baseline"), list));
  }
};

Rates Sender(uint32_t host, double share) {
  return [=](uint32_t from, uint32_t) { return from == host ? share : 1; };
}

Rates All(double share) {
  return [=](uint32_t, uint32_t) { return share; };
}

void BlameSender(shk_result_t *result, uint32_t host) {
  const shk_finding_t finding = {.kind = SHK_KIND_NODE,
                                 .fault = SHK_FAULT_SLOW,
                                 .hosts = &host,
                                 .host_count = 1,
                                 .rail = "ib0",
                                 .direction = SHK_DIRECTION_TX,
                                 .unit = "GB/s",
                                 .measured = 25,
                                 .expected = 50};
  shk_result_add_finding(result, &finding);
}

TEST(Baseline, NamesWhatSlowedAndNothingElse) {
  const struct {
    const char *name;
    Fabric before;
    Fabric now;
    const char *findings;
  } cases[] = {
      {"healthy", {}, {}, ""},
      {"too little to matter", {}, {All(0.96)}, ""},
      {"faster", {}, {All(2)}, ""},
      {"evenly", {}, {All(0.8)}, "cluster both;"},
      {"evenly, with new nodes", {Healthy, 4}, {All(0.5), 16}, "cluster both;"},
      {"one sender", {}, {Sender(3, 0.7)}, "node 3 tx;"},
      {"a new node", {Healthy, 6}, {Sender(7, 0.7)}, "node 7 tx;"},
      {"healthy new nodes", {Healthy, 3}, {}, ""},
      {"always slower", {Sender(3, 0.5)}, {Sender(3, 0.5)}, ""},
      {"one link", {}, {[](uint32_t a, uint32_t b) { return a + b == 1 ? 0.3 : 1; }}, ""},
      {"three nodes",
       {},
       {[](uint32_t a, uint32_t b) { return a < 3 || b < 3 ? 0.5 : 1; }},
       "node 0 both;node 1 both;node 2 both;"},
  };
  for (auto row : cases) {
    SCOPED_TRACE(row.name);
    row.before.dips = row.now.dips = 0;
    EXPECT_EQ(Trial(row.before, row.now).Findings(), row.findings);
    EXPECT_EQ(Trial(row.before, row.now).Findings(&row.now), row.findings);
  }
}

TEST(Baseline, WhatIsFastAloneIsCleared) {
  for (const Rates &rates : {All(0.5), Sender(3, 0.5)}) {
    Fabric alone;
    Trial trial({}, {rates});
    EXPECT_EQ(trial.Findings(&alone), "");
    EXPECT_EQ(trial.Rows("changes"), 0U);
  }
}

TEST(Baseline, ASpellThatSlowsItsPeersTooAccusesNoNode) {
  Fabric alone = {All(0.5)};
  EXPECT_EQ(Trial({}, {Sender(3, 0.5)}).Findings(&alone), "");
}

TEST(Baseline, AKnownFaultIsNotFoundTwice) {
  Trial trial({}, {Sender(3, 0.5)});
  BlameSender(&trial.now, 3);
  EXPECT_EQ(trial.Findings(), "node 3 tx;");
  EXPECT_EQ(trial.Rows("changes"), 1U);
}

TEST(Baseline, AFaultyPastExcusesNothing) {
  const struct {
    Fabric now;
    bool drill;
    const char *findings;
    size_t repaired, persisting, not_retested;
  } cases[] = {
      {{Sender(3, 0.5)}, false, "node 3 tx;", 0, 1, 0},
      {{}, false, "", 1, 0, 0},
      {{Healthy, 3}, false, "", 0, 0, 1},
      {{}, true, "", 0, 0, 0},
  };
  for (const auto &row : cases) {
    Trial trial({Sender(3, 0.5)}, row.now);
    BlameSender(&trial.comparison.before, 3);
    trial.comparison.before.drill[0] = row.drill ? 'x' : '\0';
    EXPECT_EQ(trial.Findings(), row.findings);
    EXPECT_EQ(trial.Rows("repaired"), row.repaired);
    EXPECT_EQ(trial.Rows("persisting"), row.persisting);
    EXPECT_EQ(trial.Rows("not_retested"), row.not_retested);
  }
}

TEST(Baseline, UnlikeRunsAreIncomplete) {
  const char *const rows[][3] = {
      {"transport", R"({"backend": "mpi"})", R"({"backend": "fabric"})"},
      {"transport", R"({"provider": "tcp"})", R"({"provider": "verbs"})"},
      {"transport", R"({"memory": "host"})", R"({"memory": "device"})"},
      {"run", R"({"settings": {"serial": "1"}})", R"({"settings": {"serial": "false"}})"},
  };
  for (const auto &row : rows) {
    SCOPED_TRACE(row[1]);
    Trial trial({}, {All(0.5)});
    shk_result_set_section(&trial.comparison.before, row[0], json_loads(row[1], 0, nullptr));
    shk_result_set_section(&trial.now, row[0], json_loads(row[2], 0, nullptr));
    EXPECT_EQ(trial.Findings(), "");
    EXPECT_EQ(trial.now.checks[0].status, SHK_CHECK_INCOMPLETE);
    EXPECT_EQ(json_array_size(trial.now.notes), 1U);
  }
}

// Saved readings are judged at the noise of a real fabric, and live ones at far more.
TEST(Baseline, NoiseAloneFindsNothing) {
  for (uint64_t seed = 1; seed <= 1500; seed++) {
    SCOPED_TRACE(seed);
    const auto hosts = static_cast<uint32_t>(3 + (seed % 14));
    Fabric before = {Healthy, hosts, 0.005 * static_cast<double>(1 + (seed % 5)), 0.01, seed};
    Fabric now = before;
    now.hosts += static_cast<uint32_t>(seed % 3);
    EXPECT_EQ(Trial(before, now).Findings(), "");
    before.noise *= 3;
    now.noise *= 6;
    now.dips = 0.1;
    EXPECT_EQ(Trial(before, now).Findings(&now), "");
  }
}

}  // namespace
