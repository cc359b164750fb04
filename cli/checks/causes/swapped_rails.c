/* A node that cannot be reached on two rails may have each NIC on the other's network. A broadcast
 * shows which network a NIC is on, whatever its address. */
#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/checks/causes/experiment.h"

/* Each has a bit for each of the network's rails. */
typedef struct {
  uint64_t unreachable;
  uint64_t swapped;
  bool is_examined;
} host_rails_t;

/* The finding's rail as a bit, if a swap could explain it; else 0. Only a minority can be called
 * swapped. With device memory, the rail of a NIC's first GPU stands for the others. */
static uint64_t suspect_rail(const shk_run_t *run, const shk_finding_t *finding) {
  const uint32_t rail = shk_experiment_rail_of(run, finding);
  if (rail == SHK_NO_RAIL || finding->fault != SHK_FAULT_UNREACHABLE ||
      (finding->kind != SHK_KIND_NODE && finding->kind != SHK_KIND_SWITCH) ||
      2 * finding->host_count >= run->result.host_count) {
    return 0;
  }
  const uint32_t first =
      shk_network_find_nic(run->network, shk_rail_nic(shk_network_rail(run->network, rail)));
  return first < SHK_MAX_RAILS ? UINT64_C(1) << first : 0;
}

static bool leads_only_to(const shk_experiment_t *experiment, const shk_datagrams_result_t *seen,
                          uint32_t from, uint32_t to) {
  const uint32_t sent = shk_experiment_own_rail(experiment, 0, from);
  const uint32_t received = shk_experiment_own_rail(experiment, 1, to);
  return sent < SHK_MAX_RAILS && received < SHK_MAX_RAILS &&
         seen->arrivals[sent] == UINT64_C(1) << received;
}

static void blame(shk_run_t *run, uint32_t host, const uint32_t rails[2], const char *retest) {
  const char *first = shk_rail_nic(shk_network_rail(run->network, rails[0]));
  const char *second = shk_rail_nic(shk_network_rail(run->network, rails[1]));
  shk_finding_t finding = {.kind = SHK_KIND_NODE,
                           .fault = SHK_FAULT_UNREACHABLE,
                           .hosts = &host,
                           .host_count = 1,
                           .retest = retest};
  shk_format(finding.message, sizeof finding.message, "cannot be reached on %s or on %s", first,
             second);
  shk_format(finding.cause, sizeof finding.cause,
             "the cables or the addresses of %s and %s are swapped: what it sends on each arrives "
             "on the other",
             first, second);
  shk_result_add_finding(&run->result, &finding);
}

/* Adds a finding for each two rails that are swapped, and returns them all. */
static uint64_t examine(shk_run_t *run, const shk_finding_t *finding, uint32_t host,
                        uint64_t rails) {
  shk_experiment_t experiment = {
      .run = run,
      .hosts = {host, shk_experiment_partner(run, finding, rails, SHK_NO_HOST)},
      .rails = rails};
  if (__builtin_popcountll(rails) < 2 || !shk_experiment_open(&experiment)) {
    return 0;
  }
  shk_datagrams_result_t seen;
  const bool is_done = shk_experiment_send(&experiment, 0, 0, &seen);
  shk_experiment_close(&experiment);
  uint64_t swapped = 0;
  for (uint32_t a = 0; a < run->network->rail_count && is_done; a++) {
    for (uint32_t b = a + 1; b < run->network->rail_count; b++) {
      if (leads_only_to(&experiment, &seen, a, b) && leads_only_to(&experiment, &seen, b, a)) {
        blame(run, host, (const uint32_t[]){a, b}, finding->retest);
        swapped |= (UINT64_C(1) << a) | (UINT64_C(1) << b);
      }
    }
  }
  return swapped;
}

/* Nodes with the same mistake reach each other, and so look like a switch that is cut off. The
 * finding is a copy, since adding others may move it. */
static bool is_explained(shk_run_t *run, shk_finding_t finding, host_rails_t *hosts,
                         int64_t deadline_ns) {
  const uint64_t rail = suspect_rail(run, &finding);
  bool all = rail != 0 && finding.host_count > 0;
  for (uint32_t i = 0; i < finding.host_count && all; i++) {
    host_rails_t *own = &hosts[finding.hosts[i]];
    if (!own->is_examined && shk_clock_ns() < deadline_ns) {
      own->is_examined = true;
      own->swapped = examine(run, &finding, finding.hosts[i], own->unreachable);
    }
    all = (own->swapped & rail) != 0;
  }
  return all;
}

void shk_find_swapped_rails(shk_run_t *run, size_t first) {
  shk_result_t *result = &run->result;
  const int64_t deadline_ns = shk_clock_ns() + SHK_EXPERIMENTS_NS;
  host_rails_t *hosts = shk_allocate(result->host_count, sizeof *hosts);
  for (size_t i = first; i < result->finding_count; i++) {
    const uint64_t rail = suspect_rail(run, &result->findings[i]);
    for (uint32_t k = 0; k < result->findings[i].host_count; k++) {
      hosts[result->findings[i].hosts[k]].unreachable |= rail;
    }
  }
  for (size_t i = result->finding_count; i > first; i--) {
    if (is_explained(run, result->findings[i - 1], hosts, deadline_ns)) {
      shk_result_withdraw_finding(result, i - 1);
    }
  }
  free(hosts);
}
