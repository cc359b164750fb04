#include "cli/coordinator/network/dead_switches.h"

#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/coordinator/network/switches.h"
#include "cli/coordinator/retest_command.h"

/* Fewer neighbours than this may each have a bad cable by chance. */
enum { LEAST_NEIGHBOURS = 4 };

typedef struct {
  shk_run_t *run;
  const shk_rail_ports_t *ports;
  shk_switches_t switches;
  uint32_t *group; /* hosts, with room for all */
  uint32_t group_size;
} search_t;

/* Of these hosts, or of all if `under` is NULL. */
static uint32_t count_ports(const search_t *search, const shk_switch_t *under,
                            shk_port_state_t state) {
  const uint32_t hosts = under == NULL ? search->run->result.host_count : under->host_count;
  uint32_t count = 0;
  for (uint32_t i = 0; i < hosts; i++) {
    count += search->ports->states[under == NULL ? i : under->hosts[i]] == state ? 1 : 0;
  }
  return count;
}

static void take_if_down(search_t *search, uint32_t host) {
  if (search->ports->states[host] == SHK_PORT_DOWN) {
    search->ports->states[host] = SHK_PORT_BEHIND_SWITCH;
    search->group[search->group_size++] = host;
  }
}

static int compare_hosts(const void *left, const void *right) {
  const uint32_t a = *(const uint32_t *)left;
  const uint32_t b = *(const uint32_t *)right;
  return (a > b) - (a < b);
}

/* Makes a finding of the group, and empties it. */
static void blame_group(search_t *search, shk_kind_t kind, const char *name) {
  shk_run_t *run = search->run;
  const shk_rail_ports_t *ports = search->ports;
  const uint32_t all = run->result.host_count - count_ports(search, NULL, SHK_PORT_ABSENT);
  qsort(search->group, search->group_size, sizeof *search->group, compare_hosts);
  shk_finding_t finding = {.kind = kind,
                           .fault = SHK_FAULT_UNREACHABLE,
                           .hosts = search->group,
                           .host_count = search->group_size};
  shk_format(finding.name, sizeof finding.name, "%s", name);
  shk_format(finding.rail, sizeof finding.rail, "%s", ports->rail);
  shk_format(finding.message, sizeof finding.message, "the port is %s on %u of %u nodes",
             ports->example, search->group_size, all);
  if (search->group_size == all) {
    shk_format_append(finding.message, sizeof finding.message,
                      "; if it is not meant to work, name the others with --rails");
  }
  shk_text_t retest = {0};
  if (ports->has_retest) {
    const shk_retest_request_t request = {.kind = SHK_RETEST_PORT,
                                          .rail = ports->rail,
                                          .hosts = search->group,
                                          .host_count = search->group_size};
    shk_retest_write(run, &request, &retest);
  }
  finding.retest = retest.data;
  shk_result_add_finding(&run->result, &finding);
  shk_text_free(&retest);
  search->group_size = 0;
}

/* One node alone does not show whether its leaf or its cable is bad. */
static bool is_dead_leaf(const search_t *search, const shk_switch_t *item) {
  const uint32_t down = count_ports(search, item, SHK_PORT_DOWN);
  const uint32_t up = count_ports(search, item, SHK_PORT_UP);
  return item->level == 0 && (up == 0 ? down >= 2 : down >= LEAST_NEIGHBOURS && down >= up);
}

/* With `as_one`, several leaves make one finding, which then has no name. */
static void blame_leaves(search_t *search, bool as_one) {
  const char *name = NULL;
  for (uint32_t i = 0; i < search->switches.count; i++) {
    const shk_switch_t *item = &search->switches.items[i];
    if (!is_dead_leaf(search, item)) {
      continue;
    }
    name = search->group_size == 0 ? item->name : "";
    for (uint32_t k = 0; k < item->host_count; k++) {
      take_if_down(search, item->hosts[k]);
    }
    if (!as_one) {
      blame_group(search, SHK_KIND_SWITCH, name);
    }
  }
  if (search->group_size > 0) {
    blame_group(search, SHK_KIND_SWITCH, name);
  }
}

/* Without a topology, assumes that nodes are cabled to leaves in the order of their names. */
static void blame_neighbours(search_t *search) {
  const uint32_t hosts = search->run->result.host_count;
  const shk_port_state_t *states = search->ports->states;
  for (uint32_t first = 0, end = 0; first < hosts; first = end + 1) {
    uint32_t down = 0;
    for (end = first; end < hosts && states[end] != SHK_PORT_UP; end++) {
      down += states[end] == SHK_PORT_DOWN ? 1 : 0;
    }
    if (down >= LEAST_NEIGHBOURS) {
      for (uint32_t host = first; host < end; host++) {
        take_if_down(search, host);
      }
      blame_group(search, SHK_KIND_SWITCH, "");
    }
  }
}

static void blame_all(search_t *search, shk_kind_t kind) {
  for (uint32_t host = 0; host < search->run->result.host_count; host++) {
    take_if_down(search, host);
  }
  blame_group(search, kind, "");
}

static bool is_half_down(const search_t *search) {
  const uint32_t down = count_ports(search, NULL, SHK_PORT_DOWN);
  return down >= 2 && down >= count_ports(search, NULL, SHK_PORT_UP);
}

static uint32_t count_outside_dead_leaves(const search_t *search) {
  uint32_t down = count_ports(search, NULL, SHK_PORT_DOWN);
  for (uint32_t i = 0; i < search->switches.count; i++) {
    const shk_switch_t *item = &search->switches.items[i];
    down -=
        is_dead_leaf(search, item) ? SHK_MIN(down, count_ports(search, item, SHK_PORT_DOWN)) : 0;
  }
  return down;
}

static void blame_by_topology(search_t *search) {
  const uint32_t others = count_outside_dead_leaves(search);
  const uint32_t up = count_ports(search, NULL, SHK_PORT_UP);
  if (up == 0 && others > 0) {
    blame_all(search, SHK_KIND_SWITCH);
  } else if (others >= 2 && others >= up) {
    /* They are too many for bad cables, and share no leaf. */
    blame_all(search, SHK_KIND_CLUSTER);
  } else {
    blame_leaves(search, is_half_down(search));
  }
}

void shk_blame_dead_switches(shk_run_t *run, const shk_rail_ports_t *ports) {
  search_t search = {.run = run, .ports = ports};
  if (run->rank_map.single_node || count_ports(&search, NULL, SHK_PORT_DOWN) < 2) {
    return;
  }
  search.group = shk_allocate(run->result.host_count, sizeof *search.group);
  search.switches = shk_switches_of_rail(run, ports->rail);
  if (search.switches.count > 0) {
    blame_by_topology(&search);
  } else if (is_half_down(&search)) {
    blame_all(&search, SHK_KIND_SWITCH);
  } else {
    blame_neighbours(&search);
  }
  shk_switches_free(&search.switches);
  free(search.group);
}
