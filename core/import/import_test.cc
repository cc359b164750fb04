#include "core/import/import.h"

#include <gtest/gtest.h>
#include <jansson.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/import/judged.h"
#include "core/report/escape.h"
#include "core/report/formats.h"

namespace {

// With ' for ".
string Saved(const string &verdict, const string &rest, const string &findings = "",
             const string &checks = "{'name': 'pingpong', 'status': 'pass'}") {
  string text = "{'schema': 1, 'verdict': '" + verdict + "', 'checks': [" + checks +
                "], 'findings': [" + findings + "], " + rest + "}";
  std::replace(text.begin(), text.end(), '\'', '"');
  return text;
}

string Faulty(const string &finding) {
  return Saved("fail", "'hosts': ['n1', 'n2']", "{'fault': 'slow', " + finding + "}");
}

string Gpu(const string &message) {
  return Faulty("'kind': 'device', 'subjects': ['n1'], 'device': 0, 'message': '" + message + "'");
}

TEST(Merge, KeepsEachFaultOnce) {
  const string good = Saved("pass", "'hosts': ['n1', 'n2']");
  const string gap =
      Saved("incomplete", "'hosts': ['n1', 'n2'], 'healthy': ['n1'], 'untested': ['n2']");
  const string failed_test = "'hosts': [], 'tests': [{'name': 'a', 'status': 'fail'}]";
  const std::tuple<string, string, const char *> merges[] = {
      {good, Gpu("fp32: 1.5"), "fail faulty=n1 healthy=n2 findings=1"},
      {Gpu("fp32: 1.5 of 20; hot"), Gpu("fp32: 12 of 20.5"),
       "fail faulty=n1 healthy=n2 findings=1"},
      {Gpu("fp32: 1.5"), Gpu("fp64: 1.5"), "fail faulty=n1 healthy=n2 findings=2"},
      {Gpu("to GPU 1: 5"), Gpu("to GPU 2: 5"), "fail faulty=n1 healthy=n2 findings=2"},
      {Faulty("'kind': 'link', 'subjects': ['n1', 'n2']"),
       Faulty("'kind': 'link', 'subjects': ['n2', 'n1']"), "fail affected=n[1-2] findings=1"},
      {good,
       Saved("fail", "'hosts': ['n1/0', 'n1/1']",
             "{'kind': 'node', 'fault': 'corrupt', 'subjects': ['n1/1']}"),
       "fail faulty=n1 healthy=n2 findings=1"},
      {good,
       Saved("fail", "'hosts': ['n1/0', 'n1/1']",
             "{'kind': 'link', 'fault': 'corrupt', 'subjects': ['n1/0', 'n1/1']}"),
       "fail faulty=n1 healthy=n2 findings=1"},
      {good, gap, "pass healthy=n[1-2]"},
      {Saved("pass", "'hosts': ['n2'], 'tests': []"), gap, "incomplete healthy=n1 untested=n2"},
      {good, Saved("fail", failed_test, "", "{'name': 'suite', 'status': 'fail'}"),
       "fail healthy=n[1-2]"},
      {good, Saved("fail", failed_test), "fail healthy=n[1-2]"},
  };
  for (const auto &[first, second, outline] : merges) {
    const Judged merged({first, second});
    EXPECT_EQ(merged.Outline(), outline) << first << second;
    EXPECT_EQ(Judged({second, first}).Outline(), outline) << first << second;
    EXPECT_EQ(Judged({merged.Json()}).Json(), merged.Json());
  }
}

TEST(Merge, JoinsDirectionsDrillsAndUnknownMembers) {
  const string node = "'kind': 'node', 'subjects': ['n1'], 'part': 'cable', 'direction': ";
  const Judged ways({Faulty(node + "'tx'"), Faulty(node + "'rx'")});
  ASSERT_EQ(ways.result.finding_count, 1U);
  EXPECT_EQ(ways.result.findings[0].direction, SHK_DIRECTION_BOTH);
  EXPECT_EQ(ways.Rows("findings", {"part", "merged"}), "cable -;");

  const Judged both({Saved("pass", "'hosts': [], 'drill': 'a', 'list': [{'x': 1}], 'one': 1"),
                     Saved("pass", "'hosts': [], 'drill': 'b', 'list': [{'x': 2}], 'one': 2")});
  EXPECT_STREQ(both.result.drill, "a");
  EXPECT_STREQ(both.result.notes.items[0], "another drill: b");
  EXPECT_EQ(both.Rows("list", {"x"}) + both.Rows("merged", {"one"}), "1;2;2;");
}

TEST(Merge, DoublesNothingOfARunThatAMergeHolds) {
  const auto run = [](const string &n) {
    return Saved("pass",
                 "'hosts': ['n1'], 'run': " + n + ", 'devices': [{'value': " + n +
                     "}, {'value': " + n + "}], 'node_figures': [{'bytes': " + n + "}]",
                 "", "{'name': 'devices', 'status': 'pass', 'seconds': " + n + "}");
  };
  const string both = Judged({run("1"), run("2")}).Json();
  for (const auto &files : {std::vector{both, run("2")}, {run("1"), both}, {both, both}}) {
    const Judged again(files);
    EXPECT_EQ(again.Rows("devices", {"value", "file"}), "1 file;1 file;2 file;2 file;");
    EXPECT_EQ(again.Rows("node_figures", {"bytes"}), "1;2;");
    EXPECT_EQ(again.Rows("merged", {"run"}), "2;");
    EXPECT_EQ(again.result.check_count, 2U);
  }
}

TEST(Merge, KeepsReadingsThatAreAlikeInTwoRuns) {
  const auto run = [](const string &day, const string &seed) {
    return Saved("pass", "'hosts': ['n1'], 'run': {'started': '2027-01-0" + day +
                             "T00:00:00Z', 'seed': '" + seed +
                             "'}, 'devices': [{'value': 5}], 'switches': [{'name': 'a'}]");
  };
  for (const string &second : {run("2", "1"), run("1", "2")}) {
    const Judged both({run("1", "1"), second});
    EXPECT_EQ(both.Rows("devices", {"value"}) + both.Rows("switches", {"name"}), "5;5;a;");
    EXPECT_EQ(Judged({both.Json(), second}).Rows("devices", {"value"}), "5;5;");
  }
  const string days = Judged({run("1", "1"), run("2", "1")}).Json();
  EXPECT_EQ(Judged({run("2", "1"), days}).Rows("devices", {"value"}), "5;5;");
  EXPECT_EQ(Judged({run("1", "1"), run("1", "1")}).Rows("devices", {"value"}), "5;");
}

TEST(Merge, KeepsUnknownMembersAtEveryLevel) {
  const auto run = [](const string &n) {
    const string x = "'x': " + n;
    return Saved("fail",
                 "'hosts': ['n1'], " + x + ", 'run': {'seed': '" + n + "', " + x +
                     "}, 'devices': [{" + x + ", 'samples': [{" + x +
                     "}]}], 'node_figures': [{'hosts': {'n1': [1, 1, 0, 1, " + n + "]}}]",
                 "{'kind': 'node', 'fault': 'slow', 'subjects': ['n1'], " + x + ", 'only" + n +
                     "': 0, 'evidence': {'e" + n + "': 0}}",
                 "{'name': 'a', 'status': 'fail', 'seconds': 1, " + x + "}");
  };
  const string both = Judged({run("7"), run("8")}).Json();
  for (const auto &files : {std::vector{both}, {both, run("8")}, {run("7"), both}}) {
    const Judged again(files);
    EXPECT_EQ(again.Rows("checks", {"x"}), "7;8;");
    EXPECT_EQ(again.Rows("findings", {"x", "only7", "only8", "merged", "evidence"}),
              "7 0 0 [{file: file, x: 8}] {e7: 0, e8: 0};");
    EXPECT_EQ(again.Rows("devices", {"x", "samples"}), "7 [{x: 7}];8 [{x: 8}];");
    EXPECT_EQ(again.Rows("node_figures", {"hosts"}),
              "{n1: [1, 1, 0, 1, 7]};{n1: [1, 1, 0, 1, 8]};");
    EXPECT_EQ(again.Rows("merged", {"x", "run"}), "- {seed: 8, x: 8};8 -;");
  }
}

TEST(Expect, PassesNoHostThatLacksTheReading) {
  const shk_expectations_t rate = {nullptr, {0, 0, 0, 2e9}, "rate"};
  const shk_expectations_t latency = {nullptr, {0, 0, 0, 0, 50000}, "latency"};
  const string three =
      "src,dst,bytes,latency_us,bandwidth_GBps\n"
      "n1,n2,1048576,2,9\nn2,n3,1048576,2,9\nn3,n1,1048576,2,9\n";
  const std::tuple<string, shk_expectations_t, bool> others[] = {
      {"src,dst,latency_us\nn1,n4,2\n", rate, false},
      {"src,dst,latency_us\nn1,n4,2\n", latency, true},
      {"src,dst,bytes,bandwidth_GBps\nn1,n4,1048576,9\n", latency, false},
      {"src,dst,bytes,bandwidth_GBps\nn1,n4,65536,1\n", rate, false},
      {"src,dst,bytes,bandwidth_GBps\nn1,n4,65536,8\n", rate, true},
      {Saved("pass", "'hosts': ['n4'], 'devices': []"), rate, false},
      {Saved("pass", "'hosts': ['n4'], 'pingpong': [{'bandwidth_GBps': 9}]"), rate, true},
      {Ranks("n1", "n4") + kHead + kRow + kGood, rate, true},
  };
  for (const auto &[other, expected, passes] : others) {
    const char *outline = passes ? "pass healthy=n[1-4]" : "incomplete healthy=n[1-3] untested=n4";
    EXPECT_EQ(Judged({three, other}, expected).Outline(), outline) << other;
  }
  const string saved = Judged({three, std::get<0>(others[0])}).Json();
  EXPECT_EQ(Judged({saved}, rate).Outline(), "incomplete healthy=n[1-3] untested=n4");
  EXPECT_EQ(Judged({std::get<0>(others[0])}, rate).Outline(), "incomplete untested=n[1,4]");
}

TEST(Expect, KnowsAFindingByItsMetric) {
  const auto count = [](const string &members) {
    const string run = Saved("fail", "'hosts': ['n1'], 'pingpong': [{'bandwidth_GBps': 1}]",
                             "{'kind': 'cluster', 'fault': 'slow', " + members + "}");
    return Judged({run}, {nullptr, {0, 0, 0, 2e9}, "rate"}).Rows("findings", {"metric"});
  };
  EXPECT_EQ(count("'metric': 'busbw', 'unit': 'GB/s'"), "busbw;bandwidth;");
  EXPECT_EQ(count("'metric': 'bandwidth', 'unit': 'MB/s'"), "bandwidth;");
  EXPECT_EQ(count("'unit': 'GB/s'"), "-;");
}

TEST(Upgrade, ReadsTheMessageOnlyOfAFindingThatSaysNoMore) {
  const string device =
      "'kind': 'device', 'subjects': ['n1'], 'evidence': {'check': 'gemm'}, "
      "'message': 'slow in gemm fp32: 1; with the fabric under load'";
  const Judged old({Faulty(device)});
  EXPECT_STREQ(old.result.findings[0].metric, "fp32");
  EXPECT_TRUE(old.result.findings[0].under_load);
  const Judged typed({Faulty(device + ", 'metric': 'fp64'")});
  EXPECT_STREQ(typed.result.findings[0].metric, "fp64");
  EXPECT_FALSE(typed.result.findings[0].under_load);
}

TEST(Escape, LeavesOnlyWhatThePlaceAllows) {
  const std::tuple<shk_escape_t, const char *, string> rows[] = {
      {SHK_IN_XML_TEXT, "]]><&\"\n\u00e9\U0001F600", "]]&gt;&lt;&amp;\"\n\u00e9\U0001F600"},
      {SHK_IN_XML_ATTRIBUTE, "\"\n\x1B", "&quot;&#10;\uFFFD"},
      {SHK_IN_XML_TEXT, "\xC0\xAF\xE2\x82", "\uFFFD\uFFFD\uFFFD\uFFFD"},
      {SHK_IN_XML_TEXT, "\xED\xA0\x80\xEF\xBF\xBF", "\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD"},
      {SHK_IN_PROMETHEUS_LABEL, "\\\"\n<", "\\\\\\\"\\n<"},
  };
  for (const auto &[place, text, escaped] : rows) {
    shk_text_t out = {};
    shk_escape(place, text, &out);
    EXPECT_EQ(Take(&out), escaped);
  }
}

}  // namespace
