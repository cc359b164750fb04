/* Findings of ports that are down, and of nodes that have fewer rails than were expected. */
#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/coordinator/network/dead_switches.h"
#include "cli/coordinator/network/parts.h"
#include "cli/coordinator/retest_command.h"

static bool is_present(const shk_run_t *run, uint32_t host) {
  return shk_ranks_alive(&run->ranks, run->rank_map.rank_of_host[host]);
}

/* A bond with a leg down counts too, though it is still tested. */
static const shk_rail_t *down_port(const shk_run_t *run, uint32_t host, uint32_t matched) {
  return shk_rail_match_unhealthy(run->network->match, run->rank_map.rank_of_host[host], matched);
}

static uint32_t working_nics(const shk_run_t *run, uint32_t host) {
  return shk_rail_match_working_nics(run->network->match, run->rank_map.rank_of_host[host]);
}

/* A port that looks like a spare on its own node still counts as down, if most nodes use theirs. */
static void read_states(const shk_run_t *run, uint32_t matched, shk_port_state_t *states) {
  uint32_t spares = 0;
  uint32_t others = 0;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    const shk_rail_t *port = is_present(run, host) ? down_port(run, host, matched) : NULL;
    const bool works = shk_network_has_rail(run, run->rank_map.rank_of_host[host], matched);
    states[host] = works ? SHK_PORT_UP : SHK_PORT_ABSENT;
    states[host] = port != NULL ? SHK_PORT_DOWN : states[host];
    spares += port != NULL && port->is_spare ? 1 : 0;
    others += works || (port != NULL && !port->is_spare) ? 1 : 0;
  }
  for (uint32_t host = 0; host < run->result.host_count && spares > others; host++) {
    if (states[host] == SHK_PORT_DOWN && down_port(run, host, matched)->is_spare) {
      states[host] = SHK_PORT_ABSENT;
    }
  }
}

/* With --expect rails, only as many ports count against a node as it is short of. */
static void ignore_surplus(shk_run_t *run, const shk_rail_ports_t *ports, uint32_t *shortfalls,
                           uint32_t *scratch) {
  uint32_t count = 0;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    if (ports->states[host] == SHK_PORT_DOWN && shortfalls[host] > 0) {
      shortfalls[host]--;
    } else if (ports->states[host] == SHK_PORT_DOWN) {
      ports->states[host] = SHK_PORT_ABSENT;
      scratch[count++] = host;
    }
  }
  if (count > 0) {
    shk_text_t names = {0};
    shk_result_list_hosts(&run->result, scratch, count, true, &names);
    shk_result_note(&run->result, "%s is down on %s, which --expect rails=%u allows", ports->rail,
                    shk_text_get(&names), run->settings->expect.rails);
    shk_text_free(&names);
  }
}

static uint32_t first_in_state(const shk_run_t *run, const shk_port_state_t *states,
                               shk_port_state_t state) {
  uint32_t host = 0;
  while (host < run->result.host_count && states[host] != state) {
    host++;
  }
  return host;
}

/* The retest needs a second node. */
static void blame_node(shk_run_t *run, const shk_rail_ports_t *ports, uint32_t host,
                       const char *nic, const char *state) {
  const uint32_t peer = first_in_state(run, ports->states, SHK_PORT_UP);
  const uint32_t hosts[] = {SHK_MIN(host, peer), SHK_MAX(host, peer)};
  shk_finding_t finding = {
      .kind = SHK_KIND_NODE, .fault = SHK_FAULT_UNREACHABLE, .hosts = &host, .host_count = 1};
  shk_format(finding.rail, sizeof finding.rail, "%s", ports->rail);
  shk_format(finding.message, sizeof finding.message, "port %s is %s", nic, state);
  shk_text_t retest = {0};
  if (peer < run->result.host_count) {
    const shk_retest_request_t request = {
        .kind = SHK_RETEST_PORT, .rail = ports->rail, .hosts = hosts, .host_count = 2};
    shk_retest_write(run, &request, &retest);
  }
  finding.retest = retest.data;
  shk_result_add_finding(&run->result, &finding);
  shk_text_free(&retest);
}

typedef struct {
  shk_port_state_t *states;
  uint32_t *shortfalls; /* of --expect rails, that no finding explains yet */
  uint32_t *scratch;
} hosts_t;

static void judge_rail(shk_run_t *run, uint32_t matched, const hosts_t *hosts) {
  shk_rail_ports_t ports = {.rail = shk_rail_nic(shk_rail_match_rail(run->network->match, matched)),
                            .states = hosts->states};
  read_states(run, matched, ports.states);
  if (run->settings->expect.rails > 0) {
    ignore_surplus(run, &ports, hosts->shortfalls, hosts->scratch);
  }
  const uint32_t first = first_in_state(run, ports.states, SHK_PORT_DOWN);
  if (first == run->result.host_count) {
    return;
  }
  ports.has_retest = true;
  ports.example = down_port(run, first, matched)->state;
  if (!down_port(run, first, matched)->lacks_driver) {
    shk_blame_dead_switches(run, &ports);
  }
  for (uint32_t host = first; host < run->result.host_count; host++) {
    if (ports.states[host] == SHK_PORT_DOWN) {
      const shk_rail_t *port = down_port(run, host, matched);
      blame_node(run, &ports, host, shk_rail_nic(port), port->state);
    }
  }
}

