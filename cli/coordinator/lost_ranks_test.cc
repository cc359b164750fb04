#include "cli/coordinator/lost_ranks.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cli/coordinator/rank_map.h"
#include "cli/coordinator/wireup_state.h"
#include "core/base/clock.h"

namespace {

constexpr int64_t kNow = 100 * SHK_SECOND;

// An outer launch with one rank on each of the nodes, whose names are one letter each. The
// coordinator is on the first.
class Cluster {
 public:
  explicit Cluster(const std::string &nodes) : entries(nodes.size()) {
    for (char node : nodes) {
      names_.emplace_back(1, node);
    }
    for (uint32_t rank = 0; rank < nodes.size(); rank++) {
      entries[rank].state = SHK_RANK_IDLE;
      entries[rank].node = names_[rank].data();
      entries[rank].joined = true;
      entries[rank].partner = rank;
    }
    placement_.kind = SHK_PLACEMENT_JOINED;
    placement_.launcher = "srun";
    placement_.node_name[0] = nodes[0];
    run.settings = &settings_;
    run.placement = &placement_;
    run.wireup = &wireup;
    run.ranks.entries = entries.data();
    run.ranks.size = uint32_t(nodes.size());
  }

  ~Cluster() {
    shk_rank_map_free(&run.rank_map);
    shk_result_free(&run.result);
  }

  shk_rank_t &Lose(uint32_t rank, shk_loss_t loss, int64_t when_ns = kNow) {
    shk_rank_t &entry = entries[rank];
    entry.state = SHK_RANK_GONE;
    entry.loss = loss;
    entry.joined = loss >= SHK_LOSS_DISCONNECTED;
    entry.gone_ns = when_ns;
    entry.activity = "pingpong";
    run.ranks.broken = run.ranks.fragile;
    return entry;
  }

  // Returns the names of the hosts that are found faulty.
  std::string Judge(int64_t since_ns = 1) {
    EXPECT_EQ(shk_rank_map_make(&run, nullptr), SHK_OK);
    may_go_on = shk_lost_ranks_judge(&run, since_ns, &check);
    std::string faulty;
    for (uint32_t host = 0; host < run.result.host_count; host++) {
      if (shk_result_host_state(&run.result, host) == SHK_HOST_FAULTY) {
        faulty += run.result.hosts[host].label;
      }
    }
    return faulty;
  }

  bool Incomplete() const { return check.status == SHK_CHECK_INCOMPLETE; }

  std::vector<shk_rank_t> entries;
  shk_wireup_t wireup = {};
  shk_run_t run = {};
  shk_check_t check = {};
  bool may_go_on = false;

