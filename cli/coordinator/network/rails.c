/* Which rails are tested, and which nodes lack one. */
#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/coordinator/network/parts.h"

void shk_network_note_rails(shk_run_t *run, uint32_t rank, const shk_transport_info_t *info) {
  shk_network_t *network = run->network;
  char still_absent[sizeof network->absent_rails] = "";
  char name[SHK_RAIL_NAME_SIZE];
  for (const char *rest = info->absent_rails; shk_rail_list_next(&rest, name);) {
    if (!network->has_rail_lists || shk_rail_list_has(network->absent_rails, name)) {
      shk_rail_list_add(still_absent, sizeof still_absent, name);
    }
  }
  memcpy(network->absent_rails, still_absent, sizeof still_absent);
  network->has_rail_lists = true;
  shk_error_t error;
  if (shk_rail_match_add(network->match, rank, info, &error) != SHK_OK) {
    shk_result_note(&run->result, "%s", error.text);
    shk_run_host_of(run, rank)->missed = true;
  }
}

/* Numbers of hosts. */
typedef struct {
  uint32_t present;
  uint32_t working;
  uint32_t usable; /* with a working port, and an idle GPU if it takes one */
  uint32_t down;   /* apart from spare ports */
} host_counts_t;

static host_counts_t count_hosts(const shk_run_t *run, uint32_t matched) {
  host_counts_t counts = {0};
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    const uint32_t rank = run->rank_map.rank_of_host[host];
    if (shk_ranks_alive(&run->ranks, rank)) {
      const shk_rail_t *down = shk_rail_match_down(run->network->match, rank, matched);
      counts.present++;
      counts.working += shk_network_has_rail(run, rank, matched) ? 1 : 0;
      counts.usable += shk_network_can_use_rail(run, rank, matched) ? 1 : 0;
      counts.down += down != NULL && !down->is_spare ? 1 : 0;
    }
  }
  return counts;
}

static bool has_own_gpu(const shk_run_t *run, uint32_t rank, uint32_t matched) {
  const shk_rail_match_t *match = run->network->match;
  return shk_ranks_alive(&run->ranks, rank) &&
         shk_rail_match_local(match, rank, matched) != SHK_NO_RAIL &&
         !shk_rail_match_borrows_gpu(match, rank, matched);
}

/* A scheduler may give each node other GPUs, which then choose other NICs. So a node lacks the GPU
 * that most have on this rail only if it also has fewer GPUs than any of them. */
static void find_missing_gpus(shk_run_t *run, uint32_t matched, uint32_t present) {
  const shk_rail_match_t *match = run->network->match;
  const shk_rail_t *rail = shk_rail_match_rail(match, matched);
  uint32_t having = 0;
  uint32_t fewest = UINT32_MAX;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    const uint32_t rank = run->rank_map.rank_of_host[host];
    if (has_own_gpu(run, rank, matched)) {
      having++;
      fewest = SHK_MIN(fewest, shk_rail_match_gpu_count(match, rank));
    }
  }
  for (uint32_t host = 0; host < run->result.host_count && 2 * having > present; host++) {
    const uint32_t rank = run->rank_map.rank_of_host[host];
    const uint32_t gpus = shk_rail_match_gpu_count(match, rank);
    const bool has_nic =
        rail->turn > 0 || shk_rail_match_local(match, rank, matched) != SHK_NO_RAIL;
    if (shk_ranks_alive(&run->ranks, rank) && has_nic && gpus < fewest &&
        !has_own_gpu(run, rank, matched)) {
      shk_run_blame(run, host, SHK_FAULT_MISMATCH, shk_rail_nic(rail),
                    "lacks a GPU that %u of %u nodes have beside this NIC; it has %u, and they %u",
                    having, present, gpus, fewest);
    }
  }
}

/* A rail that only a few nodes have is tested between them, and nobody is blamed for lacking it.
 * An RDMA rail that half have is expected of the nodes of their model. `lacked` counts each host's
 * missing NICs. */
static void consider_rail(shk_run_t *run, uint32_t matched, uint32_t *lacked) {
  shk_network_t *network = run->network;
  const shk_rail_t *rail = shk_rail_match_rail(network->match, matched);
  const host_counts_t counts = count_hosts(run, matched);
  const uint32_t having = counts.working + counts.down;
  const bool most_have_it = 2 * having > counts.present;
  const bool is_half = network->info.is_rdma && having >= 2 && 2 * having == counts.present;
  const bool is_tested = counts.usable >= 2 || counts.usable == counts.present;
  if (is_tested) {
    network->rails[network->rail_count++] = matched;
  }
  if (having > 0 && !most_have_it) {
    shk_result_note(&run->result, "only %u of %u nodes %s %s", having, counts.present,
                    having == 1 ? "has" : "have", rail->name);
  }
  for (uint32_t host = 0; host < run->result.host_count && (most_have_it || is_half); host++) {
    const uint32_t rank = run->rank_map.rank_of_host[host];
    if (shk_network_has_rail(run, rank, matched)) {
      /* Its port works, but no other does. */
      run->result.hosts[host].missed |= most_have_it && !is_tested && counts.working == 1;
    } else if (rail->turn == 0 && shk_ranks_alive(&run->ranks, rank) &&
               shk_rail_match_down(network->match, rank, matched) == NULL &&
               (most_have_it || shk_rail_match_model_has(network->match, rank, matched))) {
      lacked[host]++;
      shk_run_blame(run, host, SHK_FAULT_MISMATCH, rail->name,
                    "lacks this rail, or its link is down; %u of %u nodes have it", having,
                    counts.present);
    }
  }
  if (network->info.memory != SHK_PATH_HOST) {
    find_missing_gpus(run, matched, counts.present);
  }
}

shk_status_t shk_network_choose_rails(shk_run_t *run, shk_check_t *check, shk_error_t *error) {
  const shk_network_t *network = run->network;
  uint32_t *lacked = shk_allocate(run->result.host_count, sizeof *lacked);
  const size_t first_finding = run->result.finding_count;
  shk_network_find_duplicate_addresses(run);
  for (uint32_t matched = 0; matched < shk_rail_match_count(network->match); matched++) {
    consider_rail(run, matched, lacked);
  }
  shk_network_merge_findings(run, first_finding);
  shk_network_judge_ports(run, check, lacked);
  free(lacked);
  if (network->absent_rails[0] != '\0') {
    shk_check_give_up(check, "--rails: no node has a rail %s", network->absent_rails);
    shk_run_miss_all_hosts(run);
  }
  if (network->info.left_out[0] != '\0') {
    shk_result_note(&run->result, "RDMA ports that are no rails: %s", network->info.left_out);
  }
  shk_network_record(run);
  return network->rail_count > 0
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                        "no two nodes have a working NIC on the same rail%s",
                        network->has_busy_gpus ? ", and a GPU that is not busy" : "");
}
