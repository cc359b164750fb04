// The flags of `coll` and the variables of hccl_demo and nccl-tests. The first byte is the number
// of ranks; each line after it is an argument or, if it starts with a capital and has an '=', a
// variable.
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "cli/settings/drop_in.h"
#include "cli/settings/grammar.h"
#include "cli/settings/sweep.h"
#include "fuzz/support/fuzz.h"

namespace {

shk_status_t ReadNothing(const char *, size_t, shk_textfile_t *, shk_error_t *error) {
  return SHK_FAIL(error, SHK_ERR_INVALID, "no file is opened here");
}

void CheckSizes(const shk_sweep_t &sweep, uint32_t ranks) {
  FUZZ_REQUIRE(sweep.size_count >= 1 && sweep.size_count <= SHK_MAX_SWEEP_SIZES);
  const uint64_t last = shk_sweep_size(&sweep, sweep.size_count - 1);
  FUZZ_REQUIRE(last <= sweep.last_size && last <= SHK_MAX_COLL_BYTES);
  FUZZ_REQUIRE(sweep.size_count == 1 || shk_sweep_size(&sweep, sweep.size_count - 2) < last);
  shk_call_t call = {.collective = sweep.collective, .type = SHK_TYPE_HALF};
  call.count = shk_block_count(&call, last, sweep.sizes_are_inputs, ranks);
  FUZZ_REQUIRE(sweep.sizes_are_inputs || shk_call_bytes(&call, ranks) <= last);
  FUZZ_REQUIRE(shk_call_block_bytes(&call) <= last);
}

// Every root is in every group.
void CheckGroups(const shk_sweep_t &sweep, uint32_t ranks) {
  std::vector<uint64_t> colors;
  for (uint32_t rank = 0; rank < ranks; rank++) {
    if (shk_sweep_color(&sweep, rank) != SHK_NO_COLOR) {
      colors.push_back(shk_sweep_color(&sweep, rank));
    }
  }
  FUZZ_REQUIRE(!colors.empty() && sweep.root_count >= 1 && sweep.pairs.count % 2 == 0);
  for (const uint64_t color : colors) {
    FUZZ_REQUIRE(std::count(colors.begin(), colors.end(), color) >=
                 sweep.first_root + sweep.root_count);
  }
  for (uint32_t i = 0; i < sweep.pairs.count; i++) {
    FUZZ_REQUIRE(sweep.pairs.ranks[i] < ranks &&
                 shk_sweep_color(&sweep, sweep.pairs.ranks[i]) == 0);
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) {
    return 0;
  }
  const uint32_t ranks = 1 + (data[0] % 64);
  std::string input(data + 1, data + size);
  std::replace(input.begin(), input.end(), '\n', '\0');
  std::vector<const char *> arguments = {"coll"}, env;
  for (const char *line = input.c_str(); line < input.c_str() + input.size();
       line += strlen(line) + 1) {
    const bool variable = line[0] >= 'A' && line[0] <= 'Z' && strchr(line, '=') != nullptr;
    (variable ? env : arguments).push_back(line);
  }
  env.push_back(nullptr);

  shk_grammar_t grammar = shk_grammar();
  grammar.read_file = ReadNothing;
  shk_settings_t settings;
  shk_sweep_t sweep = {};
  shk_error_t error = {};
  shk_status_t status = shk_grammar_parse(&grammar, static_cast<int>(arguments.size()),
                                          arguments.data(), env.data(), &settings, &error);
  if (status == SHK_OK && !settings.help && !settings.version) {
    status = shk_drop_in_apply(&settings, env.data(), data[0] / 64, &error);
    status = status == SHK_OK ? shk_sweep_resolve(&settings, ranks, &sweep, &error) : status;
    if (status == SHK_OK) {
      FUZZ_REQUIRE(settings.where.ranks <= SHK_MAX_RANKS);
      FUZZ_REQUIRE(settings.where.comm_id == nullptr ||
                   settings.where.comm_rank < settings.where.ranks);
      CheckSizes(sweep, ranks);
      CheckGroups(sweep, ranks);
    }
  }
  FUZZ_REQUIRE(status == SHK_OK || (status == SHK_ERR_INVALID && error.text[0] != '\0'));
  FUZZ_REQUIRE(strpbrk(error.text, "\x1B\r\n") == nullptr);
  shk_sweep_free(&sweep);
  shk_settings_free(&settings);
  return 0;
}
