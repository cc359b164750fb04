// The variables of launchers and schedulers, and our own SHAKEDOWN_TICKET. Each line is a variable;
// the first byte picks the options.
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "cli/launch/launch_env.h"
#include "cli/launch/placement.h"
#include "fuzz/support/fuzz.h"

namespace {

void CheckRefusal(shk_status_t status, const shk_error_t &error) {
  FUZZ_REQUIRE(status == SHK_ERR_INVALID && error.text[0] != '\0');
  FUZZ_REQUIRE(strpbrk(error.text, "\x1B\r\n") == nullptr);
}

// A launch environment made for the last rank places it on the last host.
void CheckOwnLaunch(const shk_placement_t &placement) {
  const uint32_t hosts = shk_hostlist_count(placement.hosts);
  FUZZ_REQUIRE(placement.ranks == hosts * placement.ranks_per_node);
  shk_text_t ticket = {};
  shk_launch_env_write(&placement, {0, placement.ranks}, SHK_RANK_SOURCE_HYDRA, "secret", &ticket);
  const std::string last = "PMI_RANK=" + std::to_string(placement.ranks - 1);
  const char *const env[] = {shk_text_get(&ticket), last.c_str(), nullptr};
  shk_identity_t identity;
  FUZZ_REQUIRE(shk_launch_env_read(env, &identity, nullptr) == SHK_OK);
  FUZZ_REQUIRE(strcmp(identity.node_name, shk_hostlist_name(placement.hosts, hosts - 1)) == 0);
  shk_text_free(&ticket);
}

void CheckPlacement(uint8_t options, shk_env_t env) {
  shk_where_t where = {};
  where.launcher = "auto";
  where.ranks = (options & 1U) * 4;
  where.ranks_per_node = options & 2U;
  shk_placement_t placement;
  shk_error_t error = {};
  const shk_status_t status =
      shk_placement_resolve(&where, (options & 4U) != 0 ? "mpi" : "auto", env, &placement, &error);
  if (status != SHK_OK) {
    CheckRefusal(status, error);
    return;
  }
  FUZZ_REQUIRE(placement.rank < placement.ranks && placement.ranks <= SHK_MAX_RANKS);
  FUZZ_REQUIRE(where.ranks == 0 || where.ranks == placement.ranks);
  FUZZ_REQUIRE(shk_host_name_check(placement.node_name, nullptr) == SHK_OK);
  if (placement.kind != SHK_PLACEMENT_JOINED) {
    CheckOwnLaunch(placement);
  }
  shk_placement_free(&placement);
}

void CheckTicket(shk_env_t env) {
  shk_identity_t identity;
  shk_error_t error = {};
  const shk_status_t status = shk_launch_env_read(env, &identity, &error);
  if (status != SHK_OK) {
    CheckRefusal(status, error);
    return;
  }
  FUZZ_REQUIRE(identity.rank < identity.ranks && shk_contact_is_valid(identity.contact));
  FUZZ_REQUIRE(shk_host_name_check(identity.node_name, nullptr) == SHK_OK);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string input(data, data + size);
  std::vector<const char *> env;
  for (size_t at = 1; at < size;) {
    const char *line = &input[at];
    at = std::min(input.find('\n', at), size);
    input[at++] = '\0';
    // No file is opened; host files have a fuzzer of their own.
    if (strstr(line, "FILE=") == nullptr) {
      FUZZ_REQUIRE(!shk_variable_is_forwarded(line) || strchr(line, '=') != nullptr);
      env.push_back(line);
    }
  }
  env.push_back(nullptr);
  CheckPlacement(size > 0 ? data[0] : 0, env.data());
  CheckTicket(env.data());
  return 0;
}
