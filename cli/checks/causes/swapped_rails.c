/* A node that cannot be reached on two rails may have each NIC on the other's network. */
#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/checks/causes/experiment.h"
#include "cli/coordinator/retest_command.h"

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

/* Returns the two rails, as bits. */
static uint64_t blame(const shk_experiment_t *experiment, uint32_t a, uint32_t b) {
  shk_run_t *run = experiment->run;
  const char *first = shk_rail_nic(shk_network_rail(run->network, a));
  const char *second = shk_rail_nic(shk_network_rail(run->network, b));
  uint32_t hosts[] = {experiment->hosts[0], experiment->hosts[1], SHK_NO_HOST};
  shk_finding_t finding = {
      .kind = SHK_KIND_NODE, .fault = SHK_FAULT_UNREACHABLE, .hosts = hosts, .host_count = 1};
  shk_format(finding.message, sizeof finding.message, "cannot be reached on %s or on %s", first,
             second);
  shk_format(finding.cause, sizeof finding.cause,
             "%s and %s are swapped: each is on the network where the other belongs", first,
             second);
  hosts[2] = shk_experiment_partner(run, &finding, experiment->rails, hosts[1]);
  const shk_retest_request_t request = {
      .kind = SHK_RETEST_PORT,
      .rail = shk_pool_format(&run->result.pool, "%s,%s", first, second),
      .hosts = hosts,
      .host_count = hosts[2] == SHK_NO_HOST ? 2 : 3};
  shk_text_t retest = {0};
  shk_retest_write(run, &request, &retest);
  finding.retest = retest.data;
  shk_result_add_finding(&run->result, &finding);
  shk_text_free(&retest);
  return (UINT64_C(1) << a) | (UINT64_C(1) << b);
}

/* A broadcast shows which network a NIC is on, whatever its address. */
static uint64_t examine_by_broadcast(const shk_experiment_t *experiment) {
  const uint32_t rail_count = experiment->run->network->rail_count;
  shk_datagrams_result_t seen;
  const bool is_done = shk_experiment_send(experiment, 0, 0, &seen);
  uint64_t swapped = 0;
  for (uint32_t a = 0; a < rail_count && is_done; a++) {
    for (uint32_t b = a + 1; b < rail_count; b++) {
      if (leads_only_to(experiment, &seen, a, b) && leads_only_to(experiment, &seen, b, a)) {
        swapped |= blame(experiment, a, b);
      }
    }
  }
  return swapped;
}

/* Each failure takes a timeout, so this does not search among more than two rails. Over IP it would
 * show nothing, since the kernel chooses the NIC by the address. */
static uint64_t examine_by_pair_tests(const shk_experiment_t *experiment) {
  const uint32_t a = (uint32_t)__builtin_ctzll(experiment->rails);
  const uint64_t others = experiment->rails & (experiment->rails - 1);
  const uint32_t b = (uint32_t)__builtin_ctzll(others);
  const bool is_swapped = experiment->run->network->info.is_rdma && others == UINT64_C(1) << b &&
                          shk_experiment_connects(experiment, a, b) &&
                          shk_experiment_connects(experiment, b, a);
  return is_swapped ? blame(experiment, a, b) : 0;
}

/* Adds a finding for each two rails that are swapped, and returns them all. */
static uint64_t examine(shk_run_t *run, const shk_finding_t *finding, uint32_t host,
                        uint64_t rails) {
  shk_experiment_t experiment = {
      .run = run,
      .hosts = {host, shk_experiment_partner(run, finding, rails, SHK_NO_HOST)},
      .rails = rails};
  if (__builtin_popcountll(rails) < 2 || experiment.hosts[1] == SHK_NO_HOST) {
    return 0;
  }
  if (!shk_experiment_open(&experiment)) {
    return examine_by_pair_tests(&experiment);
  }
  const uint64_t swapped = examine_by_broadcast(&experiment);
  shk_experiment_close(&experiment);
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
