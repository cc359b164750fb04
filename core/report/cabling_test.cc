#include "core/report/cabling.h"

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

namespace {

using Lines = std::vector<std::string>;
using Rates = std::map<std::string, std::string>;

std::string content;

shk_status_t Open(const char *path, size_t, shk_textfile_t *file, shk_error_t *error) {
  return shk_textfile_from_bytes(path, content.data(), content.size(), file, error);
}

struct Cable {
  std::string at;  // a switch
  int port;
  std::string peer;  // "HOST ADAPTER", or a switch
  int peer_port;
};

// Each test runs on both forms of the file. Hosts n0 to n15 are on leaf0 and leaf1 by mlx5_0, and
// on leaf2 and leaf3 by mlx5_1. Each leaf has a cable to each of three spines.
class Cabling : public testing::TestWithParam<bool> {
 protected:
  Cabling() {
    for (int leaf = 0; leaf < 4; leaf++) {
      const std::string name = "leaf" + std::to_string(leaf);
      for (int i = 0; i < 8; i++) {
        const std::string host = "n" + std::to_string(leaf % 2 * 8 + i);
        cables_.push_back({name, i + 1, host + " mlx5_" + std::to_string(leaf / 2), 1});
      }
      for (int spine = 0; spine < 3; spine++) {
        cables_.push_back({name, 21 + spine, "spine" + std::to_string(spine), leaf + 1});
      }
    }
  }
  ~Cabling() override { shk_result_free(&result_); }

  // `rates` has the cables that are not 4xHDR, as "leaf0/3".
  std::string Text(const Rates &rates) const {
    std::string text;
    const auto guid = [](const std::string &name) {
      return std::to_string(std::hash<std::string>()(name));
    };
    for (const Cable &cable : cables_) {
      const std::string key = cable.at + "/" + std::to_string(cable.port);
      const std::string rate = rates.count(key) ? rates.at(key) : "4xHDR";
      const bool to_host = cable.peer.find(' ') != std::string::npos;
      const Cable back = {cable.peer, cable.peer_port, cable.at, cable.port};
      for (const Cable &way : {cable, back}) {
        const char *own = to_host && way.at == cable.peer ? "CA" : "SW";
        const char *far = to_host && way.at == cable.at ? "CA" : "SW";
        char line[300] = "";
        if (GetParam()) {
          shk_format(line, sizeof line, "%s 9 %2d 0x%s %.2s %s - %s 9 %2d 0x%s ( '%s' - '%s' )\n",
                     own, way.port, guid(way.at).c_str(), rate.c_str(), rate.c_str() + 2, far,
                     way.peer_port, guid(way.peer).c_str(), way.at.c_str(), way.peer.c_str());
        } else if (own[0] == 'S') {
          shk_format(line, sizeof line,
                     "Switch 40 \"S-%s\" # \"%s\" lid 9\n[%d] \"%c-%s\"[%d] # \"%s\" lid 9 %s\n",
                     guid(way.at).c_str(), way.at.c_str(), way.port, far[0] == 'S' ? 'S' : 'H',
                     guid(way.peer).c_str(), way.peer_port, way.peer.c_str(), rate.c_str());
        }
        text += line;
      }
    }
    return text;
  }

  void Run(const char *list, const std::vector<const char *> &rails = {"mlx5_0"}) {
    shk_result_free(&result_);
    shk_hostlist_t *hosts = nullptr;
    ASSERT_EQ(shk_hostlist_parse(list, &hosts, nullptr), SHK_OK);
    for (uint32_t i = 0; i < shk_hostlist_count(hosts); i++) {
      shk_result_add_host(&result_, shk_hostlist_name(hosts, i), shk_hostlist_name(hosts, i));
    }
    shk_hostlist_destroy(hosts);
    for (const char *rail : rails) {
      shk_rail_row_t row = {};
      row.rail = rail;
      shk_result_add_row(&result_, offsetof(shk_rows_t, pingpong), &row);
    }
  }

  shk_finding_t *Measure(shk_kind_t kind, std::vector<uint32_t> hosts, const char *rail,
                         shk_fault_t fault = SHK_FAULT_SLOW) {
    shk_finding_t finding = {kind, fault, hosts.data(), static_cast<uint32_t>(hosts.size())};
    shk_copy_text(finding.rail, sizeof finding.rail, rail);
    shk_result_add_finding(&result_, &finding);
    return &result_.findings[result_.finding_count - 1];
  }

