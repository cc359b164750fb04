// scontrol's account of a job: whatever it says, a host gets at most one option, and that is
// --gres.
#include <algorithm>
#include <string>

#include "cli/launch/slurm_step.h"
#include "fuzz/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string details(data, data + size);
  // Keeps each input quick: a line may stand for 65536 nodes.
  if (std::count(details.begin(), details.end(), '[') > 8) {
    return 0;
  }
  const char *const no_variables[] = {nullptr};
  shk_hostlist_t *hosts = nullptr;
  shk_words_t options = {};
  FUZZ_REQUIRE(shk_hostlist_parse("n[1-3]", &hosts, nullptr) == SHK_OK);
  FUZZ_REQUIRE(shk_slurm_step_options(hosts, details.c_str(), no_variables, &options, nullptr) ==
               SHK_OK);
  FUZZ_REQUIRE(options.count == 3);
  for (size_t i = 0; i < options.count; i++) {
    const std::string option = options.items[i];
    FUZZ_REQUIRE(option.empty() || (option.rfind("--gres=", 0) == 0 && option.back() != ',' &&
                                    option.find_first_of(" \t\r\n()") == option.npos));
  }
  shk_words_free(&options);
  shk_hostlist_destroy(hosts);
  return 0;
}
