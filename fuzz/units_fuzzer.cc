// Counts, sizes, rates, durations and booleans, against the C library's reading of the number.
#include <cmath>
#include <cstring>
#include <string>

#include "core/config/units.h"
#include "fuzz/support/fuzz.h"

namespace {

// The number that the text starts with, and the first letter after it in lower case.
struct Model {
  explicit Model(const char *text) {
    text += strspn(text, " \t\r\n");
    const size_t length = strspn(text, "0123456789.");
    number = strtold(std::string(text, length).c_str(), nullptr);
    unit = text + length + strspn(text + length, " \t\r\n");
    for (const char *prefix = "kmgtpe"; *prefix != '\0' && power == 0; prefix++) {
      power = tolower(static_cast<unsigned char>(*unit)) == *prefix ? 7 - strlen(prefix) : 0;
    }
  }
  long double number;
  const char *unit;
  size_t power = 0;  // of the unit's prefix
};

bool Near(long double left, long double right, long double slack, long double share) {
  return fabsl(left - right) <= slack + (right * share);
}

void CheckCount(const char *text) {
  uint64_t count = 0;
  const Model model(text);
  const bool valid = *model.unit == '\0' && strchr(text, '.') == nullptr && model.number >= 1 &&
                     model.number <= UINT64_MAX;
  FUZZ_REQUIRE((shk_parse_count(text, 1, UINT64_MAX, &count, nullptr) == SHK_OK) == valid);
  FUZZ_REQUIRE(!valid || count == model.number);
}

void CheckSize(const char *text) {
  constexpr uint64_t kMost = UINT64_C(1) << 62;
  uint64_t bytes = 0;
  if (shk_parse_size(text, 0, kMost, &bytes, nullptr) != SHK_OK) {
    return;
  }
  const Model model(text);
  FUZZ_REQUIRE(bytes <= kMost && Near(bytes, model.number * powl(1024, model.power), 3, 1e-15));
  uint64_t again = 0;
  FUZZ_REQUIRE(shk_parse_size(shk_size_phrase(bytes).text, 0, kMost, &again, nullptr) == SHK_OK);
  FUZZ_REQUIRE(Near(again, bytes, 1, 1e-3));
}

void CheckRate(const char *text) {
  double rate = 0;
  if (shk_parse_rate(text, &rate, nullptr) != SHK_OK) {
    return;
  }
  const Model model(text);
  const bool binary = model.power > 0 && (model.unit[1] == 'i' || model.unit[1] == 'I');
  const bool bits = strcasestr(text, "bit") != nullptr ||
                    (strchr(text, 'b') != nullptr && strcasestr(text, "byte") == nullptr);
  const long double expected =
      model.number * powl(binary ? 1024 : 1000, model.power) / (bits ? 8 : 1);
  FUZZ_REQUIRE(rate >= 1 && rate <= 1e15 && Near(rate, expected, 2, 1e-15));
  double again = 0;
  FUZZ_REQUIRE(shk_parse_rate(shk_rate_phrase(rate).text, &again, nullptr) == SHK_OK);
  FUZZ_REQUIRE(Near(again, rate, 0.125, 1e-3));
}

void CheckDuration(const char *text) {
  int64_t duration = 0;
  if (shk_parse_duration(text, &duration, nullptr) != SHK_OK) {
    return;
  }
  const Model model(text);
  FUZZ_REQUIRE(duration >= 0 && duration <= SHK_MAX_DURATION);
  FUZZ_REQUIRE(*model.unit != '\0' || Near(duration, model.number * 1e9L, 1, 1e-15));
  int64_t again = 0;
  FUZZ_REQUIRE(shk_parse_duration(shk_duration_phrase(duration).text, &again, nullptr) == SHK_OK);
  FUZZ_REQUIRE(Near(again, duration, 1, 1e-3));
}

void CheckBool(const char *text) {
  bool value = false;
  shk_error_t error;
  if (shk_parse_bool(text, &value, &error) == SHK_OK) {
    FUZZ_REQUIRE(value == (strpbrk(text, "1tTyY") != nullptr || strcasestr(text, "on") != nullptr));
    return;
  }
  for (const char *letter = error.text; *letter != '\0'; letter++) {
    FUZZ_REQUIRE(*letter >= ' ' && *letter <= '~');
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string text(data, data + size);
  for (const auto check : {CheckCount, CheckSize, CheckRate, CheckDuration, CheckBool}) {
    check(text.c_str());
  }
  return 0;
}
