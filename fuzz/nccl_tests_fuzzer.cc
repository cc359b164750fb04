// The logs and JSON of nccl-tests: no pass without totals, and what is saved reads the same.
#include "fuzz/support/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string bytes(data, data + size);
  const Judged judged = Judge(bytes);
  if (!judged.accepted) {
    return 0;
  }
  const auto has = [&](const char *text) { return bytes.find(text) != std::string::npos; };
  // UTF-16 and escapes can spell the words in other bytes.
  const bool plain =
      bytes.find('\0') == std::string::npos && !has("\\") && !has("\x1B") && !has("\xFF");
  if (plain && !has("schema") && judged.json.find("\"nccl_tests\"") != std::string::npos) {
    FUZZ_REQUIRE(judged.verdict != SHK_VERDICT_PASS || (has("bounds") && has("bandwidth")));
  }
  RequireRoundTrip(judged);
  const Judged strict = Judge(bytes, {nullptr, {4, 0, 0, 40e9, 2500}, "new"});
  FUZZ_REQUIRE(strict.accepted && strict.findings >= judged.findings);
  return 0;
}
