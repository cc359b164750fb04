#include "cli/allocate.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>

// A sanitizer aborts where calloc() would fail, so the linker puts this in its place.
constexpr size_t kTooMany = size_t{1} << 30;
extern "C" void *__real_calloc(size_t count, size_t size);
extern "C" void *__wrap_calloc(size_t count, size_t size) {
  return count == kTooMany ? nullptr : __real_calloc(count, size);
}

namespace {

TEST(Allocate, GivesZeroedMemory) {
  auto *numbers = static_cast<uint64_t *>(shk_allocate(3, sizeof(uint64_t)));
  EXPECT_EQ(numbers[0] | numbers[1] | numbers[2], 0U);
  free(numbers);
}

TEST(Allocate, ExitsAsIncompleteWhenMemoryRunsOut) {
  EXPECT_EXIT(free(shk_allocate(kTooMany, 1)), testing::ExitedWithCode(3),
              "shakedown: out of memory");
}

}  // namespace
