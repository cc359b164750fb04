#include "core/analysis/baseline/comparison.h"

#include <gtest/gtest.h>
#include <jansson.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "core/analysis/baseline/finding_index.h"
#include "core/base/random.h"
#include "core/import/import.h"
#include "core/import/node_figures.h"
#include "core/model/json.h"
#include "core/report/formats.h"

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
      EXPECT_EQ(
          shk_measurements_add(&measurements, pair / hosts, pair % hosts, &row, true, nullptr),
          SHK_OK);
    }
    shk_node_figures_add(result, &measurements);
    shk_measurements_free(&measurements);
  }
};

double MeasureAlone(void *context, const shk_figure_series_t *series, const shk_figure_t *figure,
                    uint32_t partner) {
  auto *fabric = static_cast<Fabric *>(context);
  if (partner == SHK_NO_HOST) {
    return 0;
  }
  return series->direction == SHK_DIRECTION_TX ? fabric->Read(figure->host, partner)
                                               : fabric->Read(partner, figure->host);
}

shk_value_t Describe(void *, const shk_figure_series_t *, const shk_figure_t *,
                     shk_text_t *retest) {
  shk_text_add(retest, "again");
  return {};
}

struct Comparison {
  shk_comparison_t comparison = {.path = "old"};
  shk_result_t now = {};

  Comparison(Fabric before, Fabric today) {
    before.Survey(&comparison.before);
    today.random = shk_hash_add(today.random, 7);
    today.Survey(&now);
  }
  ~Comparison() {
    shk_comparison_free(&comparison);
    shk_result_free(&now);
  }

  // Such as "node 3 tx;" or "cluster both;". Live if there is a fabric to measure alone.
  std::string Findings(Fabric *alone = nullptr) {
    static const char *const kinds[] = {"node", "link", "switch", "device", "cluster"};
    static const char *const ways[] = {"", "tx", "rx", "both"};
    if (alone != nullptr) {
      const shk_remeasure_t remeasure = {MeasureAlone, Describe, alone};
      shk_comparison_judge(&comparison, &now, SHK_FAMILY_NETWORK, &remeasure);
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
    shk_text_t text = {};
    shk_report_json(&now, &text);
    json_t *root = json_loads(shk_text_get(&text), 0, nullptr);
    const size_t count = json_array_size(json_object_get(json_object_get(root, "baseline"), list));
    json_decref(root);
    shk_text_free(&text);
    return count;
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
    EXPECT_EQ(Comparison(row.before, row.now).Findings(), row.findings);
    EXPECT_EQ(Comparison(row.before, row.now).Findings(&row.now), row.findings);
  }
}

TEST(Baseline, WhatIsFastAloneIsCleared) {
  for (const Rates &rates : {All(0.5), Sender(3, 0.5)}) {
    Fabric alone;
    Comparison compared({}, {rates});
    EXPECT_EQ(compared.Findings(&alone), "");
    EXPECT_EQ(compared.Rows("changes"), 0U);
  }
}

TEST(Baseline, ATransientSlowdownOfThePeersTooBlamesNoNode) {
  Fabric alone = {All(0.5)};
  EXPECT_EQ(Comparison({}, {Sender(3, 0.5)}).Findings(&alone), "");
}

TEST(Baseline, AKnownFaultIsNotFoundTwice) {
  Comparison compared({}, {Sender(3, 0.5)});
  BlameSender(&compared.now, 3);
  EXPECT_EQ(compared.Findings(), "node 3 tx;");
  EXPECT_EQ(compared.Rows("changes"), 1U);
}

TEST(Baseline, AFaultyBaselineHidesNoFault) {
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
    Comparison compared({Sender(3, 0.5)}, row.now);
    BlameSender(&compared.comparison.before, 3);
    compared.comparison.before.drill[0] = row.drill ? 'x' : '\0';
    EXPECT_EQ(compared.Findings(), row.findings);
    EXPECT_EQ(compared.Rows("repaired"), row.repaired);
    EXPECT_EQ(compared.Rows("persisting"), row.persisting);
    EXPECT_EQ(compared.Rows("not_retested"), row.not_retested);
  }
}

void SetMetadata(shk_result_t *result, const char *key, const char *json) {
  shk_text_t text = {};
  shk_value_t value = {};
  shk_text_add(&text, "{\"%s\": %s}", key, json);
  ASSERT_EQ(shk_json_parse(key, &text, &result->pool, &value, nullptr), SHK_OK);
  shk_record_read(&result->pool, shk_metadata_type(), &value, &result->metadata);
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
    Comparison compared({}, {All(0.5)});
    SetMetadata(&compared.comparison.before, row[0], row[1]);
    SetMetadata(&compared.now, row[0], row[2]);
    EXPECT_EQ(compared.Findings(), "");
    EXPECT_EQ(compared.now.checks[0].status, SHK_CHECK_INCOMPLETE);
    EXPECT_EQ(compared.now.notes.count, 1U);
  }
}

