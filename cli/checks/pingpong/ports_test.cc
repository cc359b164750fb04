#include "cli/checks/pingpong/ports.h"

#include <gtest/gtest.h>

#include <string>

#include "core/base/clock.h"

namespace {

constexpr uint32_t kHosts = 8;

class Ports : public testing::Test {
 protected:
  void SetUp() override {
    for (uint32_t host = 0; host < kHosts; host++) {
      std::fill_n(reports_[host].errors, SHK_PORT_ERROR_COUNTERS, 100);
      shk_ports_update(&ports_, host, &reports_[host], SHK_NO_SENDER);
    }
  }

  void Raise(uint32_t host, shk_fact_t fact, int64_t rise, uint32_t sender = SHK_NO_SENDER) {
    for (size_t i = 0; i < SHK_PORT_ERROR_COUNTERS; i++) {
      reports_[host].errors[i] += shk_port_counter(i)->fact == fact ? rise : 0;
    }
    shk_ports_update(&ports_, host, &reports_[host], sender);
  }

  // A digit for each host: 1 went down, and 2 had errors.
  std::string Settle(int64_t seconds = 1) {
    shk_ports_settle(&ports_, kHosts, seconds * SHK_SECOND);
    std::string events;
    for (const shk_port_t &port : of_host_) {
      events += std::to_string(port.events);
    }
    return events;
  }

  // Other traffic, as a share of the fastest rate.
  bool Disturbs(double share, double seconds, bool waits = true) {
    const shk_port_report_t report = {.other_bytes = (uint64_t)(share * 1e8),
                                      .window_ns = SHK_SECOND / 10};
    return shk_ports_judge_traffic(&ports_, 0, &report, waits, (int64_t)(seconds * 1e9));
  }

  shk_port_t of_host_[kHosts] = {};
  shk_port_report_t reports_[kHosts] = {};
  shk_ports_t ports_ = {.of_host = of_host_, .count = kHosts, .fastest_rate = 1e9};
};

TEST_F(Ports, ALinkThatGoesDownAloneIsItsNodesFault) {
  Raise(2, SHK_FACT_CARRIER_CHANGES, 2);
  Raise(3, SHK_FACT_LINK_DOWNED, -100);
  EXPECT_TRUE(shk_ports_have_lost_links(&ports_));
  EXPECT_EQ(Settle(), "00100000");
  char text[80] = "";
  shk_port_describe_rises(&of_host_[2], text, sizeof text);
  EXPECT_STREQ(text, "carrier_changes rose by 2");
}

TEST_F(Ports, LinksThatGoDownTogetherAccuseNoNodeEvenAsTheyComeBack) {
  for (const uint32_t host : {0, 1, 2, 3}) {
    Raise(host, SHK_FACT_CARRIER_CHANGES, 1);
  }
  EXPECT_EQ(Settle(), "00000000");
  Raise(1, SHK_FACT_CARRIER_CHANGES, 1);
  Raise(1, SHK_FACT_SYMBOL_ERROR, 500);
  EXPECT_EQ(Settle(), "00000000");
  EXPECT_TRUE(of_host_[1].lost_link_with_others);
}

TEST_F(Ports, ErrorsCountOnlyBeyondWhatAHealthyLinkHas) {
  Raise(0, SHK_FACT_SYMBOL_ERROR, 1);
  Raise(1, SHK_FACT_SYMBOL_ERROR, 40);
  EXPECT_EQ(Settle(), "02000000");
  Raise(2, SHK_FACT_SYMBOL_ERROR, 40);
  Raise(3, SHK_FACT_LINK_ERROR_RECOVERY, 2);
  EXPECT_EQ(Settle(3600), "02020000");
}

TEST_F(Ports, BadPacketsAccuseOnlyThePortThatGetsThemFromEveryPartner) {
  for (uint32_t partner = 1; partner < kHosts; partner++) {
    Raise(0, SHK_FACT_RX_CRC_ERRORS, 50, partner);
    Raise(partner, SHK_FACT_RX_CRC_ERRORS, 50, 0);
    EXPECT_EQ(Settle(), partner < 3 ? "00000000" : "20000000");
  }
}

TEST_F(Ports, BadPacketsFromAnUplinkAccuseNoPortBehindIt) {
  for (uint32_t round = 0; round < 4; round++) {
    for (uint32_t host = 0; host < 4; host++) {
      Raise(host, SHK_FACT_RCV_ERRORS, 50, 4 + (host + round) % 4);
    }
    EXPECT_EQ(Settle(), "00000000");
  }
}

TEST_F(Ports, ABurstIsWaitedOutAndAJobIsNot) {
  EXPECT_FALSE(Disturbs(0.02, 1));
  EXPECT_TRUE(Disturbs(0.08, 2) && Disturbs(0.5, 4) && !Disturbs(0, 4.5) && Disturbs(0.5, 6));
  EXPECT_FALSE(of_host_[0].is_busy);
  EXPECT_TRUE(Disturbs(0.5, 9) && of_host_[0].is_busy);
}

TEST_F(Ports, FrequentBurstsAreAJobToo) {
  for (int burst = 1; burst <= 5; burst++) {
    EXPECT_TRUE(!Disturbs(0, burst) && Disturbs(0.5, burst + 0.5));
    EXPECT_EQ(of_host_[0].is_busy, burst == 5);
  }
}

TEST_F(Ports, OurOwnControlTrafficAndOtherRanksAreNoJob) {
  of_host_[0].control_bytes = 8000000;
  EXPECT_FALSE(Disturbs(0.1, 1));
  of_host_[0].is_shared = true;
  EXPECT_FALSE(Disturbs(0.9, 2));
}

}  // namespace
