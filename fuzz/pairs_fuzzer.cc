// A CSV of pairs or ringpingpong's table, through to the verdict, with and without a topology.
#include "fuzz/support/import.h"

namespace {

shk_status_t OpenTree(const char *path, size_t, shk_textfile_t *file, shk_error_t *error) {
  const char *text =
      "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=c Nodes=n5\n"
      "SwitchName=d Nodes=n[6-7]\nSwitchName=ab Switches=a,b\nSwitchName=top Switches=ab,c";
  return shk_textfile_from_bytes(path, text, strlen(text), file, error);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string bytes(data, data + size);
  if (bytes.find('{') != bytes.npos) {
    return 0;
  }
  const Judged plain = Judge(bytes);
  if (!plain.accepted) {
    return 0;
  }
  FUZZ_REQUIRE(plain.readings > 0 || plain.verdict == SHK_VERDICT_INCOMPLETE);
  RequireRoundTrip(plain);

  shk_topology_t *topology = nullptr;
  FUZZ_REQUIRE(shk_topology_read(OpenTree, "tree", &topology, nullptr) == SHK_OK);
  const Judged strict = Judge(bytes, {topology, {0, 0, 0, 40e9, 2500}});
  FUZZ_REQUIRE(strict.accepted && strict.readings == plain.readings);
  RequireRoundTrip(strict);
  shk_topology_destroy(topology);
  return 0;
}