using Files = std::vector<std::string>;

// With ' for ".
void Merge(const Files &files, shk_result_t *result) {
  shk_import_t importer = {};
  const shk_expectations_t expectations = {};
  shk_error_t error = {};
  for (size_t i = 0; i < files.size(); i++) {
    std::string text = files[i];
    std::replace(text.begin(), text.end(), '\'', '"');
    const std::string name = std::to_string(i);
    shk_lines_t lines = {{name.c_str()}, -1};
    shk_text_add_bytes(&lines.unread, text.data(), text.size());
    EXPECT_EQ(shk_import_read(&importer, &lines, &error), SHK_OK) << error.text;
    shk_lines_free(&lines);
  }
  EXPECT_EQ(shk_import_judge(&importer, &expectations, result, &error), SHK_OK) << error.text;
  shk_import_free(&importer);
}

struct SavedComparison : Comparison {
  SavedComparison(const Files &before, const Files &today)
      : Comparison({Healthy, 0}, {Healthy, 0}) {
    Merge(before, &comparison.before);
    Merge(today, &now);
  }
};

std::string Passed(const std::string &check, const std::string &rest) {
  return "{'schema': 1, 'verdict': 'pass', 'findings': [], 'checks': [{'name': '" + check +
         "', 'status': 'pass'}], " + rest + "}";
}

std::string Coll(const std::string &hosts, int us, const std::string &settings = "") {
  return Passed("collectives",
                "'hosts': [" + hosts + "], 'run': {'settings': {" + settings +
                    "}}, 'collectives': [{'name': 'all_reduce', 'dtype': 'float', 'ranks': 2, "
                    "'bytes': 8, 'time_us': " +
                    std::to_string(us) + "}]");
}

std::string Log(const std::vector<std::string> &nodes, int us) {
  std::string log = "# Collective test starting: all_reduce_perf\n";
  for (size_t i = 0; i < nodes.size(); i++) {
    const std::string rank = std::to_string(i);
    log += "# Rank " + rank + " Pid 1 on " + nodes[i] + " device " + rank + " [0] GPU\n";
  }
  return log + "# size count type time algbw busbw #wrong time algbw busbw #wrong\n8 2 float " +
         std::to_string(us) +
         " 1 1 0 1 1 1 0\n"
         "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 1\n";
}

TEST(Baseline, ComparesOnlyLikeCollectives) {
  const std::string two = "'a', 'b'";
  const char *const level = "'level': 'quick'";
  const struct {
    const char *name;
    Files before;
    std::string now;
    const char *findings;
    shk_check_status_t status;
  } cases[] = {
      {"alike", {Coll(two, 100)}, Coll(two, 900), "cluster ;", SHK_CHECK_FAIL},
      {"one node, then two", {Coll("'a/0', 'a/1'", 100)}, Coll(two, 900), "", SHK_CHECK_INCOMPLETE},
      {"the same in logs", {Log({"a", "a"}, 100)}, Log({"a", "b"}, 900), "", SHK_CHECK_INCOMPLETE},
      {"logs of both",
       {Log({"a", "a"}, 100), Log({"c", "d"}, 900)},
       Log({"a", "b"}, 900),
       "",
       SHK_CHECK_PASS},
      {"logs that list no ranks", {Log({}, 100)}, Log({}, 900), "cluster ;", SHK_CHECK_FAIL},
      {"coll, then check",
       {Coll(two, 900), Coll(two, 100, level)},
       Coll(two, 900),
       "",
       SHK_CHECK_PASS},
      {"check, then coll",
       {Coll(two, 900, level), Coll(two, 100)},
       Coll(two, 900),
       "cluster ;",
       SHK_CHECK_FAIL},
  };
  for (const auto &row : cases) {
    SCOPED_TRACE(row.name);
    SavedComparison compared(row.before, {row.now});
    EXPECT_EQ(compared.Findings(), row.findings);
    EXPECT_EQ(compared.now.checks[compared.now.check_count - 1].status, row.status);
  }
}

