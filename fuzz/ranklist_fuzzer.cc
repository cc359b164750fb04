// Rank lists: bounds, and agreement with a plain model.
#include <cstring>
#include <string>
#include <vector>

#include "core/config/ranklist.h"
#include "fuzz/support/fuzz.h"

namespace {

constexpr uint32_t kRanks = 1000;

// Empty if the parser refuses the text.
std::vector<uint32_t> Parse(const char *text) {
  shk_ranklist_t list;
  const shk_status_t status = shk_ranklist_parse(text, kRanks, &list, nullptr);
  FUZZ_REQUIRE((status == SHK_OK) == (list.count > 0) && list.count <= SHK_MAX_RANKLIST);
  const std::vector<uint32_t> ranks(list.ranks, list.ranks + list.count);
  shk_ranklist_free(&list);
  return ranks;
}

// For text that the parser took.
std::vector<uint32_t> Model(const char *text) {
  std::vector<uint32_t> ranks;
  for (char *end = nullptr;; text = end + 1) {
    const unsigned long low = strtoul(text, &end, 10);
    end += strspn(end, " \t\r\n");
    const unsigned long high = *end == '-' ? strtoul(end + 1, &end, 10) : low;
    end += strspn(end, " \t\r\n");
    FUZZ_REQUIRE(low <= high && high < kRanks && (*end == ',' || *end == '\0'));
    for (uint32_t rank = low; rank <= high; rank++) {
      ranks.push_back(rank);
    }
    if (*end == '\0') {
      return ranks;
    }
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string text(data, data + size);
  const std::vector<uint32_t> ranks = Parse(text.c_str());
  FUZZ_REQUIRE(ranks.empty() || ranks == Model(text.c_str()));
  return 0;
}
