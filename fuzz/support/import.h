// What the fuzzers of `report`'s readers share.
#ifndef FUZZ_SUPPORT_IMPORT_H
#define FUZZ_SUPPORT_IMPORT_H

#include <cstring>
#include <string>

#include "core/import/import.h"
#include "core/report/formats.h"
#include "core/report/html/html.h"
#include "fuzz/support/fuzz.h"

struct Judged {
  bool accepted = false;
  shk_verdict_t verdict = SHK_VERDICT_INCOMPLETE;
  size_t findings = 0;
  size_t readings = 0;
  std::string json;
};

// A refusal names the file. Free the importer and the result either way.
inline bool ReadAndJudge(const std::string &bytes, const shk_expectations_t &expectations,
                         shk_import_t *importer, shk_result_t *result) {
  shk_lines_t lines = {{"file"}, -1};
  shk_error_t error = {""};
  shk_text_add_bytes(&lines.unread, bytes.data(), bytes.size());
  const bool accepted = shk_import_read(importer, &lines, &error) == SHK_OK &&
                        shk_import_judge(importer, &expectations, result, &error) == SHK_OK;
  FUZZ_REQUIRE(accepted || strncmp(error.text, "file:", 5) == 0);
  FUZZ_REQUIRE(strchr(error.text, '\x1B') == nullptr);
  shk_lines_free(&lines);
  return accepted;
}

// Every writer takes the result, and nothing that it prints drives a terminal.
inline Judged Written(const shk_result_t &result) {
  shk_text_t text = {};
  for (int format = 0; format < SHK_FORMAT_COUNT; format++) {
    shk_report(static_cast<shk_format_t>(format), &result, &text);
  }
  shk_report_html(&result, &text);
  FUZZ_REQUIRE(!text.failed && strchr(shk_text_get(&text), '\x1B') == nullptr);
  shk_text_clear(&text);
  shk_report_json(&result, &text);
  const Judged judged = {true, shk_result_verdict(&result), result.finding_count, 0,
                         shk_text_get(&text)};
  shk_text_free(&text);
  return judged;
}

inline Judged Judge(const std::string &bytes, const shk_expectations_t &expectations = {}) {
  shk_import_t importer = {};
  shk_result_t result = {};
  Judged judged;
  if (ReadAndJudge(bytes, expectations, &importer, &result)) {
    judged = Written(result);
    judged.readings = importer.measurements.sample_count;
  }
  shk_result_free(&result);
  shk_import_free(&importer);
  return judged;
}

// What `report` saves, it reads back with the same verdict.
inline void RequireRoundTrip(const Judged &first) {
  const Judged second = Judge(first.json);
  FUZZ_REQUIRE(second.accepted && second.verdict == first.verdict);
  FUZZ_REQUIRE(second.findings == first.findings);
}

#endif