TEST(Baseline, AMergesFaultIsRepairedOnlyByItsOwnCheck) {
  const std::string hosts = "'hosts': ['a', 'b']";
  const std::string failed =
      "{'schema': 1, 'verdict': 'fail', " + hosts +
      ", 'checks': [{'name': 'inventory', 'status': 'fail'}], "
      "'findings': [{'kind': 'node', 'fault': 'hardware', 'subjects': ['a']}]}";
  for (const std::string check : {"pingpong", "inventory"}) {
    SavedComparison compared({Passed("inventory", hosts), failed}, {Passed(check, hosts)});
    EXPECT_EQ(compared.Findings(), "");
    EXPECT_EQ(compared.Rows(check == "inventory" ? "repaired" : "not_retested"), 1U) << check;
  }
}

TEST(Baseline, ASavedDeviceMustSlowInTwoKindsOfWork) {
  const auto run = [](int first, int second) {
    std::string rows;
    for (int i = 0; i < 10; i++) {
      rows += std::string(i == 0 ? "" : ", ") + "{'host': 'a', 'device': " + std::to_string(i % 5) +
              ", 'check': '" + (i < 5 ? "gemm" : "nbody") +
              "', 'value': " + (i == first || i == 5 + second ? "50}" : "100}");
    }
    return Passed("devices", "'hosts': ['a'], 'devices': [" + rows + "]");
  };
  EXPECT_EQ(SavedComparison({run(-1, 9)}, {run(3, 3)}).Findings(), "device 0 ;");
  EXPECT_EQ(SavedComparison({run(-1, 9)}, {run(3, 2)}).Findings(), "");
}

// What the hosts from `first` on sent on that day of the month, in GB/s. Day 0 is not recorded.
std::string Sent(int day, int first, const std::vector<int> &rates) {
  std::string hosts;
  std::string figures;
  for (const int rate : rates) {
    const std::string name = (hosts.empty() ? "'n" : ", 'n") + std::to_string(first++) + "'";
    hosts += name;
    figures += name + ": [" + std::to_string(rate) + ", " + std::to_string(rate) + ", 0.01, 4]";
  }
  const std::string run = "'run': {'started': '2027-01-0" + std::to_string(day) + "T00:00:00Z'}, ";
  return Passed("pingpong", (day == 0 ? "" : run) + "'hosts': [" + hosts +
                                "], 'node_figures': [{'metric': 'tx', 'hosts': {" + figures +
                                "}}]");
}

std::string Saved(const Files &files) {
  shk_result_t result = {};
  shk_text_t text = {};
  Merge(files, &result);
  shk_report_json(&result, &text);
  const std::string saved = shk_text_get(&text);
  shk_text_free(&text);
  shk_result_free(&result);
  return saved;
}

TEST(Baseline, AMergeIsJudgedByEachNodesLatestRun) {
  const std::vector<int> well(8, 50);
  const std::vector<int> ill = {50, 50, 50, 30, 50, 50, 50, 50};
  const std::vector<int> five(5, 50);
  const struct {
    const char *name;
    Files now;
    const char *findings;
    size_t notes;
  } cases[] = {
      {"slowed since", {Sent(2, 0, well), Sent(3, 0, ill)}, "node 3 tx;", 0},
      {"repaired since", {Sent(2, 0, ill), Sent(3, 0, well)}, "", 0},
      {"and slowed again", {Sent(2, 0, ill), Sent(3, 0, well), Sent(4, 0, ill)}, "node 3 tx;", 0},
      {"others were retested", {Sent(2, 0, ill), Sent(3, 5, {50, 50, 50})}, "node 3 tx;", 0},
      {"a retest of a few", {Sent(2, 0, well), Sent(3, 2, {50, 30, 50})}, "node 3 tx;", 0},
      {"disjoint", {Sent(3, 0, five), Sent(2, 5, {50, 30, 50})}, "node 6 tx;", 0},
      {"one rack as a whole", {Sent(3, 0, five), Sent(2, 5, {30, 30, 30})}, "cluster tx;", 0},
      {"either end of a pair", {Sent(2, 0, well), Sent(3, 2, {30, 50})}, "", 1},
      {"in the same second", {Sent(2, 0, well), Sent(2, 0, ill)}, "", 1},
      {"undated", {Sent(0, 0, well), Sent(3, 0, ill)}, "", 1},
      {"within a merge",
       {Sent(3, 0, well), Saved({Sent(2, 0, {51, 50, 50}), Sent(4, 0, ill)})},
       "node 3 tx;",
       0},
  };
  for (auto row : cases) {
    SCOPED_TRACE(row.name);
    for (const Files &now : {row.now, Files(row.now.rbegin(), row.now.rend()), {Saved(row.now)}}) {
      SavedComparison compared({Sent(1, 0, well)}, now);
      EXPECT_EQ(compared.Findings(), row.findings);
      EXPECT_EQ(compared.Rows("notes"), row.notes);
    }
  }
}

