#include <gmock/gmock.h>

#include "core/import/heading.h"
#include "core/import/judged.h"

namespace {

using testing::HasSubstr;

TEST(Heading, GivesTheQuantityAndTheUnit) {
  const auto rate = SHK_QUANTITY_BANDWIDTH, time = SHK_QUANTITY_LATENCY, size = SHK_QUANTITY_SIZE;
  const std::tuple<const char *, shk_quantity_t, double> rows[] = {
      {"bandwidth_GBps", rate, 1e9},
      {"BANDWIDTHGBPS", rate, 1e9},
      {"bandwidth_gbs", rate, 1e9},
      {"Bandwidth (MB/s)", rate, 1e6},
      {"Mbytes/sec", rate, 1e6},
      {"BW average[MiB/sec]", rate, 1 << 20},
      {"throughput_Gbps", rate, 1e9 / 8},
      {"tx Mbits / second", rate, 1e6 / 8},
      {"bits_per_second", rate, 1.0 / 8},
      {"busbw_GB_s", rate, 1e9},
      {"bandwidth", rate, 0},
      {"bandwidth (MB)", rate, 0},
      {"bw_furlongs/s", rate, 0},
      {"lat(us)", time, 1e3},
      {"Time [usec]", time, 1e3},
      {"Latency (\u00b5s)", time, 1e3},
      {"Latency (\u03bcs)", time, 1e3},
      {"Latency (\xB5s)", time, 1e3},
      {"AvgLatencyMs", time, 1e6},
      {"latency_s", time, 1e9},
      {"t_typical[nsec]", time, 1},
      {"latency_min", time, 0},
      {"#bytes", size, 1},
      {"Message size (KiB)", size, 1024},
      {"bytes_sent", SHK_QUANTITY_UNKNOWN, 0},
      {"time", SHK_QUANTITY_UNKNOWN, 0},
      {"hops", SHK_QUANTITY_UNKNOWN, 0},
      {"rtt_us", SHK_QUANTITY_OTHER_TIME, 0},
      {"time_s", SHK_QUANTITY_CONTEXT, 0},
      {"expected_bandwidth_GBps", SHK_QUANTITY_CONTEXT, 0},
      {"t_stdev[usec]", SHK_QUANTITY_CONTEXT, 0},
  };
  for (const auto &[text, quantity, unit] : rows) {
    EXPECT_EQ(shk_heading_read(text).quantity, quantity) << text;
    EXPECT_DOUBLE_EQ(shk_heading_read(text).unit, unit) << text;
  }
}

// A row for each pair of five nodes, with those cells; and others for the pairs of n2.
string Rows(const string &usual, const string &of_n2, const string &between = ",") {
  string text;
  for (int from = 0; from < 5; from++) {
    for (int to = 0; to < 5; to++) {
      text += from == to ? ""
                         : "n" + std::to_string(from) + between + "n" + std::to_string(to) +
                               between + (from == 2 || to == 2 ? of_n2 : usual) + "\n";
    }
  }
  return text;
}

const char kSlow[] = "fail faulty=n2 healthy=n[0-1,3-4] findings=1";
const char kWell[] = "pass healthy=n[0-4]";

void ExpectSlow(const string &text, const string &figures = "3.0 GB/s;") {
  const Judged judged({text});
  EXPECT_EQ(judged.Outline(), kSlow) << text;
  EXPECT_EQ(judged.Rows("findings", {"measured", "unit"}), figures) << text;
}

TEST(PairsCsv, ReadsTheUnitFromTheHeadingOrTheCell) {
  ExpectSlow("src,dst,Latency (us),Bandwidth (MB/s)\n" + Rows("1.5,12000", "1.5,3000"));
  ExpectSlow("src,dst,latency,bandwidth\n,,us,MB/s\n" + Rows("1.5,12000", "1.5,3000") +
             "Total,,30,168000\n");
  EXPECT_THAT(Judged({"src,dst,bw_GBps\n,,MB/s\n"}).Outline(),
              HasSubstr("file:2: the row has no src"));
  ExpectSlow("src;dst;lat_us;bw_GBps\n" + Rows("1.5;12.000", "1.5;3.000", ";"));
  EXPECT_THAT(Judged({"src;dst;lat_us;bw_MBps\n" + Rows("1,5;12.000", "1,5;900", ";")}).Outline(),
              HasSubstr("file:2: column 'bw_MBps': the file has decimal commas"));
  ExpectSlow("Dates,from,to\nFrom,To,Gbit/s\n" + Rows("96", "24"));
  ExpectSlow("src,dst,bandwidth\n" + Rows("12 GB/s", "3000MB/s"));
  ExpectSlow("src,dst,BW peak[GB/s],BW average[GB/s]\n" + Rows("12,12", "12,3"));
  ExpectSlow("src,dst,algbw GB/s,busbw GB/s\n" + Rows("6,12", "1.5,3"));
  ExpectSlow("src,dst,latency_ms\n" + Rows("0.002", "0.02"), "20.0 us;");
  EXPECT_EQ(Judged({"src,dst,size (MiB),bw_GBps\n" + Rows("0.5,1", "0.5,1")})
                .Rows("node_figures", {"bytes"}),
            "524288;524288;");
}

TEST(PairsCsv, CountsTheRowsAboveALateHeader) {
  for (const string between : {",", "\t", ", "}) {
    const string rows = Rows("12000", "3000", between);
    const string header = "src" + between + "dst" + between + "bandwidth(Mbytes/sec)\n";
    const string title = "Date" + between + "2026-01-02" + between + "x\nRun,7,2\n\"open,a,1\n";
    ExpectSlow(title + rows + header);
    const size_t third = rows.find("n2" + between + "n0");
    EXPECT_THAT(Judged({rows.substr(0, third) + header + rows.substr(third)}).Words(),
                HasSubstr("20 saved readings"));
  }
}

TEST(PairsCsv, DropsNoColumnInSilence) {
  const std::tuple<const char *, const char *, bool> columns[] = {
      {"Note", "cable 3.5 m", true},   {"iteration", "7", true},
      {"time", "1767323045.25", true}, {"duration_s", "1.5", true},
      {"lat_max_us", "9.5", true},     {"result", "PASS", true},
      {"result", "FAILED", false},     {"bandwidth", "12000", false},
      {"score", "11.5", false},        {"speed", "12GB/s", false},
      {"passed", "True", true},        {"passed", "False", false},
      {"errors", "0", true},           {"#wrong", "17", false},
      {"exit_code", "1", false},       {"speed", "3000", false},
      {"rtt_us", "3", false},          {"loaded_latency_us", "3", false},
  };
  for (const auto &[heading, cell, passes] : columns) {
    const string cells = string("1.5,") + cell;
    const Judged judged({string("src,dst,latency_us,") + heading + "\n" + Rows(cells, cells)});
    EXPECT_EQ(judged.Outline(), passes ? kWell : "incomplete healthy=n[0-4]") << heading;
    EXPECT_THAT(judged.Words(), HasSubstr(string("'") + heading + "'"));
  }
  EXPECT_THAT(Judged({"src,dst,bandwidth\nn1,n2,5\n"}).Outline(),
              HasSubstr("file:2: the column 'bandwidth' has no unit"));
}

TEST(PairsCsv, HoldsNoBandwidthThatMayBeBitsToAnExpectation) {
  const string text = "src,dst,bandwidth_gbps\n" + Rows("96", "96");
  EXPECT_EQ(Judged({text}).Outline(), kWell);
  EXPECT_EQ(Judged({text}, {nullptr, {0, 0, 0, 20e9}, "20"}).Outline(),
            "incomplete healthy=n[0-4]");
}

TEST(PairsCsv, PassesNoHostThatLacksAFigureWhichTheOthersHave) {
  const string header = "src,dst,latency_us,bandwidth_GBps\n";
  for (const char *of_n2 : {"1.5,N/A", "1.5,0", ",12"}) {
    EXPECT_EQ(Judged({header + Rows("1.5,12", of_n2)}).Outline(),
              "incomplete healthy=n[0-1,3-4] untested=n2")
        << of_n2;
  }
  EXPECT_EQ(Judged({header + Rows("1.5,", "1.5,") + "n0,n1,,12\n"}).Outline(), kWell);
}

TEST(PairsCsv, SinglesOutNeitherOfTwoHalvesThatAreSlowWithEachOther) {
  string text = "src,dst,bandwidth_GBps\n";
  for (int from = 0; from < 9; from++) {
    for (int to = from + 1; to < 9; to++) {
      const double rate = ((from < 5) == (to < 5) ? 24 : 18) * (0.98 + 0.01 * (from * to % 5));
      text += "n" + std::to_string(from) + ",n" + std::to_string(to) + "," + std::to_string(rate) +
              "\n";
    }
  }
  const Judged judged({text});
  EXPECT_EQ(judged.Outline(), "pass healthy=n[0-8]");
  EXPECT_THAT(judged.Words(), HasSubstr("--topology"));
}

TEST(PairsTable, ReadsTheUnitFromTheHeaderOrTheTitle) {
  const string title = "Ring Ping Pong Bandwidth Results (16777216 bytes)\n";
  const string rows = Rows("12000.00", "3000.00", "  ");
  ExpectSlow(title + "Source  Destination  Mbytes/sec\n" + rows);
  ExpectSlow(title + rows);
  ExpectSlow("Ring Ping Pong Results (1024 bytes)\n" + Rows("1.50", "1.50", " ") + title + rows);
  ExpectSlow("src dst Bandwidth [GB/s]\n" + Rows("12", "3", " "));
  ExpectSlow(title +
             "Source Destination Mbytes/sec\nn0 n1 12000\nn1 n2 3000\nn2 n3 3000\nn3 n4 12000\nn4 "
             "n0 12000\n");
}

TEST(PairsTable, WithNoUnitPassesOnlyIfItWouldAsBandwidthsToo) {
  for (const string &text : {Rows("12000.00", "3000.00", " "), Rows("12000.00", "12000.00", " "),
                             Rows("1.50", "1.50", " ") + "n0 n1 0.50\n",
                             "Source Destination Bandwidth\n" + Rows("12", "12", " ")}) {
    const Judged judged({text});
    EXPECT_EQ(judged.Outline(), "incomplete untested=n[0-4]") << text;
    EXPECT_THAT(judged.Words(), HasSubstr("INCOMPLETE: file: a table with no unit"));
  }
  EXPECT_EQ(Judged({Rows("1.50", "1.52", " ")}).Outline(), kWell);
  ExpectSlow(Rows("1.50", "9.00", " "), "9.0 us;");
}

}  // namespace
