#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cli/checks/suite/runner/accelerators.h"
#include "cli/checks/suite/runner/junit.h"
#include "cli/checks/suite/runner/pattern.h"
#include "cli/checks/suite/runner/plan_variables.h"
#include "cli/checks/suite/runner/suite_file.h"
#include "core/base/clock.h"
#include "gpu/node/test_tree.h"

namespace {

using namespace std::string_literals;

struct Card {
  const char *vendor;
  const char *class_code;
  const char *driver = nullptr;
};

const Card kNvidia = {"0x10de", "0x030200"};
const Card kAmd = {"0x1002", "0x120000"};
const Card kRadeon = {"0x1002", "0x030000", "amdgpu"};
const Card kGaudi = {"0x1da3", "0x120000"};
const Card kNeuron = {"0x1d0f", "0x088000"};

std::string Plug(const TestTree &tree, const std::string &address, const Card &card) {
  const std::string folder = "sys/bus/pci/devices/" + address + "/";
  tree.Write(folder + "vendor", card.vendor);
  tree.Write(folder + "class", card.class_code);
  if (card.driver != nullptr) {
    tree.Link(folder + "driver", "sys/bus/pci/drivers/"s + card.driver);
  }
  return folder;
}

void PlugSome(const TestTree &tree, int count, const Card &card) {
  for (int i = 0; i < count; i++) {
    Plug(tree, "0000:" + std::to_string(10 + i) + ":00.0", card);
  }
}

// What a test gets by default: "VARIABLE=list", or "".
std::string Chosen(const TestTree &tree, std::vector<const char *> env = {}) {
  env.push_back(nullptr);
  shk_accelerators_t found;
  shk_accelerators_find(tree.root(), env.data(), &found);
  char list[SHK_DEVICE_LIST_SIZE];
  shk_accelerators_list(&found, 0, shk_accelerators_default_count(&found), list);
  return list[0] == '\0' ? "" : found.variable + "="s + list;
}

TEST(Accelerators, AreTheLargestSetThatFitsTheMasks) {
  const struct {
    int count;
    Card card;
    std::vector<const char *> env;
    const char *chosen;
  } rows[] = {
      {0, kAmd, {"HIP_VISIBLE_DEVICES=0"}, ""},
      {1, kAmd, {}, "HIP_VISIBLE_DEVICES=0"},
      {3, {"0x1002", "0x038000"}, {}, "HIP_VISIBLE_DEVICES=0,1"},
      {6, kAmd, {}, "HIP_VISIBLE_DEVICES=0,1,2,3"},
      {16, kNvidia, {}, "CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7"},
      {2, kRadeon, {}, "HIP_VISIBLE_DEVICES=0,1"},
      {4, {"0x8086", "0x038000"}, {"ZE_AFFINITY_MASK=2.0,2.1,3"}, "ZE_AFFINITY_MASK=2.0,2.1"},
      {8, kGaudi, {"HABANA_VISIBLE_DEVICES=4,5,6"}, "HABANA_VISIBLE_MODULES=4,5"},
      {2, kGaudi, {"HABANA_VISIBLE_DEVICES=all"}, "HABANA_VISIBLE_MODULES=0,1"},
      {8, kNeuron, {"NEURON_RT_VISIBLE_CORES=2-6"}, "NEURON_RT_VISIBLE_CORES=2,3,4,5"},
      {1, {"0x1a03", "0x030000", "ast"}, {}, ""},
      {1, {"0x1002", "0x030000", "radeon"}, {}, ""},
      {2, {"0x10de", "0x030200", "vfio-pci"}, {}, ""},
      {2, {"0x10de", "0x068000"}, {}, ""},
      {8, kAmd, {"HIP_VISIBLE_DEVICES=7, 2,5"}, "HIP_VISIBLE_DEVICES=7,2"},
      {8, kAmd, {"ROCR_VISIBLE_DEVICES=4,5,6"}, "HIP_VISIBLE_DEVICES=0,1"},
      {8, kAmd, {"ROCR_VISIBLE_DEVICES=GPU-4b2c,GPU-9f"}, "HIP_VISIBLE_DEVICES=0,1"},
      {8, kAmd, {"ROCR_VISIBLE_DEVICES=4,5,6", "HIP_VISIBLE_DEVICES=2,5"}, "HIP_VISIBLE_DEVICES=2"},
      {8,
       kAmd,
       {"ROCR_VISIBLE_DEVICES=4,5", "CUDA_VISIBLE_DEVICES=4,5"},
       "HIP_VISIBLE_DEVICES=0,1"},
      {8, kAmd, {"CUDA_VISIBLE_DEVICES=3"}, "HIP_VISIBLE_DEVICES=3"},
      {8, kAmd, {"ROCR_VISIBLE_DEVICES="}, ""},
      {8, kNvidia, {"CUDA_VISIBLE_DEVICES="}, ""},
      {8, kNvidia, {"CUDA_VISIBLE_DEVICES=NoDevFiles"}, ""},
      {8, kNvidia, {"CUDA_VISIBLE_DEVICES=3,-1,4,5,6"}, "CUDA_VISIBLE_DEVICES=3"},
      {8, kNvidia, {"CUDA_VISIBLE_DEVICES=1,1,1,1"}, "CUDA_VISIBLE_DEVICES=1"},
      {2, kNvidia, {"CUDA_VISIBLE_DEVICES=0-99999999999"}, "CUDA_VISIBLE_DEVICES=0,1"},
      {8, kNvidia, {"CUDA_VISIBLE_DEVICES=GPU-a,GPU-b,GPU-c"}, "CUDA_VISIBLE_DEVICES=GPU-a,GPU-b"},
      {4, kNvidia, {"HIP_VISIBLE_DEVICES=1"}, "CUDA_VISIBLE_DEVICES=0,1,2,3"},
      {4, kNvidia, {"NVIDIA_VISIBLE_DEVICES=all"}, "CUDA_VISIBLE_DEVICES=0,1,2,3"},
      {4, kNvidia, {"NVIDIA_VISIBLE_DEVICES=void"}, "CUDA_VISIBLE_DEVICES=0,1,2,3"},
      {4, kNvidia, {"NVIDIA_VISIBLE_DEVICES=2,3"}, "CUDA_VISIBLE_DEVICES=0,1"},
      {4, kNvidia, {"NVIDIA_VISIBLE_DEVICES=none"}, ""},
  };
  for (const auto &row : rows) {
    const TestTree tree;
    PlugSome(tree, row.count, row.card);
    EXPECT_EQ(Chosen(tree, row.env), row.chosen) << "row " << &row - rows;
  }
}

TEST(Accelerators, LeaveOutGraphicsBesideThem) {
  const TestTree tree;
  Plug(tree, "0000:00:02.0", {"0x8086", "0x038000", "i915"});
  EXPECT_EQ(Chosen(tree), "");
  PlugSome(tree, 3, kAmd);
  Plug(tree, "0000:03:00.0", kRadeon);
  EXPECT_EQ(Chosen(tree), "HIP_VISIBLE_DEVICES=0,1");
}

TEST(Accelerators, AreThoseThatAContainerHasFilesFor) {
  const TestTree nvidia;
  PlugSome(nvidia, 8, kNvidia);
  for (const char *file : {"nvidiactl", "nvidia-uvm", "nvidia3", "nvidia6"}) {
    nvidia.Write("dev/"s + file, "");
  }
  EXPECT_EQ(Chosen(nvidia), "CUDA_VISIBLE_DEVICES=0,1");

  const TestTree amd;
  amd.Write(Plug(amd, "0000:10:00.0", kAmd) + "drm/renderD128/dev", "");
  amd.Write(Plug(amd, "0000:11:00.0", kAmd) + "drm/renderD129/dev", "");
  amd.Write("dev/dri/renderD129", "");
  EXPECT_EQ(Chosen(amd), "HIP_VISIBLE_DEVICES=0");
}

TEST(Accelerators, CountNeuronInCores) {
  const TestTree tree;
  PlugSome(tree, 1, kNeuron);
  tree.Write("sys/devices/virtual/neuron_device/neuron0/core_count", "2");
  EXPECT_EQ(Chosen(tree), "NEURON_RT_VISIBLE_CORES=0,1");
}

struct Parsed {
  explicit Parsed(const std::string &text, std::vector<const char *> flags = {}) {
    flags.insert(flags.begin(), "suite");
    const char *const env[] = {nullptr};
    shk_settings_t settings;
    EXPECT_EQ(shk_settings_parse(flags.size(), flags.data(), env, &settings, nullptr), SHK_OK);
    shk_textfile_t file;
    EXPECT_EQ(shk_textfile_from_bytes("s.ini", text.data(), text.size(), &file, nullptr), SHK_OK);
    status = shk_suite_file_parse(&file, &settings, &plan, &error);
    shk_textfile_free(&file);
    shk_settings_free(&settings);
  }
  ~Parsed() { shk_suite_plan_free(&plan); }
  shk_suite_plan_t plan = {};
  shk_error_t error = {};
  shk_status_t status;
};

TEST(SuiteFile, TakesEachValueFromTheTestThenTheFlagsThenTheTop) {
  const Parsed parsed(
      "timeout = 2min\r\nreruns=9\r\nFail = 'BAD # x'  # why\r\n; note\r\n\r\n"
      "[ a[0] ] # first\r\n\tcommand = echo \\\r\n  '#1' # shell's\r\n"
      "[b]\r\nfolder = bin ; built\r\nreruns = 0\r\ndevices = all\r\nnuma = 8\r\nskip-status = 2, "
      "5",
      {"--reruns", "1"});
  ASSERT_EQ(parsed.status, SHK_OK) << parsed.error.text;
  ASSERT_EQ(parsed.plan.count, 2U);
  const shk_suite_test_t &a = parsed.plan.tests[0], &b = parsed.plan.tests[1];
  EXPECT_STREQ(a.name, "a[0]");
  EXPECT_STREQ(a.command.items[2], "echo '#1' # shell's");
  EXPECT_STREQ(a.fail, "BAD # x");
  EXPECT_TRUE(a.timeout_ns == 120 * SHK_SECOND && a.reruns == 1 && a.numa == -1);
  EXPECT_TRUE(a.devices == SHK_DEVICES_AUTO && shk_suite_test_skips_on(&a, 77));
  EXPECT_STREQ(b.folder, "bin");
  EXPECT_TRUE(b.reruns == 0 && b.devices == SHK_DEVICES_ALL && b.numa == 8);
  EXPECT_TRUE(shk_suite_test_skips_on(&b, 5) && !shk_suite_test_skips_on(&b, 77));
}

TEST(SuiteFile, NamesTheLineThatIsWrong) {
  std::string crowd;
  for (int i = 0; i <= SHK_MAX_TESTS; i++) {
    crowd += "[" + std::to_string(i) + "]\ncommand=x\n";
  }
  const std::pair<std::string, const char *> rows[] = {
      {"# nothing\n", "s.ini: there is no test"},
      {"command = x\n", "s.ini:1: command: a [NAME] line must come first"},
      {"[a\n", "s.ini:1: '[a' does not end with ]"},
      {"[]\n", "s.ini:1: a name has"},
      {"[a]\nreruns = 1\n[b]\ncommand = x\n", "s.ini:1: 'a' needs either"},
      {"[a]\ncommand = x\nfolder = y\n", "s.ini:1: 'a' needs either"},
      {"[a]\ncommand = x\n[a]\n", "s.ini:3: there is already"},
      {"[a]\ncommand = x\ncommand = y\n", "s.ini:3: command: given twice"},
      {"[a]\npytest tests\n", "s.ini:2: 'pytest tests' is neither"},
      {"[a]\ncomand = x\n", "did you mean command?"},
      {"[a]\ncommand =\n", "s.ini:2: command: the value is empty"},
      {"devices = -1", "s.ini:1: devices: '-1' is not auto"},
      {"fail = GPU\xC2\xA0: BAD", "s.ini:1: the line holds a no-break space"},
      {"timeout = 0", "s.ini:1: timeout: less than"},
      {"reruns = 101", "s.ini:1: reruns:"},
      {"skip-status = 0", "s.ini:1: skip-status:"},
      {"pass = (", "s.ini:1: pass: '(' is no usable"},
      {"pass = \\d+ ok", "write [0-9]"},
      {"fail = (a*)\\1", "back references"},
      {"fail = ((a{99}){99}){99}", "repeats too much"},
      {crowd, "s.ini:4001: more than 2000 tests"},
  };
  for (const auto &[text, message] : rows) {
    const Parsed parsed(text);
    EXPECT_EQ(parsed.status, SHK_ERR_INVALID) << message;
    EXPECT_NE(std::string(parsed.error.text).find(message), std::string::npos) << parsed.error.text;
  }
}

TEST(PlanVariables, CarryALargePlanAndNoticeAMissingPiece) {
  const std::string command = "echo \xff\t'" + std::string(40000, 'x') + "'";
  Parsed parsed("[a]\ncommand = " + command);
  shk_words_t entries = {};
  ASSERT_EQ(shk_suite_plan_export(&parsed.plan, &entries, nullptr), SHK_OK);
  ASSERT_EQ(entries.count, 3U);
  shk_suite_plan_t plan = {};
  uint64_t digest = 0;
  ASSERT_EQ(shk_suite_plan_import(entries.items, &plan, &digest, nullptr), SHK_OK);
  EXPECT_TRUE(plan.tests[0].command.items[2] == command);
  shk_suite_plan_free(&plan);
  entries.items[2][0] = 'X';
  EXPECT_EQ(shk_suite_plan_import(entries.items, &plan, &digest, nullptr), SHK_ERR_INVALID);
  shk_suite_plan_free(&plan);
  shk_words_free(&entries);

  Parsed huge("[a]\ncommand = " + std::string(SHK_MAX_PLAN_BYTES, 'x'));
  EXPECT_EQ(shk_suite_plan_export(&huge.plan, &entries, nullptr), SHK_ERR_INVALID);
}

TEST(Search, GoesByLinesHoweverTheBytesCome) {
  const std::string filler(SHK_PATTERN_LINE_SIZE - 4, 'x');
  const struct {
    const char *pattern;
    std::string text;
    bool found;
  } rows[] = {
      {"^OK$", "a\r\nOK\r\n", true}, {"^OK$", "OK", true},
      {"^OK$", "NOT OK\n", false},   {"A.B", "A\nB", false},
      {"BAD", "x\0BAD\n"s, true},    {"FAULTY", filler + "FAULTY" + filler, true},
      {"", "anything\n", false},
  };
  for (const auto &row : rows) {
    shk_search_t search;
    ASSERT_EQ(shk_search_open(&search, row.pattern, nullptr), SHK_OK);
    for (const char &byte : row.text) {
      shk_search_feed(&search, &byte, 1);
    }
    shk_search_close(&search);
    EXPECT_EQ(search.found, row.found) << "row " << &row - rows;
  }
}

// "class.name status milliseconds message;" for each case, then any error.
std::string Cases(const std::string &xml) {
  std::string out;
  const auto add = [](void *context, const shk_test_case_t *item) {
    const char *const statuses[] = {"skipped", "pass", "flaky", "fail"};
    *static_cast<std::string *>(context) +=
        item->class_name + "."s + item->name + " " + statuses[item->status] + " " +
        std::to_string(item->duration_ns / SHK_MILLISECOND) + " " + item->message + ";";
  };
  shk_error_t error = {};
  shk_junit_parse(xml.data(), xml.size(), add, &out, &error);
  return out + error.text;
}

TEST(Junit, ReadsTheCasesOfEachDialect) {
  const std::pair<const char *, const char *> rows[] = {
      {"<testcase classname='c' name='a&lt;' time='0.25'><system-out>x</system-out></testcase>",
       "c.a< pass 250 ;"},
      {"<testcase name='a' time='1,000.5'><failure message='m'>t</failure></testcase>",
       ".a fail 1000500 m;"},
      {"<testcase name='a' time='0,5'><error>\n <![CDATA[<t>]]></error></testcase>",
       ".a fail 500 <t>;"},
      {"<testcase name='a' time='nan'><skipped message='s'/></testcase>", ".a skipped 0 s;"},
      {"<testcase name='a'><error message='e'/><skipped message='s'/></testcase>", ".a fail 0 e;"},
      {"<testcase name='a'><skipped message='s'/><error message='e'/></testcase>", ".a fail 0 e;"},
      {"<testcase name='a'><flakyFailure message='f'/></testcase>", ".a flaky 0 f;"},
      {"<testcase name='a' status='notrun' result='suppressed'/>", ".a skipped 0 ;"},
      {"<testcase name='a' status='fail'><failure message='m'/></testcase>", ".a fail 0 m;"},
      {"<testsuite><testcase name='a'/></testsuite><failure/>", ".a pass 0 ;"},
      {"<testcase name='a'/>\n<testcase>", ".a pass 0 ;line 2: mismatched tag"},
  };
  for (const auto &[body, cases] : rows) {
    EXPECT_EQ(Cases("<testsuite>"s + body + "</testsuite>"), cases);
  }
}

TEST(Junit, RefusesWhatIsNoReport) {
  std::string deep;
  for (int i = 0; i < 100; i++) {
    deep += "<testsuite>";
  }
  EXPECT_EQ(Cases(""), "line 1: no element found");
  EXPECT_EQ(Cases("<html/>"), "line 1: it does not start with <testsuites> or <testsuite>");
  EXPECT_EQ(Cases(deep), "line 1: nested too deeply");
  EXPECT_EQ(Cases("<!DOCTYPE t [<!ENTITY e SYSTEM 'other.xml'>]><testsuite>&e;</testsuite>"),
            "line 1: declarations in a DOCTYPE are not read");
}

}  // namespace