TEST(Baseline, TheBaselinesOwnRunInAMergeHidesNoRepair) {
  const auto faulty = [](int day) {
    std::string run = Sent(day, 0, {50, 25, 50});
    return run.replace(
        run.find("[]"), 2,
        "[{'kind': 'node', 'fault': 'corrupt', 'direction': 'tx', 'subjects': ['n1']}]");
  };
  const std::pair<Files, const char *> cases[] = {
      {{faulty(2), Sent(3, 0, {50, 50, 50})}, "repaired"},
      {{faulty(2), Sent(1, 0, {50, 50, 50})}, "persisting"},
      {{faulty(2), Sent(3, 4, {50, 50, 50})}, "persisting"},
      {{faulty(2), faulty(3)}, "persisting"}};
  for (const auto &[now, repair_state] : cases) {
    SavedComparison compared({faulty(2)}, now);
    EXPECT_EQ(compared.Findings().find("node 1 tx;"), 0U);
    EXPECT_EQ(compared.Rows(repair_state), 1U) << now[1];
  }
}

TEST(Baseline, ADevicesLatestRunCountsToo) {
  const auto run = [](const std::string &day, const std::string &third) {
    std::string rows;
    for (int i = 0; i < 10; i++) {
      rows += std::string(i == 0 ? "" : ", ") + "{'host': 'a', 'device': " + std::to_string(i % 5) +
              (i < 5 ? ", 'check': 'gemm'" : ", 'check': 'p2p', 'peer': 9") +
              ", 'value': " + (i % 5 == 3 ? third : "100") + "}";
    }
    return Passed("devices", "'run': {'started': '2027-01-0" + day +
                                 "T00:00:00Z'}, 'hosts': ['a'], 'devices': [" + rows + "]");
  };
  const Files before = {run("1", "100")};
  EXPECT_EQ(SavedComparison(before, {run("2", "100"), run("3", "50")}).Findings(), "device 0 ;");
  SavedComparison repaired(before, {run("2", "50"), run("3", "100")});
  EXPECT_EQ(repaired.Findings(), "");
  EXPECT_EQ(repaired.Rows("changes"), 0U);
}

TEST(FindingIndex, FindsTheFirstFindingOfAHost) {
  shk_result_t result = {};
  shk_finding_index_t finding_index = {};
  uint32_t hosts[] = {0, 1, 2};
  for (int i = 0; i < 3; i++) {
    shk_result_add_host(&result, "", nullptr);
  }
  const auto find = [&](uint32_t host, uint64_t device, const char *rail) {
    const shk_finding_t *found =
        shk_finding_index_find(&finding_index, &result, host, device, rail);
    return found == nullptr ? -1 : found - result.findings;
  };
  const shk_finding_t findings[] = {
      {.kind = SHK_KIND_DEVICE, .hosts = hosts, .host_count = 1, .has_device = true, .device = 3},
      {.kind = SHK_KIND_CLUSTER, .hosts = hosts, .host_count = 2, .rail = "ib0"},
      {.kind = SHK_KIND_NODE, .hosts = hosts + 1, .host_count = 1, .rail = "ib0"}};
  for (const shk_finding_t &finding : findings) {
    EXPECT_EQ(find(2, 3, "ib0"), -1);
    shk_result_add_finding(&result, &finding);
  }
  EXPECT_EQ(find(0, 3, "ib0"), 0);
  EXPECT_EQ(find(0, 4, "ib0"), 1);
  EXPECT_EQ(find(0, 4, "ib1"), -1);
  EXPECT_EQ(find(1, 0, "ib1"), 2);
  EXPECT_EQ(finding_index.by_host[1].count, 2U);

  shk_result_free(&result);
}

// Saved readings are judged at the noise of a real fabric, and live ones at far more.
TEST(Baseline, NoiseAloneFindsNothing) {
  for (uint64_t seed = 1; seed <= 1500; seed++) {
    SCOPED_TRACE(seed);
    const auto hosts = static_cast<uint32_t>(3 + (seed % 14));
    Fabric before = {Healthy, hosts, 0.005 * static_cast<double>(1 + (seed % 5)), 0.01, seed};
    Fabric now = before;
    now.hosts += static_cast<uint32_t>(seed % 3);
    EXPECT_EQ(Comparison(before, now).Findings(), "");
    before.noise *= 3;
    now.noise *= 6;
    now.dips = 0.1;
    EXPECT_EQ(Comparison(before, now).Findings(&now), "");
  }
}

}  // namespace
