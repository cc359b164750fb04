// Flags and variables. Each line of the input is an argument or, if it starts with a capital and
// has an '=', a variable.
#include <cstring>
#include <string>
#include <vector>

#include "cli/settings/grammar.h"
#include "core/base/clock.h"
#include "fuzz/support/fuzz.h"

namespace {

using Words = std::vector<std::string>;

// No file is opened: each holds its own name.
shk_status_t ReadOwnName(const char *path, size_t, shk_textfile_t *file, shk_error_t *error) {
  return shk_textfile_from_bytes("file", path, strlen(path), file, error);
}

std::vector<const char *> Pointers(const Words &words) {
  std::vector<const char *> pointers;
  for (const std::string &word : words) {
    pointers.push_back(word.c_str());
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool Parse(const Words &arguments, const Words &variables, shk_settings_t *settings) {
  shk_grammar_t grammar = shk_grammar();
  grammar.read_file = ReadOwnName;
  shk_error_t error = {};
  const shk_status_t status =
      shk_grammar_parse(&grammar, static_cast<int>(arguments.size()), Pointers(arguments).data(),
                        Pointers(variables).data(), settings, &error);
  FUZZ_REQUIRE(status == SHK_OK || (status == SHK_ERR_INVALID && error.text[0] != '\0'));
  FUZZ_REQUIRE(strpbrk(error.text, "\x1B\r\n") == nullptr);
  return status == SHK_OK && !settings->help && !settings->version;
}

bool Accepts(const Words &arguments, const Words &variables) {
  shk_settings_t settings;
  const bool accepted = Parse(arguments, variables, &settings);
  shk_settings_free(&settings);
  return accepted;
}

void CheckBounds(const shk_settings_t &settings) {
  const shk_where_t &where = settings.where;
  FUZZ_REQUIRE(settings.command != SHK_COMMAND_NONE);
  FUZZ_REQUIRE(where.hosts == nullptr || (!where.local && shk_hostlist_count(where.hosts) > 0));
  FUZZ_REQUIRE(where.ranks <= SHK_MAX_RANKS && where.ranks_per_node <= SHK_MAX_RANKS);
  FUZZ_REQUIRE(where.numa >= -1 && settings.drill.rank < SHK_MAX_RANKS);
  FUZZ_REQUIRE(settings.print == SHK_PRINT_NONE || settings.format == SHK_FORMAT_TEXT);
  FUZZ_REQUIRE(!shk_settings_given(&settings, &settings.timeout_ns) ||
               settings.timeout_ns >= SHK_MILLISECOND);
  FUZZ_REQUIRE(settings.budget_ns >= 0 && settings.sizes.count <= SHK_MAX_SIZES);
  for (uint32_t i = 0; i < settings.sizes.count; i++) {
    FUZZ_REQUIRE(settings.sizes.bytes[i] <= SHK_MAX_LATENCY_BYTES);
  }
}

// What the settings resolved to, as a command line.
Words AsFlags(const shk_settings_t &settings) {
  Words words = {shk_command_name(settings.command)};
  for (size_t i = 0; i < settings.resolved_count; i++) {
    const shk_setting_t &setting = settings.resolved[i];
    if (setting.origin != SHK_ORIGIN_DEFAULT) {
      words.push_back(std::string("--") + setting.name + "=" + setting.value);
    }
  }
  words.emplace_back("--");
  words.insert(words.end(), settings.operands, settings.operands + settings.operand_count);
  return words;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string input(data, data + size);
  Words arguments;
  Words variables;
  for (size_t at = 0; at < size;) {
    const std::string line = input.substr(at, input.find('\n', at) - at);
    const bool variable = line[0] >= 'A' && line[0] <= 'Z' && line.find('=') != line.npos;
    (variable ? variables : arguments).push_back(line);
    at += line.size() + 1;
  }
  shk_settings_t settings;
  if (Parse(arguments, variables, &settings)) {
    CheckBounds(settings);
    // As flags, the same values mean the same, and beat the variables that they came from.
    const Words flags = AsFlags(settings);
    shk_settings_t again;
    FUZZ_REQUIRE(Parse(flags, variables, &again) && AsFlags(again) == flags);
    shk_settings_free(&again);
  } else {
    // A flag never conflicts with a variable, so one side must be wrong by itself.
    FUZZ_REQUIRE(!Accepts(arguments, {}) || !Accepts({arguments[0]}, variables));
  }
  shk_settings_free(&settings);
  return 0;
}
