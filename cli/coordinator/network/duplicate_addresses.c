/* Nodes that have the same address on a rail. Their packets would go to either by turns, and make
 * their partners look faulty, so they are left out of the rail's tests. */
#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/coordinator/network/parts.h"
#include "cli/coordinator/retest_command.h"

typedef struct {
  const char *address;
  uint64_t machine;
  uint64_t network_namespace;
  uint32_t host;
} owner_t;

static int compare_owners(const void *left, const void *right) {
  const owner_t *a = left;
  const owner_t *b = right;
  const int order = strcmp(a->address, b->address);
  return order != 0 ? order : (a->host > b->host) - (a->host < b->host);
}

static uint32_t list_owners(const shk_run_t *run, uint32_t matched, owner_t *owners) {
  const shk_rail_match_t *match = run->network->match;
  uint32_t count = 0;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    const uint32_t rank = run->rank_map.rank_of_host[host];
    const shk_own_nic_t *nic = shk_rail_match_nic(match, rank, matched);
    if (nic != NULL && nic->address[0] != '\0' && shk_network_has_rail(run, rank, matched)) {
      owners[count++] = (owner_t){.address = nic->address,
                                  .machine = run->ranks.entries[rank].machine,
                                  .network_namespace = shk_rail_match_namespace(match, rank),
                                  .host = host};
    }
  }
  qsort(owners, count, sizeof *owners, compare_owners);
  return count;
}

/* Containers that use their host's network have different names, and rightly one address. */
static bool are_one_host(const owner_t *owners, uint32_t count) {
  for (uint32_t i = 1; i < count; i++) {
    if (owners[i].machine != owners[0].machine ||
        owners[i].network_namespace != owners[0].network_namespace) {
      return false;
    }
  }
  return true;
}

/* Nothing shows whose address it should be, so none of them is faulty. */
static void blame(shk_run_t *run, uint32_t matched, const owner_t *owners, uint32_t count) {
  const shk_rail_t *rail = shk_rail_match_rail(run->network->match, matched);
  shk_finding_t finding = {.kind = count == 2 ? SHK_KIND_LINK : SHK_KIND_CLUSTER,
                           .fault = SHK_FAULT_MISMATCH,
                           .hosts = shk_allocate(count, sizeof *finding.hosts),
                           .host_count = count,
                           .message = "have the same address, and were not tested on this rail"};
  for (uint32_t i = 0; i < count; i++) {
    finding.hosts[i] = owners[i].host;
    run->network->duplicate_addresses[owners[i].host] |= UINT64_C(1) << matched;
  }
  shk_text_t text = {0};
  shk_result_list_hosts(&run->result, finding.hosts, count, true, &text);
  (void)shk_copy_text(finding.rail, sizeof finding.rail, rail->name);
  shk_format(finding.cause, sizeof finding.cause, "the address %s is on %u nodes: %s",
             owners[0].address, count, shk_text_get(&text));
  shk_text_clear(&text);
  const shk_retest_request_t request = {.kind = SHK_RETEST_PORT,
                                        .rail = shk_rail_nic(rail),
                                        .hosts = finding.hosts,
                                        .host_count = count};
  shk_retest_write(run, &request, &text);
  finding.retest = text.data;
  shk_result_add_finding(&run->result, &finding);
  shk_text_free(&text);
  free(finding.hosts);
}

void shk_network_find_duplicate_addresses(shk_run_t *run) {
  shk_network_t *network = run->network;
  owner_t *owners = shk_allocate(run->result.host_count, sizeof *owners);
  network->duplicate_addresses = shk_allocate(run->result.host_count, sizeof(uint64_t));
  for (uint32_t matched = 0; matched < shk_rail_match_count(network->match); matched++) {
    const uint32_t count = run->rank_map.single_node ? 0 : list_owners(run, matched, owners);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
      while (end < count && strcmp(owners[end].address, owners[first].address) == 0) {
        end++;
      }
      if (!are_one_host(owners + first, end - first)) {
        blame(run, matched, owners + first, end - first);
      }
    }
  }
  free(owners);
}
