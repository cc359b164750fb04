/* Which rails are tested, and which nodes lack one. */
#include "cli/run/network/parts.h"

static bool has_rail(const shk_run_t *run, uint32_t rank, uint32_t matched) {
  return shk_crew_has(&run->crew, rank) &&
         shk_rail_match_local(run->network->match, rank, matched) != SHK_NO_RAIL;
}

static bool can_use_rail(const shk_run_t *run, uint32_t rank, uint32_t matched) {
  return has_rail(run, rank, matched) &&
         !shk_rail_match_is_busy(run->network->match, rank, matched);
}

bool shk_network_reaches(const shk_run_t *run, uint32_t rank, uint32_t rail) {
  return can_use_rail(run, rank, run->network->rails[rail]);
}

/* A rail that only a few nodes have is tested between them, and nobody is blamed for lacking it. */
static void consider_rail(shk_run_t *run, uint32_t matched) {
  shk_network_t *network = run->network;
  const char *name = shk_rail_match_rail(network->match, matched)->name;
  uint32_t present = 0;
  uint32_t having = 0;
  uint32_t able = 0;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    present += shk_crew_has(&run->crew, run->roster.rank_of_host[host]) ? 1 : 0;
    having += has_rail(run, run->roster.rank_of_host[host], matched) ? 1 : 0;
    able += can_use_rail(run, run->roster.rank_of_host[host], matched) ? 1 : 0;
  }
  if (able >= 2 || able == present) {
    network->rails[network->rail_count++] = matched;
  }
  if (having > 0 && 2 * having <= present) {
    shk_result_note(&run->result, "only %u of %u nodes %s %s", having, present,
                    having == 1 ? "has" : "have", name);
  }
  for (uint32_t host = 0; host < run->result.host_count && 2 * having > present; host++) {
    const uint32_t rank = run->roster.rank_of_host[host];
    if (shk_crew_has(&run->crew, rank) && !has_rail(run, rank, matched)) {
      shk_run_blame(run, host, SHK_FAULT_MISMATCH, name,
                    "lacks this rail, or its link is down; %u of %u nodes have it", having,
                    present);
    }
  }
}

shk_status_t shk_network_choose_rails(shk_run_t *run, shk_error_t *error) {
  const size_t first_finding = run->result.finding_count;
  for (uint32_t matched = 0; matched < shk_rail_match_count(run->network->match); matched++) {
    consider_rail(run, matched);
  }
  shk_network_merge_findings(run, first_finding);
  shk_network_record(run);
  return run->network->rail_count > 0
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "no two nodes have a NIC on the same rail%s",
                        run->network->has_busy_gpus ? ", and a GPU that is not busy" : "");
}
