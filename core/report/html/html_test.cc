#include "core/report/html/html.h"

#include <gtest/gtest.h>

#include <sstream>
#include <string>

#include "core/import/pairs_reader.h"
#include "core/model/json.h"
#include "core/model/result_file.h"
#include "core/report/html/markup.h"
#include "core/report/maps/heat_map.h"

namespace {

std::string Take(shk_text_t *text) {
  EXPECT_FALSE(text->failed);
  std::string taken = shk_text_get(text);
  shk_text_free(text);
  return taken;
}

bool Has(const std::string &text, const std::string &part) {
  return text.find(part) != std::string::npos;
}

struct Cluster {
  explicit Cluster(uint32_t hosts, const char *sections = "{}", const char *domain = "") {
    for (uint32_t i = 0; i < hosts; i++) {
      const std::string name = "n" + std::to_string(i) + domain;
      shk_result_add_host(&result, name.c_str(), name.c_str());
    }
    shk_text_t text = {};
    shk_value_t document = {};
    shk_text_add(&text, "%s", sections);
    EXPECT_EQ(shk_json_parse("sections", &text, &result.pool, &document, nullptr), SHK_OK);
    shk_result_read_rows(&document, &result);
  }
  ~Cluster() {
    shk_pair_maps_free(&maps);
    shk_result_free(&result);
  }
  void Read(const std::string &rows) {
    shk_pair_sink_t sink = {};
    shk_pair_sink_spool(&sink, testing::TempDir().c_str());
    shk_pairs_reader_t reader = {
        [](void *to, const shk_pair_row_t *row, bool auto_sized, shk_error_t *) {
          shk_pair_sink_add(static_cast<shk_pair_sink_t *>(to), row, auto_sized);
          return SHK_OK;
        },
        &sink};
    std::istringstream lines("src,dst,rail,bytes,latency_us,bandwidth_GBps,status\n" + rows);
    shk_error_t error = {};
    for (std::string line; std::getline(lines, line);) {
      EXPECT_EQ(shk_pairs_read_line(&reader, line.data(), &error), SHK_OK) << error.text;
    }
    EXPECT_EQ(shk_pair_maps_make(&result, &sink, &maps, &error), SHK_OK) << error.text;
    shk_pairs_reader_free(&reader);
    shk_pair_sink_free(&sink);
  }
  std::string Terminal(shk_screen_t screen) const {
    shk_text_t text = {};
    shk_heat_map_show(&result, &maps, screen, &text);
    return Take(&text);
  }
  std::string Page() const {
    shk_text_t text = {};
    shk_report_html_with_maps(&result, &maps, &text);
    return Take(&text);
  }
  shk_result_t result = {};
  shk_pair_maps_t maps = {};
};

std::string Ring(uint32_t hosts, const std::string &rail) {
  std::ostringstream rows;
  for (uint32_t i = 0; i < hosts; i++) {
    rows << "n" << i << ",n" << (i + 1) % hosts << "," << rail << ",8,2,40,ok\n";
  }
  return rows.str();
}

TEST(Markup, KeepsDataAsText) {
  const char *const cases[][2] = {
      {"<a b=\"'&\">", "&#60;a b=&#34;&#39;&#38;&#34;&#62;"},
      {"\033[1;31mred\033[0m\a\r\n", "red\n"},
      {"cut \033[1", "cut "},
      {"µ \xE2\x82< \xED\xA0\x80", "µ \uFFFD\uFFFD&#60; \uFFFD\uFFFD\uFFFD"},
      {"%s%n", "%s%n"},
  };
  for (const auto &row : cases) {
    shk_text_t text = {};
    shk_html(&text, "%s", row[0]);
    EXPECT_EQ(Take(&text), row[1]);
  }
}

TEST(PairMaps, KeepAFigureToThreeDigits) {
  for (double figure = 1e-6; figure < 1e9; figure *= 1.37) {
    EXPECT_NEAR(shk_code_figure(shk_code_of(figure)) / figure, 1, 0.0004);
  }
  EXPECT_EQ(shk_code_of(0), 0);
  EXPECT_LT(shk_code_of(1e300), SHK_CODE_FAILED);
}

TEST(PairMaps, KeepTheWorstPairAtEveryScale) {
  Cluster cluster(1000, "{}", ".lab");
  cluster.Read(Ring(1000, "a") +
               "n501,n503,a,8,9,4,ok\nn7,n900,a,,,,failed\nn1,other,a,8,2,4,ok\n");
  EXPECT_EQ(cluster.maps.left_out, 1U);
  ASSERT_EQ(cluster.maps.map_count, 2U);
  for (const uint32_t side : {256, 16, 4}) {
    const shk_map_grid_t grid = shk_map_grid_of(1000, side);
    for (const shk_metric_t metric : {SHK_METRIC_BANDWIDTH, SHK_METRIC_LATENCY}) {
      const shk_pair_map_t *map = &cluster.maps.rails[0].maps[metric];
      const shk_cell_t cell = shk_pair_map_cell(map, grid, 501 / grid.span, 503 / grid.span);
      EXPECT_EQ(cell.code, shk_code_of(metric == SHK_METRIC_LATENCY ? 9 : 4));
      EXPECT_EQ(cell.row, 501);
      EXPECT_EQ(cell.column, 503);
      EXPECT_EQ(shk_pair_map_cell(map, grid, 7 / grid.span, 900 / grid.span).code, SHK_CODE_FAILED);
    }
  }
}

TEST(HeatMap, GroupsBySwitchAndGradesEachPair) {
  Cluster cluster(4, R"({"switches": [{"rail": "a", "name": "odd", "nodes": "n[1,3]"},
                                      {"rail": "b", "name": "other", "nodes": "n2"}]})");
  cluster.Read(Ring(4, "a") + "n1,n3,a,8,,10,ok\nn0,n2,a,,,,failed\nn2,n0,a,8,,40,corrupt\n");
  const std::string plain = cluster.Terminal({.columns = 80});
  EXPECT_EQ(plain.substr(0, plain.find("rows")),
            "a: median 40 GB/s\n"
            "n1   ##   .\n"
            "n3      .\n"
            "n0  .    XX\n"
            "n2    .!!\n");
  EXPECT_TRUE(Has(cluster.Terminal({.columns = 80, .colour = true}), "\033["));
}