  // "SUBJECT FAULT RAIL @LEAF/PORT" for each finding, with a "!" if it has a cause.
  Lines Apply(const Rates &rates = {}) {
    content = Text(rates);
    shk_topology_t *topology = nullptr;
    shk_error_t error = {""};
    EXPECT_EQ(shk_topology_read(Open, "file", &topology, &error), SHK_OK) << error.text;
    shk_result_apply_cabling(&result_, topology);
    shk_topology_destroy(topology);
    Lines lines;
    for (size_t i = 0; i < result_.finding_count; i++) {
      const shk_finding_t &found = result_.findings[i];
      lines.push_back(
          std::string(found.name[0] ? found.name : result_.hosts[found.hosts[0]].label) +
          (found.fault == SHK_FAULT_MISMATCH ? " mismatch " : " measured ") + found.rail + " @" +
          found.leaf + "/" + found.switch_port + (found.cause[0] ? "!" : ""));
    }
    return lines;
  }

  Lines Judge(const char *hosts, const Rates &rates) {
    Run(hosts);
    return Apply(rates);
  }

  std::vector<Cable> cables_;
  shk_result_t result_ = {};
};

INSTANTIATE_TEST_SUITE_P(Forms, Cabling, testing::Bool());

TEST_P(Cabling, SaysWhereEachFindingIsPluggedIn) {
  Run("n[0-15]", {"mlx5_0", "mlx5_1"});
  Measure(SHK_KIND_NODE, {10}, "mlx5_1");
  Measure(SHK_KIND_NODE, {1}, "");
  Measure(SHK_KIND_LINK, {2, 3}, "mlx5_0");
  Measure(SHK_KIND_LINK, {4, 8}, "mlx5_0");
  EXPECT_EQ(Apply(),
            (Lines{"n10 measured mlx5_1 @leaf3/3", "n1 measured  @leaf0, leaf2/2, 2",
                   "n2 measured mlx5_0 @leaf0/3, 4", "n4 measured mlx5_0 @leaf0, leaf1/5, 1"}));
}

TEST_P(Cabling, GivesNoPortWhereTheRailIsNotKnown) {
  Run("n[0-15]", {"nccl"});
  Measure(SHK_KIND_NODE, {10}, "nccl");
  EXPECT_EQ(Apply(), Lines{"n10 measured nccl @leaf1/"});
}

TEST_P(Cabling, NamesANodeWhoseLinkIsDegraded) {
  for (const char *rate : {"1xHDR", "2xHDR", "4xEDR", "4xSDR"}) {
    for (const char *hosts : {"n[0-15]", "n[2-3]"}) {
      EXPECT_EQ(Judge(hosts, {{"leaf0/3", rate}}), Lines{"n2 mismatch mlx5_0 @leaf0/3!"}) << rate;
    }
  }
  EXPECT_STREQ(result_.findings[0].cause,
               "the link from n2 mlx5_0 runs at 4xSDR (10 Gb/s), and others like it at 4xHDR (200 "
               "Gb/s)");
  EXPECT_EQ(result_.hosts[0].blame, SHK_HOST_FAULTY);
  EXPECT_EQ(result_.checks[0].status, SHK_CHECK_FAIL);
  EXPECT_EQ(Apply({{"leaf0/3", "4xSDR"}}).size(), 1) << "as when a saved result is read again";
}

TEST_P(Cabling, NamesASwitchWhoseUplinkIsDegraded) {
  EXPECT_EQ(Judge("n[0-15]", {{"leaf1/22", "2xHDR"}}), Lines{"leaf1 mismatch mlx5_0 @/22!"});
  EXPECT_NE(strstr(result_.findings[0].cause, "leaf1 port 22 to spine1 port 2"), nullptr);
  EXPECT_EQ(result_.findings[0].host_count, 8);
  EXPECT_EQ(result_.hosts[8].blame, SHK_HOST_AFFECTED);
  EXPECT_EQ(result_.hosts[7].blame, SHK_HOST_UNTESTED);
  EXPECT_EQ(Judge("n[0-15]", {{"leaf1/22", "1xHDR"}, {"leaf1/23", "1xHDR"}}),
            Lines{"leaf1 mismatch mlx5_0 @/22, 23!"});
}

TEST_P(Cabling, IgnoresLinksThatTheRunDoesNotUse) {
  cables_.push_back({"leaf0", 11, "storage1 mlx5_0", 1});
  cables_.push_back({"spine0", 11, "manager mlx5_0", 1});
  cables_.push_back({"leaf0", 41, "Mellanox Technologies Aggregation Node", 1});
  for (const char *cable :
       {"leaf0/11", "spine0/11", "leaf0/41", "leaf2/3", "leaf3/21", "leaf1/8"}) {
    EXPECT_EQ(Judge("n[0-14]", {{cable, "1xEDR"}}), Lines{}) << cable;
  }
  EXPECT_EQ(Judge("n[0-7]", {{"leaf0/21", "1xEDR"}}), Lines{}) << "no traffic leaves the leaf";
}

TEST_P(Cabling, AcceptsSplitPortsAndGenerations) {
  EXPECT_EQ(Judge("n[0-2,4-15]", {{"leaf0/3", "2xHDR"}, {"leaf0/4", "2xHDR"}}), Lines{});
  EXPECT_EQ(Judge("n[0-15]", {{"leaf0/2", "2xHDR"}, {"leaf0/3", "2xHDR"}}).size(), 2)
      << "these are not the halves of one port";
  EXPECT_EQ(Judge("n[0-15]", {{"leaf0/3", "4xNDR"}}), Lines{});
  EXPECT_EQ(Judge("n[0-15]", {{"leaf0/3", "4x???"}}), Lines{});
  Rates scattered;
  Rates old_leaf;
  for (int port : {1, 2, 3, 4, 5, 6, 7, 8, 21, 22, 23}) {
    old_leaf["leaf1/" + std::to_string(port)] = "4xEDR";
    scattered["leaf" + std::to_string(port % 2) + "/" + std::to_string(port % 5 + 1)] = "4xEDR";
  }
  EXPECT_EQ(Judge("n[0-8]", old_leaf), Lines{});
  EXPECT_EQ(Judge("n[0-15]", scattered), Lines{});
  old_leaf["leaf1/2"] = "4xFDR";
  EXPECT_EQ(Judge("n[0-15]", old_leaf), Lines{"n9 mismatch mlx5_0 @leaf1/2!"});
}

TEST_P(Cabling, GivesOneFindingForOneCause) {
  Run("n[0-15]", {"mlx5_0", "mlx5_1"});
  Measure(SHK_KIND_NODE, {2}, "mlx5_0");
  Measure(SHK_KIND_NODE, {2}, "mlx5_1");
  Measure(SHK_KIND_NODE, {2}, "mlx5_0", SHK_FAULT_CORRUPT);
  EXPECT_EQ(Apply({{"leaf0/3", "2xHDR"}}),
            (Lines{"n2 measured mlx5_0 @leaf0/3!", "n2 measured mlx5_1 @leaf2/3",
                   "n2 measured mlx5_0 @leaf0/3"}));
}

TEST_P(Cabling, DecidesWhatTheMeasurementCouldNot) {
  Run("n[0-1]");
  Measure(SHK_KIND_LINK, {0, 1}, "mlx5_0");
  EXPECT_EQ(Apply({{"leaf0/2", "2xHDR"}}), Lines{"n1 mismatch mlx5_0 @leaf0/2!"});
  EXPECT_EQ(result_.hosts[0].blame, SHK_HOST_UNTESTED);

  Run("n[6-9]");
  shk_finding_t *measured = Measure(SHK_KIND_SWITCH, {0, 1}, "mlx5_0");
  strcpy(measured->name, "leaf0");
  strcpy(measured->alternative, "leaf1");
  EXPECT_EQ(Apply({{"leaf1/21", "1xHDR"}}), Lines{"leaf1 mismatch mlx5_0 @/21!"});
}

TEST_P(Cabling, NamesANodeWhoseRailsAreSwapped) {
  std::swap(cables_[2].peer, cables_[24].peer);
  Run("n[0-15]", {"mlx5_0", "mlx5_1"});
  EXPECT_EQ(Apply(), Lines{"n2 mismatch  @leaf2, leaf0/3, 3!"});
  EXPECT_STREQ(result_.findings[0].cause, "the cables of mlx5_0 and mlx5_1 are swapped on n2");
  EXPECT_EQ(Apply().size(), 1);

  for (int i : {0, 4, 6}) {
    std::swap(cables_[i].peer, cables_[22 + i].peer);
  }
  Run("n[0-15]", {"mlx5_0", "mlx5_1"});
  EXPECT_EQ(Apply(), Lines{}) << "each leaf now serves both rails";
}

}  // namespace
