#include "core/analysis/compare.h"

#include <string>
#include <utility>
#include <vector>

#include "core/analysis/gpu_counts.h"

namespace {

struct Votes : shk_votes_t {
  Votes() : shk_votes_t{} {}
  ~Votes() { shk_votes_free(this); }
};

TEST(Compare, Verdicts) {
  const struct {
    const char *what;
    std::vector<std::pair<int, uint64_t>> nodes;  // how many have each value; the last is judged
    uint64_t slack;
    bool is_size;
    const char *verdict;
  } rows[] = {
      {"alone", {{1, 8}}, 0, true, "same"},
      {"one of two", {{1, 8}, {1, 7}}, 0, true, "differs"},
      {"one of three", {{2, 8}, {1, 7}}, 0, true, "outlier"},
      {"no majority", {{2, 8}, {1, 6}, {1, 7}}, 0, true, "differs"},
      {"a quarter", {{6, 8}, {2, 7}}, 0, true, "outlier"},
      {"over a quarter", {{5, 8}, {2, 7}}, 0, true, "differs"},
      {"a smaller model", {{98, 8}, {2, 4}}, 0, true, "differs"},
      {"too rare for a model", {{99, 8}, {2, 4}}, 0, true, "outlier"},
      {"not sold in sizes", {{98, 16}, {2, 8}}, 0, false, "outlier"},
      {"within the slack", {{9, 512}, {1, 509}}, 3, true, "same"},
      {"a majority within the slack", {{2, 512}, {1, 511}, {1, 480}}, 3, true, "outlier"},
  };
  for (const auto &row : rows) {
    Votes votes;
    for (const auto &[count, value] : row.nodes) {
      for (int i = 0; i < count; i++) {
        shk_votes_add(&votes, 5, value, 0);
        shk_votes_add(&votes, 6, 1, 0);
      }
    }
    const shk_compared_t got =
        shk_compare(&votes, 5, row.nodes.back().second, row.slack, row.is_size);
    EXPECT_STREQ(got.is_outlier ? "outlier"
                 : got.differs  ? "differs"
                                : "same",
                 row.verdict)
        << row.what;
  }
}

TEST(Compare, ATieGoesToTheGreaterValueAndIsNoMajority) {
  for (const auto &values : {std::vector{3, 3, 9, 9}, {9, 3, 9, 3}, {3, 9, 9, 3}}) {
    Votes votes;
    for (uint32_t node = 0; node < values.size(); node++) {
      shk_votes_add(&votes, 0, values[node], node);
    }
    EXPECT_EQ(shk_votes_usual(&votes, 0).value, 9U);
    EXPECT_EQ(values[shk_votes_usual(&votes, 0).node], 9);
    EXPECT_EQ(shk_votes_majority(&votes, 0), 0U);
    shk_votes_add(&votes, 0, 3, 4);
    EXPECT_EQ(shk_votes_majority(&votes, 0), 3U);
    EXPECT_EQ(shk_votes_usual(&votes, 1).peers, 0U);
  }
}

using Nodes = std::vector<shk_gpu_count_t>;

constexpr shk_gpu_count_t kEight = {1, 8, 8};
constexpr shk_gpu_count_t kNone = {};
constexpr shk_gpu_count_t kCpus = {.model = 9, .uses_cpus = true};

std::string Words(shk_gpu_judgement_t judged) {
  const std::vector names = {"fine", "note", "peers", "expected", "mig", "mask", "bus", "none"};
  return names[judged.verdict] + (judged.due == 0 ? "" : " " + std::to_string(judged.due));
}

void Add(const Nodes &nodes, Votes &votes) {
  for (const shk_gpu_count_t &node : nodes) {
    shk_gpu_count_add(&votes, &node);
  }
}

TEST(GpuCounts, OfTheDeviceChecks) {
  const shk_gpu_count_t masked = {.model = 1, .usable = 2, .on_bus = 8, .is_masked = true};
  const shk_gpu_count_t mig = {.model = 1, .usable = 1, .on_bus = 8, .has_mig = true};
  const shk_gpu_count_t neuron = {.model = 9, .other_accelerators = 16, .uses_cpus = true};
  const struct {
    const char *what;
    Nodes nodes;  // the last is judged
    shk_gpu_count_options_t options;
    const char *verdict;
  } rows[] = {
      {"all alike", {kEight, kEight, kEight}, {8}, "fine"},
      {"one is lost", {kEight, kEight, {1, 7, 7}}, {}, "peers 8"},
      {"half are lost", {kEight, kEight, {1, 4, 4}}, {}, "peers 8"},
      {"all are lost", {kEight, kEight, kNone}, {}, "peers 8"},
      {"one of two nodes", {kEight, {1, 7, 7}}, {}, "fine"},
      {"more than its peers", {{1, 4, 4}, {1, 4, 4}, kEight}, {}, "fine"},
      {"a smaller node of another model", {kEight, kEight, {2, 4, 4}}, {}, "note 8"},
      {"two smaller nodes", {kEight, kEight, kEight, {1, 4, 4}, {1, 4, 4}}, {}, "note 8"},
      {"two that lost one", {kEight, kEight, kEight, {1, 7, 7}, {1, 7, 7}}, {}, "peers 8"},
      {"CPU nodes do not count", {kCpus, kCpus, kCpus, kEight, kEight, {1, 7, 7}}, {}, "peers 8"},
      {"a CPU node among GPU nodes", {kEight, kEight, kCpus}, {}, "note 8"},
      {"the inventory has judged", {kEight, kEight, {1, 7, 7}}, {.has_inventory = true}, "fine"},
      {"fewer than expected", {{1, 7, 7}}, {8}, "expected 8"},
      {"only CPUs, with GPUs expected", {kCpus}, {8}, "expected 8"},
      {"only CPUs were asked for", {kCpus}, {.expected = 8, .cpus_only = true}, "fine"},
      {"another vendor's count too", {neuron}, {16}, "fine"},
      {"masked", {kEight, kEight, masked}, {}, "note 8"},
      {"masked, with more expected", {masked}, {8}, "mask 8"},
      {"MIG", {kEight, kEight, mig}, {8}, "mig"},
      {"on the bus but not listed", {{1, 7, 8}}, {}, "bus"},
      {"no driver anywhere", {{0, 0, 8}, {0, 0, 8}}, {8}, "bus"},
      {"nothing at all", {kNone}, {}, "none"},
  };
  for (const auto &row : rows) {
    Votes votes;
    Add(row.nodes, votes);
    EXPECT_EQ(Words(shk_gpu_count_judge(&votes, &row.nodes.back(), row.options)), row.verdict)
        << row.what;
  }
}

TEST(GpuCounts, OfASuite) {
  const struct {
    const char *what;
    Nodes nodes;  // the last is judged
    uint32_t expected;
    const char *verdict;
  } rows[] = {
      {"all alike", {kEight, kEight, kEight}, 8, "fine"},
      {"fewer than expected", {kEight}, 9, "expected 9"},
      {"one is lost", {kEight, kEight, {1, 7}}, 0, "peers 8"},
      {"one of two nodes", {kEight, {1, 7}}, 0, "fine"},
      {"another model", {kEight, kEight, {2, 4}}, 0, "fine"},
      {"all are lost", {kEight, kEight, kNone}, 0, "peers 8"},
      {"one of two nodes has none", {kEight, kNone}, 0, "fine"},
      {"a class of CPU nodes", {kEight, kEight, kEight, kNone, kNone}, 0, "fine"},
      {"sandboxes", {{0, 8}, {0, 8}, {0, 1}}, 0, "fine"},
  };
  for (const auto &row : rows) {
    Votes votes;
    Add(row.nodes, votes);
    EXPECT_EQ(Words(shk_gpu_count_judge_by_model(&votes, &row.nodes.back(), row.expected,
                                                 row.nodes.size())),
              row.verdict)
        << row.what;
  }
}

}  // namespace