TEST(HeatMap, FitsAnyWidthAndStillShowsOneSlowLink) {
  for (const uint32_t hosts : {5, 17, 3000}) {
    Cluster cluster(hosts);
    cluster.Read(Ring(hosts, "a") + Ring(hosts, "\033[2J") + "n0,n2,a,8,,4,ok\n");
    for (const uint32_t columns : {20, 33, 80, 200}) {
      const std::string text = cluster.Terminal({.columns = columns});
      EXPECT_TRUE(Has(text.substr(0, text.find("rows")), "##")) << text;
      EXPECT_FALSE(Has(text, "\033"));
      std::istringstream lines(text);
      for (std::string line; std::getline(lines, line);) {
        EXPECT_LE(line.size(), columns) << text;
      }
    }
  }
}

TEST(Page, LeavesOutSectionsWithNoData) {
  const std::string page = Cluster(0).Page();
  EXPECT_TRUE(Has(page, "nothing was tested"));
  EXPECT_FALSE(Has(page, "<section"));
}

TEST(Page, KeepsAHostsNameAsText) {
  Cluster cluster(0);
  shk_result_add_host(&cluster.result, "</script><img>", nullptr);
  uint32_t host = 0;
  const shk_finding_t finding = {.hosts = &host, .host_count = 1};
  shk_result_add_finding(&cluster.result, &finding);
  const std::string page = cluster.Page();
  EXPECT_FALSE(Has(page, "<img"));
  EXPECT_TRUE(Has(page, "&#60;/script&#62;&#60;img&#62;</h3>"));
  EXPECT_TRUE(Has(page, R"(["\u003c/script>\u003cimg>"])"));
}

TEST(Page, ShowsWhatBecameOfEachBaselineFault) {
  const Cluster cluster(1, R"({"node_figures": [{"rail": "unseen"}], "baseline": {
      "repaired": [{"message": "was mended"}], "persisting": [{"message": "is as it was"}],
      "not_retested": [{"message": "was left alone"}]}})");
  const std::string page = cluster.Page();
  for (const char *message : {"was mended", "is as it was", "was left alone"}) {
    EXPECT_TRUE(Has(page, message)) << message;
  }
  EXPECT_FALSE(Has(page, "unseen"));
}

TEST(Page, StaysSmallWithTheChecksOfManyRuns) {
  Cluster cluster(1);
  for (int i = 0; i < 60000; i++) {
    const shk_check_t check = {"devices", "", "no GPU", i % 2 ? SHK_CHECK_PASS : SHK_CHECK_SKIPPED};
    shk_result_add_check(&cluster.result, &check);
  }
  const shk_check_t last = {"devices", "the last one", "why", SHK_CHECK_FAIL};
  shk_result_add_check(&cluster.result, &last);
  const std::string page = cluster.Page();
  EXPECT_LT(page.size(), 1000000U);
  EXPECT_TRUE(Has(page, "the last one") && Has(page, "And 29000 more checks"));
}

TEST(Page, TakesSectionsOfAnyShape) {
  for (const char *value :
       {"7", "[null, [[]], {}]", R"({"changes": [1], "repaired": [{}], "command": [2]})",
        R"([{"samples": [1], "attempts": [3], "cases": [[]], "outline": 4, "rail": "a",
             "nodes": "n[", "value": 1e308, "bytes": -1, "busbw_GBps": 1e308, "run": []}])"}) {
    std::string sections = R"({"other": 0)";
    for (const char *name : {"tests", "baseline", "inventory", "devices", "collectives", "run",
                             "transport", "merged", "switches"}) {
      sections += std::string(", \"") + name + "\": " + value;
    }
    Cluster cluster(3, (sections + "}").c_str());
    cluster.Read(Ring(3, "a"));
    EXPECT_TRUE(Has(cluster.Page(), "</html>")) << value;
  }
}

}  // namespace
