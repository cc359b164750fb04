#include <gmock/gmock.h>

#include "core/import/judged.h"

namespace {

string Prefixed(const string &prefix, const string &text) {
  string out;
  for (size_t at = 0; at < text.size(); at = text.find('\n', at) + 1) {
    out += prefix + text.substr(at, text.find('\n', at) + 1 - at);
  }
  return out;
}

TEST(NcclLog, ReadsTheColumnsOfEveryVersion) {
  const string old = " time algbw busbw error time algbw busbw error\n";
  const string figures = " 20.5 1.25 2.50 0 21.5 1.00 2.00 0\n";
  const char *const usual = "sum - 20.5 2.5 0;";
  const std::pair<string, const char *> tables[] = {
      {kHead + kRow, usual},
      {kHead + "\x1B[1;32m8\u00A0\u00A02 float\x1B[0m sum -1" + figures, usual},
      {kHead + kWrongRow, "sum - 20.5 2.5 1000000;"},
      {kHead + "8 2 float 3" + figures, "none 3 20.5 2.5 0;"},
      {kHead + "8 2 float sum -1 1.2e+05 inf nan N/A 1 1 1 N/A\n", "sum - 120000.0 null null;"},
      {"# size count type redop" + old + "8 2 float sum 20.5 1.25 2.50 2e-07 1 1 1 2e-07\n",
       "sum - 20.5 2.5 null;"},
      {"# size count type redop" + old + "8 2 float 16215 1.25 2.50 N/A 1 1 1 N/A\n",
       "none - 16215.0 2.5 null;"},
      {"# size count type root" + old + "8 2 float 1" + figures, "none 1 20.5 2.5 0;"},
      {"# size count type" + old + "8 2 float" + figures, "none - 20.5 2.5 0;"},
      {"# bytes N type root time algbw busbw res\n8 2 float 0 0.021 1.25 2.50 0e+00\n",
       "none 0 21.0 2.5 0;"},
      {"# size count type redop root cputime algbw busbw #wrong i_min i_max i_p99 i_cv% cputime "
       "algbw busbw #wrong i_min i_max i_p99 i_cv% timestamp\n"
       "8 2 float sum -1 20.5 1.25 2.50 0 7 7 7 7 21.5 1 2 0 7 7 7 7 2026-01-02 03:04:05\n",
       usual},
      {kHead + "8 2 float sum -1n1:11:19 [0] NCCL INFO Connected\nn2:12:12 [1] NCCL INFO 1 2\n" +
           figures,
       usual},
      {kHead + "8 2 float sum -1 20.5 1.25 2.50 0other:1:1 [0] NCCL INFO x\n 21.5 1 2 0\n", usual},
      {kHead + "8 2 float sum -1\nn1:11:19 [0] misc.cc:1 NCCL WARN x\n" + figures, usual},
      {kHead + "8 2 float sum -1 20.5 oops\n" + kRow, usual},
  };
  for (const auto &[table, row] : tables) {
    const Judged judged({kTwo + table + kGood});
    EXPECT_EQ(judged.Rows("collectives", {"op", "root", "time_us", "busbw_GBps", "wrong"}), row)
        << table << judged.error.text;
  }
}

TEST(NcclLog, SeesThroughPrefixes) {
  for (const char *prefix :
       {"[1,0]<stdout>:", "  0: ", "[0] ", "n1: ", "2026-01-02T03:04:05.678Z ",
        "[2026-01-02 03:04:05] 0: ", "2026-01-02 03:04:05 ",
        "[pod/launcher/mpi] [1,0]<stdout>: ", "Fri Jan  2 03:04:05 2026[1,0]<stdout>:"}) {
    const Judged judged(
        {"+ /opt/alltoall_perf -b 8\n" + Prefixed(prefix, kTwo + kHead + kRow + kGood)});
    EXPECT_EQ(judged.Outline(), "pass healthy=n[1-2]") << prefix;
    EXPECT_EQ(judged.Rows("collectives", {"name", "ranks", "bytes"}), "all2all 2 8;") << prefix;
  }
}

TEST(NcclLog, BlamesOnlyANodeThatItCanSingleOut) {
  const string table = kHead + kRow;
  const string cuda = "n2: Test CUDA failure common.cu:9 ";
  const string last_rank = kOne.substr(kOne.rfind("#  Rank"));
  const string first_rank = kOne.substr(0, kOne.rfind("#  Rank"));
  const std::pair<string, const char *> logs[] = {
      {kTwo + kHead + kWrongRow + kBad, "fail affected=n[1-2] findings=1"},
      {kTwo + kHead + kWrongRow, "fail affected=n[1-2] findings=1"},
      {kOne + table + kBad, "fail faulty=n1 findings=1"},
      {kOne + table + kBad + kOne + kHead + kWrongRow + kBad, "fail faulty=n1 findings=1"},
      {last_rank + table + kBad, "fail affected=n1 findings=1"},
      {first_rank + "#  Rank 1 Pid 9 on n1 device 0 [0000:1a:00] Its namesake's\n" + table + kBad,
       "fail affected=n1 findings=1"},
      {kTwo + table + "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 2.25 FAILED\n",
       "fail affected=n[1-2] findings=1"},
      {kTwo + table + "n2: Test NCCL failure common.cu:9 'remote process exited'\n",
       "incomplete untested=n[1-2]"},
      {kTwo + table + kGood + cuda + "'out of memory'\n", "incomplete untested=n[1-2]"},
      {kTwo + table + cuda + "'uncorrectable ECC error encountered'\n",
       "fail faulty=n2 untested=n1 findings=1"},
      {cuda + "'no CUDA-capable device is detected'\n", "incomplete"},
      {kTwo + table, "incomplete untested=n[1-2]"},
      {kTwo + kHead + kGood, "incomplete untested=n[1-2]"},
      {kTwo + table + kGood + kOne + kHead + "8 2 fl", "incomplete healthy=n2 untested=n1"},
      {first_rank + table + kGood, "incomplete untested=n1"},
      {Prefixed("0: ", kOne + kHead) + Prefixed("1: ", Ranks("n2", "n2") + kHead + kRow) +
           Prefixed("0: ", kWrongRow + kBad) + Prefixed("1: ", kGood),
       "fail faulty=n1 healthy=n2 findings=1"},
      {"# shakedown, over tcp\n" + kTwo + table + kGood + "# FAIL: 1 fault in 3 nodes\n",
       "fail untested=n[1-2]"},
      {kTwo + table + kGood + "\nSource Destination Time\nn3 n4 1.50\n", "pass healthy=n[1-4]"},
  };
  for (const auto &[log, outline] : logs) {
    const Judged judged({log});
    EXPECT_EQ(judged.Outline(), outline) << log;
    EXPECT_EQ(Judged({judged.Json()}).Outline(), outline) << log;
  }
  EXPECT_EQ(Judged({Ranks("n1", "$(id)")}).Outline().find("file:4: '$(id)' is not a host"), 0U);
}

TEST(NcclLog, NoCutPasses) {
  const string log = kTwo + kHead + kRow + kGood;
  for (size_t length = 0; length <= log.rfind(':'); length++) {
    EXPECT_NE(Judged({log.substr(0, length)}).Outline().substr(0, 4), "pass") << length;
  }
}

TEST(NcclLog, MeetsExpectations) {
  const string log = kTwo + kHead + kRow;
  const shk_expectations_t strict = {nullptr, {3, 0, 0, 3e9, 20000}, "strict"};
  EXPECT_EQ(Judged({log + kGood}, {nullptr, {2, 0, 0, 2.5e9, 21000}, "mild"}).Outline(),
            "pass healthy=n[1-2]");
  const Judged failed({log + kGood}, strict);
  EXPECT_EQ(failed.Outline(), "fail affected=n[1-2] findings=3");
  EXPECT_EQ(Judged({failed.Json()}, strict).Outline(), failed.Outline());
  EXPECT_EQ(Judged({log}, {nullptr, {0, 0, 0, 3e9}, "fast"}).Outline(),
            "incomplete untested=n[1-2]");
}

}  // namespace
