#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "cli/checks/coll/bisect.h"
#include "cli/checks/coll/memory_check.h"
#include "core/base/random.h"

namespace {

using Hosts = std::vector<uint32_t>;
using Fault = std::function<shk_retry_t(const Hosts &)>;

constexpr int kNobody = -1;

shk_retry_t Retry(void *fault, const uint32_t *hosts, uint32_t count) {
  EXPECT_GE(count, 2U);
  return (*static_cast<Fault *>(fault))(Hosts(hosts, hosts + count));
}

int Culprit(uint32_t count, Fault fault) {
  Hosts hosts(count);
  std::iota(hosts.begin(), hosts.end(), 0);
  uint32_t found[3];
  return shk_bisect(hosts.data(), count, Retry, &fault, found) ? int(found[0]) : kNobody;
}

bool Has(const Hosts &hosts, uint32_t host) {
  return std::count(hosts.begin(), hosts.end(), host) > 0;
}

shk_retry_t FailsIf(bool fails) {
  return fails ? SHK_RETRY_FAILED : SHK_RETRY_CLEAN;
}

TEST(Bisect, FindsTheCulpritWhereverItIs) {
  for (uint32_t count = 2; count <= 17; count++) {
    for (uint32_t bad = 0; bad < count; bad++) {
      EXPECT_EQ(Culprit(count, [&](const Hosts &hosts) { return FailsIf(Has(hosts, bad)); }),
                count == 2 ? kNobody : int(bad));
    }
  }
}

TEST(Bisect, AccusesNobodyOfWhatIsNotOneHostsFault) {
  int runs = 0;
  const Fault faults[] = {
      [](const Hosts &) { return SHK_RETRY_FAILED; },
      [](const Hosts &) { return SHK_RETRY_CLEAN; },
      [](const Hosts &hosts) { return FailsIf(hosts.size() > 2); },
      [](const Hosts &hosts) { return FailsIf(Has(hosts, 0) && Has(hosts, 1)); },
      [](const Hosts &hosts) { return FailsIf(Has(hosts, 0) && Has(hosts, 7)); },
      [&](const Hosts &) { return runs++ < 4 ? SHK_RETRY_FAILED : SHK_RETRY_IMPOSSIBLE; }};
  for (const Fault &fault : faults) {
    EXPECT_EQ(Culprit(8, fault), kNobody) << &fault - faults;
  }
}

TEST(Bisect, NeverAccusesTheInnocentWhenAFaultComesAndGoes) {
  uint64_t state = 1;
  int caught = 0;
  for (uint32_t round = 0; round < 400; round++) {
    const uint32_t bad = round % 13;
    const int found = Culprit(13, [&](const Hosts &hosts) {
      return FailsIf(Has(hosts, bad) && shk_random_next(&state) % 3 != 0);
    });
    EXPECT_TRUE(found == kNobody || found == int(bad));
    caught += found == int(bad);
  }
  EXPECT_GT(caught, 300);
}

struct Split : shk_comm_split_t {
  explicit Split(const std::vector<uint64_t> &colors) {
    shk_comm_split_make(colors.data(), uint32_t(colors.size()), this);
  }
  ~Split() { shk_comm_split_free(this); }

