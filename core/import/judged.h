// What the tests of `report`'s readers share.
#ifndef CORE_IMPORT_JUDGED_H
#define CORE_IMPORT_JUDGED_H

#include <jansson.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/import/import.h"
#include "core/report/formats.h"

using std::string;

inline string Take(shk_text_t *text) {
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

  // The notes, the findings and the reasons of the checks.
  string Words() const {
    shk_text_t text = {};
    shk_report_text(&result, &text);
    return Take(&text);
  }

  shk_result_t result = {};
  shk_error_t error = {""};
  bool accepted = false;
};

// The parts of a log of nccl-tests.
inline string Ranks(const string &first, const string &second) {
  return "# nThread 1 nGpus 1 minBytes 8 maxBytes 8\n# Using devices\n"
         "#  Rank  0 Group  0 Pid  11 on " +
         first +
         " device  0 [0000:1a:00] Some GPU\n"
         "#  Rank  1 Group  0 Pid  12 on " +
         second + " device  1 [0000:1b:00] Some GPU\n";
}

inline const string kTwo = Ranks("n1", "n2");
inline const string kOne = Ranks("n1", "n1");
inline const string kHead =
    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
inline const string kRow = "  8  2  float  sum  -1  20.5  1.25  2.50  0  21.5  1.00  2.00  0\n";
inline const string kWrongRow =
    "  8  2  float  sum  -1  20.5  1.25  2.50  0  21.5  1.00  2.00  1e+06\n";
inline const string kGood = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 2.25 \n";
inline const string kBad = "# Out of bounds values : 1 FAILED\n# Avg bus bandwidth    : 2.25 \n";

#endif
