// Host lists: agreement with a plain model, harmless names, and the round trip of compression.
#include <cstring>
#include <set>
#include <string>
#include <vector>

#include "core/config/hostlist.h"
#include "fuzz/support/fuzz.h"

namespace {

using Names = std::vector<std::string>;

// Keeps each input quick. The unit tests cover full lists.
shk_status_t StopWhenLong(void *count, const char *, shk_error_t *) {
  return ++*static_cast<int *>(count) > 500 ? SHK_ERR_CANCELLED : SHK_OK;
}

// Rewrites the first bracket and goes on from there. For text that the parser took.
void ExpandItem(const std::string &item, Names *names) {
  const size_t open = item.find('[');
  if (open == std::string::npos) {
    names->push_back(item);
    return;
  }
  char *end = const_cast<char *>(item.c_str()) + open;
  while (*end != ']') {
    const int width = static_cast<int>(strspn(end + 1, "0123456789"));
    const unsigned long low = strtoul(end + 1, &end, 10);
    const unsigned long high = *end == '-' ? strtoul(end + 1, &end, 10) : low;
    for (unsigned long value = low; value <= high; value++) {
      char digits[32];
      snprintf(digits, sizeof digits, "%0*lu", width, value);
      ExpandItem(item.substr(0, open) + digits + item.substr(item.find(']') + 1), names);
    }
  }
}

Names Model(const std::string &text) {
  Names all;
  std::string item;
  bool bracketed = false;
  for (const char letter : text + ",") {
    bracketed = letter == '[' || (bracketed && letter != ']');
    if (!bracketed && strchr(", \t\r\n", letter) != nullptr) {
      ExpandItem(item, &all);
      item.clear();
    } else if (letter != ' ') {
      item += letter;
    }
  }
  Names distinct;
  std::set<std::string> seen = {""};
  for (const std::string &name : all) {
    if (seen.insert(name).second) {
      distinct.push_back(name);
    }
  }
  return distinct;
}

void CheckNames(const shk_hostlist_t *hosts, const Names &expected) {
  FUZZ_REQUIRE(shk_hostlist_count(hosts) == expected.size());
  for (uint32_t i = 0; i < expected.size(); i++) {
    const std::string &name = expected[i];
    uint32_t index = 0;
    FUZZ_REQUIRE(name == shk_hostlist_name(hosts, i) && name.size() < SHK_HOST_NAME_SIZE);
    FUZZ_REQUIRE(shk_hostlist_find_loosely(hosts, name.c_str(), &index) == SHK_HOST_FOUND &&
                 index == i);
    FUZZ_REQUIRE(name[0] != '-' &&
                 name.find_first_of(" \t\n!\"#$&'()*;<=>?@[\\]`{|}~/") == name.npos);
    FUZZ_REQUIRE(std::string(shk_host_domain(name.c_str())).size() < name.size());
  }
}

void CheckRoundTrip(const shk_hostlist_t *hosts) {
  shk_text_t text = {};
  shk_hostlist_compress(hosts, &text);
  shk_hostlist_t *again = nullptr;
  FUZZ_REQUIRE(shk_hostlist_parse(shk_text_get(&text), &again, nullptr) == SHK_OK);
  FUZZ_REQUIRE(shk_hostlist_count(again) == shk_hostlist_count(hosts));
  for (uint32_t i = 0; i < shk_hostlist_count(again); i++) {
    const char *name = shk_hostlist_name(again, i);
    FUZZ_REQUIRE(shk_hostlist_find(hosts, name, nullptr));
    FUZZ_REQUIRE(i == 0 || shk_host_name_compare(shk_hostlist_name(again, i - 1), name) < 0);
  }
  shk_hostlist_destroy(again);
  shk_text_free(&text);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string text(data, data + size);
  int count = 0;
  shk_hostlist_t *hosts = nullptr;
  if (shk_hostlist_expand(text.c_str(), StopWhenLong, &count, nullptr) == SHK_OK &&
      shk_hostlist_parse(text.c_str(), &hosts, nullptr) == SHK_OK) {
    CheckNames(hosts, Model(text.c_str()));
    CheckRoundTrip(hosts);
  }
  shk_hostlist_destroy(hosts);
  return 0;
}
