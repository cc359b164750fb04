#include "gpu/node/port_meter.h"

#include <gtest/gtest.h>

#include <map>

#include "core/base/clock.h"
#include "gpu/node/test_tree.h"

namespace {

constexpr uint64_t kMB = 1000000;
const std::string kEth = "sys/class/net/eth1/";
const std::string kPort = "sys/class/infiniband/mlx5_0/ports/1/";
const shk_port_traffic_t kOwn = {.bytes = {10 * kMB, 10 * kMB}, .packets = {200, 200}};

class PortMeter : public testing::Test {
 protected:
  void Add(const std::string &file, uint64_t rise) {
    tree_.Write(file, std::to_string(values_[file] += rise));
  }

  // TCP with an MTU of 1500, and an acknowledgement for every other packet.
  void CarryTcp(uint64_t sent, uint64_t received) {
    for (const auto &[way, data, other] :
         {std::tuple{"tx", sent, received}, std::tuple{"rx", received, sent}}) {
      const uint64_t packets = (data + other / 2) / 1448;
      Add(kEth + "statistics/" + way + "_packets", packets);
      Add(kEth + "statistics/" + way + "_bytes", data + 66 * packets);
    }
  }

  void CarryRdma(uint64_t bytes) {
    for (const std::string way : {"xmit", "rcv"}) {
      Add(kPort + "counters/port_" + way + "_packets", bytes / 1024);
      Add(kPort + "counters/port_" + way + "_data", (bytes + 62 * (bytes / 1024)) / 4);
    }
  }

  void Open(const char *nic) {
    CarryTcp(900 * kMB, 900 * kMB);
    CarryRdma(900 * kMB);
    tree_.Write(kPort + "gid_attrs/ndevs/0", "eth1");
    for (const char *name : {"packet_seq_err", "local_ack_timeout_err", "rnr_nak_retry_err",
                             "out_of_sequence", "duplicate_request"}) {
      Add(kPort + "hw_counters/" + name, 7);
    }
    shk_port_meter_open(&meter_, tree_.root(), nic);
    shk_port_meter_start(&meter_);
  }

  double OtherMB() { return (double)shk_port_meter_stop(&meter_, &kOwn).other_bytes / kMB; }

  TestTree tree_;
  std::map<std::string, uint64_t> values_;
  shk_port_meter_t meter_ = {};
};

TEST_F(PortMeter, HeadersAcknowledgementsAndRetransmissionsAreOurs) {
  Open("eth1");
  CarryTcp(10 * kMB, 10 * kMB);
  EXPECT_EQ(OtherMB(), 0);
  CarryTcp(14 * kMB, 11 * kMB);
  EXPECT_EQ(OtherMB(), 0);
}

TEST_F(PortMeter, MoreThanThatIsAnotherJobsEvenAfterManyTests) {
  Open("eth1");
  for (int i = 0; i < 50; i++) {
    CarryTcp(10 * kMB, 10 * kMB);
    ASSERT_EQ(OtherMB(), 0);
  }
  CarryTcp(10 * kMB, 13 * kMB);
  EXPECT_NEAR(OtherMB(), 2.5, 0.5);
  CarryTcp(20 * kMB, 10 * kMB);
  EXPECT_NEAR(OtherMB(), 9.5, 0.5);
}

TEST_F(PortMeter, TrafficBetweenTestsTouchesNone) {
  Open("eth1");
  CarryTcp(500 * kMB, 500 * kMB);
  shk_sleep_ns(20 * SHK_MILLISECOND);
  shk_port_meter_start(&meter_);
  CarryTcp(10 * kMB, 10 * kMB);
  EXPECT_EQ(OtherMB(), 0);
}

TEST_F(PortMeter, ADriverMayCountOurBytesLater) {
  Open("eth1");
  for (int i = 1; i <= 30; i++) {
    if (i % 10 == 0) {
      CarryTcp((i == 10 ? 93 : 100) * kMB, (i == 10 ? 93 : 100) * kMB);
    }
    EXPECT_EQ(OtherMB(), 0) << i;
  }
}

TEST_F(PortMeter, RdmaIsCountedInWordsAndMayBeSentManyTimesOver) {
  Open("mlx5_0");
  CarryRdma(10 * kMB);
  EXPECT_EQ(OtherMB(), 0);
  CarryRdma(13 * kMB);
  EXPECT_NEAR(OtherMB(), 2.5, 0.5);
  CarryRdma(80 * kMB);
  Add(kPort + "hw_counters/packet_seq_err", 30);
  EXPECT_EQ(OtherMB(), 0);
}

TEST_F(PortMeter, ADriverMayCountRdmaInItsInterfaceToo) {
  Open("mlx5_0:1");
  CarryRdma(10 * kMB);
  CarryTcp(10 * kMB, 10 * kMB);
  EXPECT_EQ(OtherMB(), 0);
}

TEST_F(PortMeter, ARocePortHasItsInterfacesErrorsAndAnUnknownNicHasNone) {
  Add(kPort + "counters/link_downed", 3);
  Add(kEth + "carrier_changes", 4);
  Open("mlx5_0");
  const shk_port_report_t report = shk_port_meter_read_errors(&meter_);
  EXPECT_EQ(std::vector(report.errors, report.errors + 3),
            (std::vector<uint64_t>{3, 4, SHK_UNKNOWN}));
  EXPECT_NE(shk_port_meter_identity(&meter_), 0U);
  Open("cxi0");
  EXPECT_EQ(shk_port_meter_identity(&meter_), 0U);
  EXPECT_EQ(OtherMB(), 0);
}

}  // namespace
