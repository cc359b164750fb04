/* JUnit XML: every case that comes out is whole, and came from a <testcase>. */
#include <string.h>

#include "cli/checks/suite/runner/junit.h"
#include "fuzz/support/fuzz.h"

static void check_case(void *count, const shk_test_case_t *item) {
  ++*(size_t *)count;
  FUZZ_REQUIRE(strnlen(item->name, sizeof item->name) < sizeof item->name);
  FUZZ_REQUIRE(strnlen(item->message, sizeof item->message) < sizeof item->message);
  FUZZ_REQUIRE(item->duration_ns >= 0);
  FUZZ_REQUIRE(item->status != SHK_CASE_PASS || item->message[0] == '\0');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size_t count = 0;
  shk_error_t error = {""};
  const shk_status_t status =
      shk_junit_parse(size == 0 ? "" : (const char *)data, size, check_case, &count, &error);
  FUZZ_REQUIRE(count <= size / strlen("<testcase/>"));
  FUZZ_REQUIRE(status == SHK_OK || strncmp(error.text, "line ", strlen("line ")) == 0);
  return 0;
}