void shk_network_blame_lost_ports(shk_run_t *run, uint32_t rail, const bool *is_lost) {
  const uint32_t count = run->result.host_count;
  const shk_rail_ports_t ports = {.rail = shk_rail_nic(shk_network_rail(run->network, rail)),
                                  .states = shk_allocate(count, sizeof *ports.states),
                                  .example = "no longer active",
                                  .has_retest = true};
  for (uint32_t host = 0; host < count; host++) {
    const bool has_port = shk_network_reaches(run, run->rank_map.rank_of_host[host], rail);
    ports.states[host] = has_port ? SHK_PORT_UP : SHK_PORT_ABSENT;
    ports.states[host] = is_lost[host] ? SHK_PORT_DOWN : ports.states[host];
  }
  shk_blame_dead_switches(run, &ports);
  for (uint32_t host = 0; host < count; host++) {
    if (ports.states[host] == SHK_PORT_DOWN) {
      blame_node(run, &ports, host, ports.rail, ports.example);
    }
  }
  free(ports.states);
}

static uint32_t count_working(const shk_run_t *run, uint32_t matched) {
  uint32_t count = 0;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    count += shk_network_has_rail(run, run->rank_map.rank_of_host[host], matched) ? 1 : 0;
  }
  return count;
}

/* The rails that work on most nodes come first, as the ones that --expect rails means. */
static void judge_rails(shk_run_t *run, const hosts_t *hosts) {
  uint32_t order[SHK_MAX_RAILS] = {0};
  uint32_t working[SHK_MAX_RAILS] = {0};
  uint32_t nics = 0;
  for (uint32_t matched = 0; matched < shk_rail_match_count(run->network->match); matched++) {
    if (shk_rail_match_rail(run->network->match, matched)->turn == 0) {
      working[matched] = count_working(run, matched);
      uint32_t place = nics++;
      for (; place > 0 && working[order[place - 1]] < working[matched]; place--) {
        order[place] = order[place - 1];
      }
      order[place] = matched;
    }
  }
  const size_t first_finding = run->result.finding_count;
  for (uint32_t i = 0; i < nics; i++) {
    judge_rail(run, order[i], hosts);
  }
  shk_result_merge_rails(&run->result, first_finding, nics);
}

static void blame_shortfall(shk_run_t *run, shk_kind_t kind, uint32_t *hosts, uint32_t count) {
  const uint32_t expected = run->settings->expect.rails;
  const uint32_t working = working_nics(run, hosts[0]);
  shk_finding_t finding = {.kind = kind,
                           .fault = SHK_FAULT_MISMATCH,
                           .hosts = hosts,
                           .host_count = count,
                           .unit = "rails",
                           .measured = working,
                           .expected = expected};
  if (run->rank_map.single_node && run->result.hosts[hosts[0]].node != NULL) {
    shk_format(finding.name, sizeof finding.name, "%s", run->result.hosts[hosts[0]].node);
  }
  shk_format(finding.message, sizeof finding.message, "%s %u working rail%s, and %u %s expected",
             kind == SHK_KIND_NODE ? "has" : "the nodes have", working, shk_plural(working),
             expected, expected == 1 ? "was" : "were");
  shk_result_add_finding(&run->result, &finding);
}

/* If most nodes have too few rails, the finding is the cluster's and blames no node. */
static void judge_shortfalls(shk_run_t *run, const hosts_t *hosts) {
  uint32_t count = 0;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    if (hosts->shortfalls[host] > 0) {
      hosts->scratch[count++] = host;
    }
  }
  if (count >= 2 && 2 * count > run->result.host_count) {
    blame_shortfall(run, run->rank_map.single_node ? SHK_KIND_NODE : SHK_KIND_CLUSTER,
                    hosts->scratch, count);
    return;
  }
  for (uint32_t i = 0; i < count; i++) {
    blame_shortfall(run, SHK_KIND_NODE, &hosts->scratch[i], 1);
  }
}

static void find_shortfalls(shk_run_t *run, shk_check_t *check, const uint32_t *lacked,
                            uint32_t *shortfalls) {
  const uint32_t expected = run->settings->expect.rails;
  for (uint32_t host = 0; host < run->result.host_count && expected > 0; host++) {
    const uint32_t working = is_present(run, host) ? working_nics(run, host) : expected;
    if (working == SHK_UNKNOWN_NIC_COUNT) {
      shk_check_give_up(check,
                        "--expect rails: this run uses no NIC by name, and %s has no RDMA "
                        "fabric whose ports could be counted",
                        run->result.hosts[host].label);
    } else {
      shortfalls[host] = expected - SHK_MIN(expected, working + lacked[host]);
    }
  }
}

void shk_network_judge_ports(shk_run_t *run, shk_check_t *check, const uint32_t *lacked) {
  const size_t count = run->result.host_count;
  const hosts_t hosts = {.states = shk_allocate(count, sizeof *hosts.states),
                         .shortfalls = shk_allocate(count, sizeof *hosts.shortfalls),
                         .scratch = shk_allocate(count, sizeof *hosts.scratch)};
  find_shortfalls(run, check, lacked, hosts.shortfalls);
  judge_rails(run, &hosts);
  judge_shortfalls(run, &hosts);
  free(hosts.states);
  free(hosts.shortfalls);
  free(hosts.scratch);
}
