// Splitting a command: what is accepted has no shell syntax outside quotes, and quoting its words
// again gives the same words.
#include <cstring>
#include <string>
#include <vector>

#include "core/config/printable.h"
#include "core/config/shell.h"
#include "fuzz/support/fuzz.h"

namespace {

std::vector<std::string> Split(std::string command) {
  std::vector<std::string> words(shk_shell_split(command.data()));
  const char *at = command.c_str();
  for (std::string &word : words) {
    word = at;
    at += word.size() + 1;
  }
  return words;
}

bool HasBareSyntax(const std::string &command) {
  bool quoted = false;
  for (size_t i = 0; i < command.size(); i++) {
    if (command[i] == '\'') {
      quoted = !quoted;
    } else if (!quoted && command[i] == '\\') {
      i++;
    } else if (!quoted && strchr(";&|<>()$`\"*?[]{}~#!\n", command[i]) != nullptr) {
      return true;
    }
  }
  return quoted;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string bytes(data, data + size);
  const std::string command = bytes.c_str();
  const std::vector<std::string> words = Split(command);
  FUZZ_REQUIRE(words.empty() || !HasBareSyntax(command));
  shk_text_t again = {};
  for (const std::string &word : words) {
    shk_text_add(&again, " ");
    shk_shell_quote(word.c_str(), &again);
  }
  FUZZ_REQUIRE(command.find('\\') != std::string::npos || Split(shk_text_get(&again)) == words);
  shk_text_free(&again);

  bytes.resize(shk_replace_unprintable(bytes.data(), size, "", '?'));
  FUZZ_REQUIRE(strlen(bytes.c_str()) == bytes.size() && shk_is_printable(bytes.c_str()));
  return 0;
}