 private:
  std::vector<std::string> names_;
  shk_settings_t settings_ = {};
  shk_placement_t placement_ = {};
};

constexpr shk_loss_t kLossesOfANode[] = {
    SHK_LOSS_NOT_STARTED, SHK_LOSS_NEVER_JOINED, SHK_LOSS_OTHER_VERSION, SHK_LOSS_DISCONNECTED,
    SHK_LOSS_SILENT,      SHK_LOSS_STUCK,        SHK_LOSS_TERMINATED};

TEST(LostRanks, OneLostNodeIsBlamedAndTheRestGoOn) {
  for (shk_loss_t loss : kLossesOfANode) {
    SCOPED_TRACE(loss);
    Cluster cluster("abcd");
    cluster.Lose(2, loss);
    ASSERT_EQ(cluster.Judge(), "c");
    EXPECT_EQ(cluster.run.result.findings[0].fault,
              loss == SHK_LOSS_OTHER_VERSION ? SHK_FAULT_MISMATCH : SHK_FAULT_UNREACHABLE);
    EXPECT_TRUE(cluster.may_go_on);
    EXPECT_FALSE(cluster.Incomplete());
  }
}

TEST(LostRanks, TheSameLossEverywhereBlamesNobody) {
  for (shk_loss_t loss : kLossesOfANode) {
    SCOPED_TRACE(loss);
    Cluster cluster("abc");
    for (uint32_t rank = 0; rank < 3; rank++) {
      cluster.Lose(rank, loss);
    }
    EXPECT_EQ(cluster.Judge(), "");
    EXPECT_FALSE(cluster.may_go_on);
    EXPECT_TRUE(cluster.Incomplete());
  }
}

TEST(LostRanks, OurOwnFailureLeavesTheNodeUntested) {
  for (shk_loss_t loss :
       {SHK_LOSS_NOT_LAUNCHED, SHK_LOSS_NOT_CONNECTED, SHK_LOSS_NOT_ADMITTED, SHK_LOSS_FAILED}) {
    SCOPED_TRACE(loss);
    Cluster cluster("abc");
    cluster.Lose(2, loss);
    EXPECT_EQ(cluster.Judge(), "");
    EXPECT_TRUE(cluster.run.result.hosts[2].missed);
    EXPECT_TRUE(cluster.may_go_on);
    EXPECT_TRUE(cluster.Incomplete());
    EXPECT_EQ(std::string(cluster.check.reason).find("firewall") != std::string::npos,
              loss == SHK_LOSS_NOT_CONNECTED);
  }
}

TEST(LostRanks, ACoordinatorThatIsCutOffBlamesNobody) {
  for (shk_loss_t loss : {SHK_LOSS_SILENT, SHK_LOSS_NEVER_JOINED, SHK_LOSS_NOT_STARTED}) {
    SCOPED_TRACE(loss);
    Cluster cluster("abc");
    cluster.Lose(1, loss);
    cluster.Lose(2, loss);
    EXPECT_EQ(cluster.Judge(), "");
    EXPECT_FALSE(cluster.may_go_on);
  }
}

TEST(LostRanks, ADeathLongBeforeTheOthersIsBlamed) {
  Cluster cluster("abc");
  cluster.Lose(0, SHK_LOSS_DISCONNECTED);
  cluster.Lose(1, SHK_LOSS_DISCONNECTED, kNow - (10 * SHK_SECOND));
  cluster.Lose(2, SHK_LOSS_DISCONNECTED, kNow - SHK_SECOND);
  EXPECT_EQ(cluster.Judge(), "b");
  EXPECT_STREQ(cluster.run.result.findings[0].message, "died during pingpong; it was rank 1");
  EXPECT_STREQ(cluster.check.reason,
               "2 of 3 ranks are missing; the first, rank 2 (c), died during pingpong");
}

TEST(LostRanks, RanksThatTheLauncherSignalsAfterADeathAreNotBlamed) {
  Cluster cluster("abcd");
  cluster.Lose(1, SHK_LOSS_TERMINATED);
  cluster.Lose(2, SHK_LOSS_DISCONNECTED);
  cluster.Lose(3, SHK_LOSS_TERMINATED);
  EXPECT_EQ(cluster.Judge(), "c");
  EXPECT_TRUE(cluster.Incomplete());
}

TEST(LostRanks, RanksThatTheLauncherEndsAfterACrashAreNotBlamed) {
  Cluster cluster("abcde");
  cluster.Lose(1, SHK_LOSS_FAILED);
  cluster.Lose(2, SHK_LOSS_TERMINATED, kNow + SHK_SECOND);
  cluster.Lose(3, SHK_LOSS_DISCONNECTED, kNow + SHK_SECOND);
  cluster.Lose(4, SHK_LOSS_DISCONNECTED, kNow - (10 * SHK_SECOND));
  EXPECT_EQ(cluster.Judge(), "e");
}

TEST(LostRanks, EarlierLossesAndReleasedRanksAreNotJudged) {
  Cluster cluster("abcd");
  cluster.Lose(1, SHK_LOSS_DISCONNECTED, kNow - 1);
  cluster.Lose(2, SHK_LOSS_RELEASED);
  EXPECT_EQ(cluster.Judge(kNow), "");
  EXPECT_FALSE(cluster.Incomplete());
}

TEST(LostRanks, ANodeGetsOneFindingForAllItsRanks) {
  Cluster cluster("aabbcc");
  cluster.Lose(4, SHK_LOSS_SILENT);
  cluster.Lose(5, SHK_LOSS_SILENT);
  EXPECT_EQ(cluster.Judge(), "c");
  EXPECT_EQ(cluster.run.result.finding_count, 1U);
}

TEST(LostRanks, RanksOfUnknownNodesShareOneFinding) {
  Cluster cluster("abcd");
  cluster.Lose(1, SHK_LOSS_NEVER_JOINED).node = nullptr;
  cluster.Lose(2, SHK_LOSS_NEVER_JOINED).node = nullptr;
  EXPECT_EQ(cluster.Judge(), "unknown/1unknown/2");
  EXPECT_EQ(cluster.run.result.finding_count, 1U);
}

TEST(LostRanks, ALoneRankIsBlamedForDyingButNotForASignal) {
  for (shk_loss_t loss : {SHK_LOSS_DISCONNECTED, SHK_LOSS_TERMINATED}) {
    Cluster cluster("a");
    cluster.Lose(0, loss);
    EXPECT_EQ(cluster.Judge(), loss == SHK_LOSS_DISCONNECTED ? "a" : "");
  }
}

TEST(LostRanks, UnderMpiRanksThatWaitForASilentOneAreNotBlamed) {
  Cluster cluster("abcd");
  cluster.run.ranks.fragile = true;
  cluster.Lose(2, SHK_LOSS_STUCK);
  cluster.Lose(3, SHK_LOSS_SILENT);
  EXPECT_EQ(cluster.Judge(), "d");
  EXPECT_FALSE(cluster.may_go_on);
}

void LoseBWhileItTestsWithC(Cluster &cluster) {
  cluster.run.ranks.fragile = true;
  shk_rank_t &lost = cluster.Lose(1, SHK_LOSS_STUCK);
  lost.doubtful = true;
  lost.step = SHK_STEP_PINGPONG;
  shk_ranks_set_partner(&cluster.run.ranks, 1, 2);
}

TEST(LostRanks, UnderAnOuterMpiADoubtfulLossNamesThePair) {
  Cluster cluster("abc");
  LoseBWhileItTestsWithC(cluster);
  cluster.Judge();
  ASSERT_EQ(cluster.run.result.finding_count, 1U);
  const shk_finding_t &finding = cluster.run.result.findings[0];
  EXPECT_EQ(finding.kind, SHK_KIND_LINK);
  EXPECT_EQ(std::vector<uint32_t>(finding.hosts, finding.hosts + finding.host_count),
            (std::vector<uint32_t>{1, 2}));
}

TEST(LostRanks, UnderOurOwnMpiADoubtfulLossIsOnlyASuspect) {
  Cluster cluster("abc");
  LoseBWhileItTestsWithC(cluster);
  cluster.run.ranks.launch = reinterpret_cast<shk_launch_t *>(&cluster);  // only compared with NULL
  EXPECT_EQ(cluster.Judge(), "");
  EXPECT_EQ(cluster.wireup.suspect, 1U);
  EXPECT_STREQ(cluster.wireup.suspicion.text, "hung during pingpong; it was rank 1");
}

}  // namespace
