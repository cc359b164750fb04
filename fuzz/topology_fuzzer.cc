// Topology files: whatever is read gives switches that keep the promises of topology.h.
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "core/analysis/link_rates.h"
#include "core/config/topology.h"
#include "fuzz/support/fuzz.h"

namespace {

std::string content;

// Every file has the same content, so an Include never ends by itself.
shk_status_t Open(const char *path, size_t, shk_textfile_t *file, shk_error_t *error) {
  return shk_textfile_from_bytes(path, content.data(), content.size(), file, error);
}

void CheckLinks(const shk_topology_t *topology, const shk_hostlist_t *hosts, const char *rail) {
  shk_links_t links;
  FUZZ_REQUIRE(shk_topology_links(topology, hosts, rail, &links, nullptr) == SHK_OK);
  const auto found = [](void *context, const shk_link_t *link, shk_link_rate_t expected) {
    FUZZ_REQUIRE(shk_link_rate_gbps(link->rate) < shk_link_rate_gbps(expected));
    if (link->tier > 0) {
      const shk_switch_t below = shk_links_hosts_below(static_cast<shk_links_t *>(context), link);
      FUZZ_REQUIRE(below.host_count > 0 && below.level + 1 == link->tier);
      free(below.hosts);
    }
  };
  shk_links_find_degraded(&links, found, &links);
  shk_links_free(&links);
}

void CheckRail(const shk_topology_t *topology, const shk_hostlist_t *hosts, const char *rail) {
  shk_switches_t switches;
  shk_hostlist_t *unplaced = shk_hostlist_create();
  FUZZ_REQUIRE(shk_topology_switches(topology, hosts, rail, &switches, nullptr) == SHK_OK);
  FUZZ_REQUIRE(shk_topology_unplaced(topology, hosts, rail, unplaced, nullptr) == SHK_OK);
  std::vector<int> leaves(shk_hostlist_count(hosts));
  for (const shk_switch_t *item = switches.items; item < switches.items + switches.count; item++) {
    const uint32_t *first = item->hosts;
    const uint32_t *end = first + item->host_count;
    FUZZ_REQUIRE(item->name[0] != '\0' && strchr(item->name, '\x1B') == nullptr);
    FUZZ_REQUIRE(first < end && end[-1] < leaves.size());
    FUZZ_REQUIRE(std::adjacent_find(first, end, std::greater_equal<>()) == end);
    for (const shk_switch_t *lower = switches.items; lower < item; lower++) {
      FUZZ_REQUIRE(lower->level <= item->level);
      FUZZ_REQUIRE(!std::includes(lower->hosts, lower->hosts + lower->host_count, first, end));
    }
    for (const uint32_t *host = first; host < end; host++) {
      leaves[*host] += item->level == 0 ? 1 : 0;
      FUZZ_REQUIRE(leaves[*host] == 1);
    }
  }
  for (uint32_t host = 0; host < leaves.size(); host++) {
    FUZZ_REQUIRE(shk_hostlist_find(unplaced, shk_hostlist_name(hosts, host), nullptr) ==
                 (leaves[host] == 0));
  }
  shk_switches_free(&switches);
  shk_hostlist_destroy(unplaced);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  content.assign(data, data + size);
  shk_topology_t *topology = nullptr;
  shk_error_t error = {""};
  const shk_status_t status = shk_topology_read(Open, "file", &topology, &error);
  FUZZ_REQUIRE((status == SHK_OK) == (topology != nullptr));
  if (status != SHK_OK) {
    FUZZ_REQUIRE(status == SHK_ERR_INVALID && error.text[0] != '\0');
    return 0;
  }
  shk_hostlist_t *hosts = nullptr;
  FUZZ_REQUIRE(shk_hostlist_parse("n[1-6],n7.a,n8.a,n8.b", &hosts, nullptr) == SHK_OK);
  for (const char *rail : {"", "mlx5_0", "mlx5_1"}) {
    CheckRail(topology, hosts, rail);
    CheckLinks(topology, hosts, rail);
  }
  shk_hostlist_destroy(hosts);
  shk_topology_destroy(topology);
  return 0;
}
