// --baseline: two saved files, parted by a form feed. One alone is compared with itself.
#include "core/baseline/comparison.h"
#include "core/baseline/node_figures.h"
#include "fuzz/support/import.h"

namespace {

bool Load(const std::string &bytes, shk_result_t *result) {
  shk_import_t importer = {};
  const bool loaded = ReadAndJudge(bytes, {}, &importer, result);
  if (loaded) {
    shk_node_figures_add(result, &importer.measurements, nullptr);
  }
  shk_import_free(&importer);
  return loaded;
}

size_t CountFates(const shk_result_t &result) {
  const json_t *section = json_object_get(result.sections, "baseline");
  size_t count = 0;
  for (const char *fate : {"repaired", "persisting", "not_retested"}) {
    count += json_array_size(json_object_get(section, fate));
  }
  return count;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string bytes(data, data + size);
  const size_t cut = bytes.find('\f');
  shk_comparison_t comparison = {"before"};
  shk_result_t now = {};
  if (Load(bytes.substr(0, cut), &comparison.before) &&
      Load(cut == std::string::npos ? bytes : bytes.substr(cut + 1), &now)) {
    const size_t findings = now.finding_count;
    const bool failed = shk_result_verdict(&now) == SHK_VERDICT_FAIL;
    shk_comparison_finish(&comparison, &now);
    FUZZ_REQUIRE(now.finding_count >= findings);
    FUZZ_REQUIRE(!failed || shk_result_verdict(&now) == SHK_VERDICT_FAIL);
    FUZZ_REQUIRE(now.out_of_memory || comparison.before.drill[0] != '\0' ||
                 CountFates(now) == comparison.before.finding_count);
    RequireRoundTrip(Written(now));
  }
  shk_result_free(&now);
  shk_comparison_free(&comparison);
  return 0;
}