  // "0>1 " for each route, in the ranks of the whole run.
  std::string Routes() const {
    std::string text;
    for (const shk_comm_member_t *member = members; member != members + count; member++) {
      for (uint32_t i = 0; i < member->routes.send_count; i++) {
        const shk_comm_member_t &to = groups[member->group].members[member->routes.to[i]];
        EXPECT_TRUE(Has(Hosts(to.routes.from, to.routes.from + to.routes.receive_count),
                        member->group_rank));
        text += std::to_string(member->rank) + ">" + std::to_string(to.rank) + " ";
      }
    }
    return text;
  }
};

TEST(Split, RoutesAsEachToolDoes) {
  EXPECT_EQ(Split({7, 9, 7, SHK_NO_COLOR, 7}).Routes(), "0>2 2>4 4>0 1>1 ");
  const struct {
    uint32_t ranks, box;
    const char *routes;
  } rows[] = {{5, 8, "0>1 1>0 2>3 3>2 4>4 "},
              {6, 2, "0>2 1>3 2>4 3>5 4>0 5>1 "},
              {5, 3, "0>3 1>4 2>0 3>1 4>2 "}};
  for (const auto &row : rows) {
    Split split(std::vector<uint64_t>(row.ranks, 0));
    shk_comm_split_route_boxes(&split, row.box);
    EXPECT_EQ(split.Routes(), row.routes);
  }
  Split split({0, SHK_NO_COLOR, 0, 0});
  uint32_t ranks[] = {0, 3, 1, 3, 2, 3, 2, 2};
  const shk_ranklist_t pairs = {ranks, 8};
  shk_comm_split_route_pairs(&split, &pairs);
  EXPECT_EQ(split.Routes(), "0>3 2>3 2>2 ");
}

shk_trial_t Trial(shk_collective_t collective, uint64_t size, uint32_t sets = 1) {
  return {.request = {.call = {.collective = collective, .type = SHK_TYPE_FLOAT, .root = 2},
                      .buffer_sets = sets},
          .size = size};
}

TEST(Trial, MakesOneTimeOfTheRanks) {
  Split split({0, 0, 0, 0});
  const int64_t seconds[] = {4, 2, 6, 16};
  for (int i = 0; i < 4; i++) {
    split.members[i].result = {.operations = 2, .elapsed_ns = seconds[i] * 1000000000};
  }
  const shk_trial_t trial = Trial(SHK_GATHER, 1024);
  const double expected[] = {2, 3.5, 1, 8, 3};
  for (int average = 0; average <= SHK_AVERAGE_ROOT; average++) {
    shk_coll_row_t row = shk_trial_row(&trial, &split, 0);
    shk_trial_add_figures(&trial, split.groups, shk_average_t(average), &row);
    EXPECT_DOUBLE_EQ(row.out_of_place.seconds, expected[average]);
    EXPECT_TRUE(row.bytes == 1024 && row.input_bytes == 256 && row.count == 64 && row.root == 2);
  }
}

TEST(MemoryCheck, AddsUpTheRanksOfAMachine) {
  constexpr uint64_t kGiB = 1 << 30;
  char a[] = "a", b[] = "b";
  shk_rank_t entries[3] = {
      {.node = a, .machine = 1}, {.node = b, .machine = 2}, {.node = b, .machine = 2}};
  shk_run_t run = {};
  run.ranks.entries = entries;
  const struct {
    uint64_t size, free[3];
    uint32_t sets;
    const char *refusal;
  } rows[] = {
      {1, {99, 99, 99}, 10, ""},
      {1, {99, 25, 25}, 3, ""},
      {5, {11, 21, 21}, 1, ""},
      {5, {11, 19, 19}, 10, "needs 20.02 GiB of memory for 2 ranks on b, and 19 GiB is free"},
      {5, {11, 99, 9}, 10, "needs 10.01 GiB of memory for 1 rank on b, and 9 GiB is free"}};
  for (const auto &row : rows) {
    Split split({0, 0, 0});
    for (int i = 0; i < 3; i++) {
      split.members[i].joined.free_bytes = row.free[i] * kGiB;
    }
    shk_trial_t trial = Trial(SHK_ALL_REDUCE, row.size * kGiB, 10);
    shk_error_t error = {};
    EXPECT_EQ(shk_trial_fit(&run, &split, &trial, &error),
              *row.refusal ? SHK_ERR_NO_MEMORY : SHK_OK);
    EXPECT_NE(std::string(error.text).find(row.refusal), std::string::npos) << error.text;
    EXPECT_EQ(trial.request.buffer_sets, row.sets);
  }
}

}  // namespace
