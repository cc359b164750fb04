// --baseline: two saved files, parted by a form feed. One alone is compared with itself.
#include "core/analysis/baseline/comparison.h"
#include "fuzz/support/import.h"

namespace {

bool Load(const std::string &bytes, shk_result_t *result) {
  shk_import_t importer = {};
  const bool loaded = ReadAndJudge(bytes, {}, &importer, result);

  shk_import_free(&importer);
  return loaded;
}

size_t CountFates(const shk_result_t &result) {
  const shk_baseline_row_t *row = result.metadata.baseline;
  return row->repaired.count + row->persisting.count + row->not_retested.count;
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
    FUZZ_REQUIRE(now.pool.out_of_memory || comparison.before.drill[0] != '\0' ||
                 CountFates(now) == comparison.before.finding_count);
    RequireRoundTrip(Written(now));
  }
  shk_result_free(&now);
  shk_comparison_free(&comparison);
  return 0;
}
