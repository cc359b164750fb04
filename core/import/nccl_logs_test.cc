#include <gmock/gmock.h>

#include <functional>
#include <numeric>

#include "core/import/judged.h"

namespace {

using testing::HasSubstr;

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

// The two halves of each row.
string Halves(const string &log) {
  const Judged judged({log});
  EXPECT_EQ(judged.Outline(), "pass healthy=n[1-2]") << log;
  string all;
  SHK_EACH (row, judged.result.rows.collectives) {
    all += testing::PrintToString(row->time_us) + "/" +
           (row->in_place == nullptr ? "-" : testing::PrintToString(row->in_place->time_us)) + " ";
  }
  return all;
}

TEST(NcclLog, ReadsRowsThatOtherOutputBreaksUp) {
  const string start = "  8  2  float  sum  -1", apart = "  20.5  1.25  2.50  0",
               in_place = "  21.5  1.00  2.00  0";
  const string rccl = kHead.substr(0, kHead.size() - 1) + " algo proto nchannels timestamp\n";
  for (const string &table : {
           kHead + start + "[1767323045.1] [n1:7:0] ucp.c:1 UCX WARN 1 2\n" + apart + in_place +
               "\n",
           kHead + start + apart + "2026-01-02 03:04:05 W a warning\n1 2 3 4\n" + in_place + "\n",
           kHead + start + apart + "x1000c0s1b0n0:5:5 [0] a message\n" + in_place +
               "libibverbs: x\n",
           kHead + "waiting for 2 nodes..." + kRow + "#" + kWrongRow,
           rccl + start + apart + in_place + "    RING    SIMPLE          32\n",
           rccl + start + apart + in_place + "COLLNET_DIRECT        LL           2\n",
           rccl + start + apart + in_place +
               "  2026-01-02 03:04:05     N/A       N/A         N/A\n",
           kHead + "# (B) (elements) (ms) (GB/s) (GB/s)\n" + start + " 0.0205 1 2 0 0.0215 1 2 0\n",
       }) {
    EXPECT_EQ(Halves(kTwo + table + kGood), "20.5/21.5 ") << table;
  }
  EXPECT_EQ(Halves(kTwo + kHead + start + apart + "  21.5  1.\n" + kRow + kGood),
            "20.5/- 20.5/21.5 ");

  const string tag = "[1,0]<stdout>:";
  const auto tagged = [&](const string &row) { return Prefixed(tag, kTwo + kHead + row + kGood); };
  for (size_t at = 0; at < kRow.size(); at++) {
    EXPECT_EQ(Halves(tagged(string(kRow).insert(at, tag))), "20.5/21.5 ") << at;
  }
  EXPECT_EQ(Halves(tagged(start + "[1,1]<stderr>:a 3 4 b" + tag + apart + in_place + "\n")),
            "20.5/21.5 ");

  string bare = kTwo + kHead + kRow + kGood;
  for (size_t at = bare.find("# "); at != string::npos; at = bare.find("# ")) {
    bare.erase(at, 1);
  }
  EXPECT_EQ(Halves(bare), "20.5/21.5 ");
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
      {table + kGood, "incomplete"},
      {kOne + kHead + "8 2 float sum -1 9.5 40.00 75.00 7 9.5 40.00 75.00 0\n" + kBad,
       "fail affected=n1 findings=1"},
      {last_rank + first_rank.substr(first_rank.find("#  Rank")) + table + kBad,
       "fail faulty=n1 findings=1"},
      {kOne + kHead + Ranks("n2", "n2") + table + kGood + kRow + kGood,
       "incomplete untested=n[1-2]"},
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

// A test of two ranks on each of the nodes, which are numbered.
string Log(const std::vector<int> &nodes, double rate, const string &program = "all_reduce",
           const string &gpu = "Some GPU", int largest = 27, int wrong = 0) {
  string log = "# Collective test starting: " + program + "_perf\n";
  for (size_t rank = 0; rank < 2 * nodes.size(); rank++) {
    log += "#  Rank " + std::to_string(rank) + " Pid 7 on n" + std::to_string(nodes[rank / 2]) +
           " device " + std::to_string(rank % 2) + " [0x1a] " + gpu + "\n";
  }
  log += kHead;
  for (int power = 26; power <= largest; power++) {
    const string half =
        " 99.5 " + std::to_string(rate) + " " + std::to_string(rate) + " " + std::to_string(wrong);
    log += std::to_string(1L << power) + " 2 float sum -1" + half + half + "\n";
  }
  return log + (wrong > 0 ? kBad : kGood);
}

using Logs = std::vector<string>;

Logs operator+(Logs first, const Logs &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Logs AllPairs(int count, const std::function<string(int, int)> &log) {
  Logs logs;
  for (int a = 1; a <= count; a++) {
    for (int b = a + 1; b <= count; b++) {
      logs.push_back(log(a, b));
    }
  }
  return logs;
}

Logs PairsWithSlowThird(int count, const string &program = "all_reduce") {
  return AllPairs(count,
                  [&](int a, int b) { return Log({a, b}, a == 3 || b == 3 ? 20 : 40, program); });
}

shk_expectations_t Expecting(double rate) {
  return {nullptr, {0, 0, 0, rate * 1e9}, "some"};
}

TEST(NcclLogs, NameTheSlowNodeOnceWithOrWithoutAnExpectation) {
  const Logs singles = {Log({1}, 400), Log({2}, 395), Log({3}, 300), Log({4}, 402)};
  const Logs groups = {Log({1, 2, 3}, 20), Log({1, 2, 4}, 40), Log({1, 3, 4}, 20),
                       Log({1, 2, 4}, 41)};
  const Logs shorter = {Log({1}, 400), Log({2}, 395), Log({3}, 300, "all_reduce", "Some GPU", 26),
                        Log({4}, 402, "all_reduce", "Some GPU", 28)};
  for (const Logs &logs :
       {PairsWithSlowThird(4), singles, groups, shorter,
        PairsWithSlowThird(4) + PairsWithSlowThird(4, "alltoall") + singles + groups}) {
    const char *const outline = "fail faulty=n3 healthy=n[1-2,4] findings=1";
    const Judged judged(logs);
    EXPECT_EQ(judged.Outline(), outline) << judged.Words();
    EXPECT_EQ(judged.Rows("findings", {"metric", "unit"}), "busbw GB/s;");
    EXPECT_EQ(Judged({judged.Json()}).Json(), judged.Json());
    EXPECT_EQ(Judged(logs, Expecting(30)).Outline(), outline);
    EXPECT_EQ(Judged({judged.Json()}, Expecting(30)).Outline(), outline);
    EXPECT_EQ(Judged({std::accumulate(logs.begin(), logs.end(), string())}).Outline(), outline);
  }
  EXPECT_EQ(Judged(PairsWithSlowThird(4)).Rows("findings", {"measured", "expected"}), "20.0 40.0;");
}

TEST(NcclLogs, CountOnceBesideASavedMergeOfThem) {
  const Logs logs =
      AllPairs(5, [](int a, int b) { return Log({a, b}, a == 2 && b == 4 ? 24 : 40); });
  const Logs merge = {Judged(logs).Json()};
  for (const Logs &files : {logs + merge, merge + logs, merge + merge + Logs{Log({1, 5}, 41)}}) {
    EXPECT_EQ(Judged(files).Outline(), "pass healthy=n[1-5]");
  }
  EXPECT_THAT(Judged(logs + merge).Words(), HasSubstr("10 tests beside their like"));
}

TEST(NcclLogs, HoldANodeToAnExpectationOnlyIfItsPeersMeetIt) {
  const Logs logs =
      AllPairs(5, [](int a, int b) { return Log({a, b}, a == 3 || b == 3 ? 36 : 40); });
  EXPECT_EQ(Judged(logs).Outline(), "pass healthy=n[1-5]");
  EXPECT_EQ(Judged(logs, Expecting(38)).Outline(), "fail faulty=n3 healthy=n[1-2,4-5] findings=1");
  EXPECT_EQ(Judged(logs, Expecting(45)).Outline(), "fail affected=n[1-5] findings=1");
}

TEST(NcclLogs, AccuseNobodyWhomTheTestsCannotSingleOut) {
  const auto one_pair = [](double rate) {
    return AllPairs(5, [&](int a, int b) { return Log({a, b}, a == 2 && b == 4 ? rate : 40); });
  };
  const string other = "Another GPU";
  string partly_listed = Log({3}, 20);  // its bandwidths are those of four ranks
  partly_listed.replace(partly_listed.rfind("20.0"), 2, "30");
  string on_other_gpus = Log({3}, 200);
  on_other_gpus.replace(on_other_gpus.rfind("0x1a"), 4, "0x9b");
  const std::pair<Logs, const char *> rows[] = {
      {{Log({1, 2}, 40), Log({3, 4}, 22), Log({5, 6}, 41)},
       "fail affected=n[3-4] healthy=n[1-2,5-6] findings=1"},
      {{Log({1, 2, 3}, 40), Log({3, 4, 5}, 20)}, "fail affected=n[4-5] healthy=n[1-3] findings=1"},
      {{Log({1}, 400), Log({2}, 400), Log({2}, 200), Log({3}, 400)},
       "fail affected=n2 healthy=n[1,3] findings=1"},
      {{Log({1, 2}, 40), Log({3, 4}, 26), Log({5, 6}, 41)}, "pass healthy=n[1-6]"},
      {one_pair(24), "pass healthy=n[1-5]"},
      {one_pair(10), "fail affected=n[2,4] healthy=n[1,3,5] findings=1"},
      {one_pair(24) + one_pair(24), "fail affected=n[2,4] healthy=n[1,3,5] findings=1"},
      // Tests that are not alike.
      {{Log({1}, 400), Log({2}, 400), Log({3}, 200, "all_reduce", other)}, "pass healthy=n[1-3]"},
      {{Log({1}, 400), Log({2}, 400), Log({3}, 200, "alltoall"), Log({1, 2}, 40)},
       "pass healthy=n[1-3]"},
      {{Log({1}, 400), Log({1}, 200), Log({2}, 400), Log({2}, 200)}, "pass healthy=n[1-2]"},
      {{Log({1}, 400), Log({2}, 400), on_other_gpus}, "pass healthy=n[1-3]"},
      {{Log({1}, 400), Log({2}, 400), partly_listed}, "pass healthy=n[1-3]"},
  };
  for (const auto &[logs, outline] : rows) {
    EXPECT_EQ(Judged(logs).Outline(), outline) << Judged(logs).Words();
  }
  EXPECT_THAT(Judged(one_pair(24)).Words(), HasSubstr("24 GB/s, and 40 in like tests"));
  EXPECT_THAT(Judged(rows[7].first).Words(), HasSubstr("the speed of 1 test is not judged"));
}

TEST(NcclLogs, TolerateWhatHealthyPairsLoseBetweenSwitches) {
  const auto logs = [](int slow) {
    unsigned seed = 1;
    return AllPairs(16, [&](int a, int b) {
      seed = (seed * 1103515245U) + 12345U;
      const double healthy = a % 2 == b % 2 ? 24 : 15 + ((seed >> 16U) % 60 / 10.0);
      return Log({a, b}, a == slow || b == slow ? healthy / 2 : healthy);
    });
  };
  EXPECT_EQ(Judged(logs(0)).Outline(), "pass healthy=n[1-16]") << Judged(logs(0)).Words();
  EXPECT_THAT(Judged(logs(0)).Words(), HasSubstr("s\nand 71 more that passed;"));
  EXPECT_EQ(Judged(logs(5)).Outline(), "fail faulty=n5 healthy=n[1-4,6-16] findings=1")
      << Judged(logs(5)).Words();
}

TEST(NcclLogs, AccuseNoNodeOfTwoGroupsThatAreSlowWithEachOther) {
  Logs logs = AllPairs(17, [](int a, int b) {
    const bool is_missing = b == 8 && a < 6 && a % 2 == 1;
    return is_missing ? "" : Log({a, b}, a % 2 == b % 2 ? 24 : 5.2 + ((a * b) % 5 / 2.0));
  });
  logs.erase(std::remove(logs.begin(), logs.end(), ""), logs.end());
  EXPECT_EQ(Judged(logs).Outline(), "fail affected=n[1-17] findings=1") << Judged(logs).Words();
}

TEST(NcclLogs, AccuseANodeOfARingOnlyBelowWhatDistanceCosts) {
  const auto ring = [](double rate) {
    Logs logs;
    for (int a = 1; a <= 8; a++) {
      logs.push_back(Log({a, (a % 8) + 1}, a == 2 || a == 3 ? rate : 40));
    }
    return Judged(logs).Outline();
  };
  EXPECT_EQ(ring(26), "fail affected=n3 healthy=n[1-2,4-8] findings=1");
  EXPECT_EQ(ring(20), "fail faulty=n3 healthy=n[1-2,4-8] findings=1");
}

TEST(NcclLogs, NameTheNodeThatAllWrongValuesHaveInCommon) {
  const auto logs = [](const std::function<bool(int, int)> &is_wrong) {
    return AllPairs(4, [&](int a, int b) {
      return Log({a, b}, 40, "all_reduce", "Some GPU", 27, is_wrong(a, b));
    });
  };
  EXPECT_EQ(Judged(logs([](int a, int b) { return b == 3 && a < 3; })).Outline(),
            "fail faulty=n3 healthy=n[1-2,4] findings=1");
  EXPECT_EQ(Judged(logs([](int a, int) { return a == 3; })).Outline(),
            "fail affected=n[3-4] healthy=n[1-2] findings=1");
  EXPECT_THAT(Judged(logs([](int, int) { return true; })).Outline(),
              HasSubstr("fail affected=n[1-4] "));
}

TEST(NcclLogs, CountTheOtherTestsOfTheNodesOfOneThatWasCut) {
  const auto cut = [](const string &log) { return log.substr(0, log.find("# Out of")); };
  const Logs whole = AllPairs(3, [](int a, int b) { return Log({a, b}, 40); });
  const Judged one(whole + Logs{cut(Log({1, 2}, 4))});
  EXPECT_EQ(one.Outline(), "incomplete healthy=n[1-3]");
  EXPECT_THAT(one.Words(),
              HasSubstr("file:1: the log ends before the test does; it ran on n[1-2]"));
  EXPECT_EQ(
      Judged(whole + Logs{cut(Log({1, 4}, 40)), cut(Log({2, 4}, 40)), Log({4}, 400)}).Outline(),
      "incomplete healthy=n[1-3] untested=n4");
  EXPECT_THAT(Judged({kHead + kRow + kGood}).Words(), HasSubstr("the log names no node"));
}

}  // namespace
