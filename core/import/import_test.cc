#include "core/import/import.h"

#include <gtest/gtest.h>
#include <jansson.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/report/escape.h"
#include "core/report/formats.h"

namespace {

using std::string;

string Take(shk_text_t *text) {
  const string copy = shk_text_get(text);
  shk_text_free(text);
  return copy;
}

// Files, judged together.
struct Judged {
  explicit Judged(const std::vector<string> &files, const shk_expectations_t &expectations = {}) {
    shk_import_t importer = {};
    bool read = true;
    for (const string &bytes : files) {
      shk_lines_t lines = {{"file"}, -1};
      shk_text_add_bytes(&lines.unread, bytes.data(), bytes.size());
      read = read && shk_import_read(&importer, &lines, &error) == SHK_OK;
      shk_lines_free(&lines);
    }
    accepted = read && shk_import_judge(&importer, &expectations, &result, &error) == SHK_OK;
    shk_import_free(&importer);
  }
  ~Judged() { shk_result_free(&result); }

  string Json() const {
    shk_text_t text = {};
    shk_report_json(&result, &text);
    return Take(&text);
  }

  // As in "fail faulty=n1 healthy=n2 findings=1".
  string Outline() const {
    static const char *const verdicts[] = {"pass", "fail", "incomplete"};
    static const char *const states[] = {"untested", "healthy", "affected", "faulty"};
    string outline = accepted ? verdicts[shk_result_verdict(&result)] : error.text;
    for (int state = SHK_HOST_FAULTY; state >= 0; state--) {
      shk_text_t nodes = {};
      shk_result_list_nodes(&result, shk_host_state_t(state), false, &nodes);
      const string list = Take(&nodes);
      outline += list.empty() ? "" : string(" ") + states[state] + "=" + list;
    }
    return outline +
           (result.finding_count > 0 ? " findings=" + std::to_string(result.finding_count) : "");
  }

  // The named members of each row of a section.
  string Rows(const char *section, const std::vector<const char *> &keys) const {
    json_t *root = json_loads(Json().c_str(), 0, nullptr);
    const json_t *rows = json_object_get(root, section);
    string all;
    for (size_t i = 0; i < json_array_size(rows); i++) {
      for (const char *key : keys) {
        char *text = json_dumps(json_object_get(json_array_get(rows, i), key),
                                JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
        all += string(text == nullptr ? "-" : text) + (key == keys.back() ? ";" : " ");
        free(text);
      }
    }
    json_decref(root);
    all.erase(std::remove(all.begin(), all.end(), '"'), all.end());
    return all;
  }

  shk_result_t result = {};
  shk_error_t error = {""};
  bool accepted = false;
};

string Ranks(const string &first, const string &second) {
  return "# nThread 1 nGpus 1 minBytes 8 maxBytes 8\n# Using devices\n"
         "#  Rank  0 Group  0 Pid  11 on " +
         first +
         " device  0 [0000:1a:00] Some GPU\n"
         "#  Rank  1 Group  0 Pid  12 on " +
         second + " device  1 [0000:1b:00] Some GPU\n";
}

const string kTwo = Ranks("n1", "n2");
const string kOne = Ranks("n1", "n1");
const string kHead =
    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
const string kRow = "  8  2  float  sum  -1  20.5  1.25  2.50  0  21.5  1.00  2.00  0\n";
const string kWrongRow = "  8  2  float  sum  -1  20.5  1.25  2.50  0  21.5  1.00  2.00  1e+06\n";
const string kGood = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 2.25 \n";
const string kBad = "# Out of bounds values : 1 FAILED\n# Avg bus bandwidth    : 2.25 \n";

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
