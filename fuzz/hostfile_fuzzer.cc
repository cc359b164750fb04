// Text files and host files: the way a file was saved changes neither its hosts nor its error.
#include <cstring>
#include <string>

#include "core/config/hostfile.h"
#include "fuzz/support/fuzz.h"

namespace {

// The hosts, one on a line, or "!" and the error.
std::string Read(const std::string &bytes) {
  shk_textfile_t file;
  shk_hostlist_t *hosts = nullptr;
  shk_error_t error;
  if (shk_textfile_from_bytes("file", bytes.data(), bytes.size(), &file, &error) == SHK_OK) {
    const char *text = shk_text_get(&file.text);
    FUZZ_REQUIRE(strlen(text) == file.text.length && strchr(text, '\r') == nullptr);
    FUZZ_REQUIRE((shk_hostfile_parse(&file, &hosts, &error) == SHK_OK) == (hosts != nullptr));
    shk_textfile_free(&file);
  }
  if (hosts == nullptr) {
    FUZZ_REQUIRE(strncmp(error.text, "file:", 5) == 0);
    return std::string("!") + error.text;
  }
  std::string names;
  for (uint32_t i = 0; i < shk_hostlist_count(hosts); i++) {
    FUZZ_REQUIRE(shk_host_name_check(shk_hostlist_name(hosts, i), nullptr) == SHK_OK);
    names.append(shk_hostlist_name(hosts, i)).append("\n");
  }
  FUZZ_REQUIRE(!names.empty());
  shk_hostlist_destroy(hosts);
  return names;
}

void CheckEncodings(const std::string &text, const std::string &expected) {
  std::string windows = "\xEF\xBB\xBF";
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char letter : text) {
    if (letter != '\n' && letter != '\t' && (letter < ' ' || letter > '~')) {
      return;
    }
    windows += letter == '\n' ? std::string(" # note\r\n") : std::string(1, letter);
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  FUZZ_REQUIRE(Read(windows) == expected && Read(little) == expected && Read(big) == expected);
}

// Ranges of many thousands only make the search slow. The unit tests cover them.
bool MayBeHuge(const std::string &bytes) {
  size_t range_characters = 0;
  for (size_t dash = bytes.find('-', bytes.find('[')); dash != bytes.npos;
       dash = bytes.find('-', dash + 1)) {
    const size_t end = bytes.find_first_not_of(std::string("0123456789 \0", 12), dash + 1);
    range_characters += SHK_MIN(end, bytes.size()) - dash - 1;
  }
  return range_characters > 3;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string bytes(data, data + size);
  if (MayBeHuge(bytes)) {
    return 0;
  }
  const std::string result = Read(bytes);
  CheckEncodings(bytes, result);
  if (result[0] != '!') {
    FUZZ_REQUIRE(Read(result + result) == result);
  }
  shk_hostlist_t *hosts = nullptr;
  FUZZ_REQUIRE((shk_hostfile_parse_lsf(bytes.c_str(), &hosts, nullptr) == SHK_OK) ==
               (hosts != nullptr));
  shk_hostlist_destroy(hosts);
  return 0;
}
