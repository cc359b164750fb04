#include "core/report/cabling.h"

#include <stdlib.h>
#include <string.h>

#include "core/analysis/link_rates.h"
#include "core/report/cabling_places.h"

#define LINK_UNIT "Gb/s"

typedef struct {
  const shk_cabling_t *cabling;
  const char *nic;
  shk_links_t links;
} rail_t;

/* With device memory, a rail is named as in "mlx5_2/gpu3". */
static void add_nic(shk_cabling_t *cabling, const char *rail) {
  shk_pool_t *pool = &cabling->result->pool;
  const char *nic = shk_pool_format(pool, "%.*s", (int)strcspn(rail, "/"), rail);
  if (!shk_texts_has(&cabling->nics, nic)) {
    SHK_APPEND(pool, &cabling->nics, nic);
  }
}

static void list_nics(shk_cabling_t *cabling) {
  const shk_result_t *result = cabling->result;
  SHK_EACH (row, result->rows.pingpong) {
    add_nic(cabling, row->rail);
  }
  for (size_t i = 0; i <= result->merged.count; i++) {
    const shk_transport_row_t *transport = shk_result_metadata_at(result, i)->transport;
    for (size_t k = 0; transport != NULL && k < transport->rails.count; k++) {
      add_nic(cabling, transport->rails.items[k]);
    }
  }
  if (cabling->nics.count == 0 && result->rows.nccl_tests.count > 0) {
    add_nic(cabling, "");
  }
}

/* A saved result may have it already, and several rails may share a link between switches. */
static bool is_known(const shk_result_t *result, const char *cause) {
  for (size_t i = 0; i < result->finding_count; i++) {
    if (strstr(result->findings[i].cause, cause) != NULL) {
      return true;
    }
  }
  return false;
}

/* The inventory sees the rate of a port too, and names that port first in its evidence. */
static bool is_inventory_of_port(const shk_finding_t *finding) {
  const shk_value_t *part = shk_value_at(shk_value_find(&finding->evidence, "parts"), 0);
  return finding->fault == SHK_FAULT_MISMATCH && finding->rail[0] != '\0' &&
         strncmp(shk_value_find_text(part, "name"), finding->rail, strlen(finding->rail)) == 0;
}

/* Whether a degraded link on that NIC's rail could be the reason. */
static bool is_slow_on(const shk_finding_t *finding, const char *nic) {
  const size_t length = strcspn(finding->rail, "/");
  const bool is_on_rail =
      length == 0 || (strlen(nic) == length && strncmp(finding->rail, nic, length) == 0);
  const bool has_degraded_link = strcmp(finding->unit, LINK_UNIT) == 0;
  return is_on_rail &&
         (finding->fault == SHK_FAULT_SLOW || has_degraded_link || is_inventory_of_port(finding));
}

static bool is_same_part(const shk_finding_t *a, const shk_finding_t *b) {
  if (a->kind != b->kind || a->host_count == 0) {
    return false;
  }
  return a->kind == SHK_KIND_NODE ? a->hosts[0] == b->hosts[0] : strcmp(a->name, b->name) == 0;
}

/* Whether the measurement could not tell this part from another. */
static bool is_unsure_of(const shk_finding_t *measured, const shk_finding_t *part) {
  if (part->kind == SHK_KIND_SWITCH) {
    return measured->kind == SHK_KIND_SWITCH && strcmp(measured->alternative, part->name) == 0;
  }
  return measured->kind == SHK_KIND_LINK && measured->host_count == 2 &&
         (measured->hosts[0] == part->hosts[0] || measured->hosts[1] == part->hosts[0]);
}

static void append(char *list, size_t size, const char *separator, const char *item) {
  shk_format_append(list, size, "%s%s", list[0] == '\0' || item[0] == '\0' ? "" : separator, item);
}

/* One cause gives one finding. A measured one stays, since it has the figures. */
static void add_or_explain(shk_result_t *result, const shk_finding_t *degraded) {
  bool is_explained = false;
  for (size_t i = result->finding_count; i > 0; i--) {
    shk_finding_t *measured = &result->findings[i - 1];
    if (is_slow_on(measured, degraded->rail) && is_same_part(measured, degraded)) {
      append(measured->cause, sizeof measured->cause, "; ", degraded->cause);
      append(measured->switch_port, sizeof measured->switch_port, ", ", degraded->switch_port);
      measured->alternative[0] = '\0';
      is_explained = true;
    } else if (is_slow_on(measured, degraded->rail) && measured->cause[0] == '\0' &&
               is_unsure_of(measured, degraded)) {
      shk_result_withdraw_finding(result, i - 1);
    }
  }
  if (!is_explained) {
    shk_result_add_finding(result, degraded);
  }
}

static void describe_link(const shk_result_t *result, const shk_link_t *link,
                          shk_link_rate_t expected, shk_finding_t *finding) {
  char *cause = finding->cause;
  if (link->tier == 0) {
    shk_format(cause, sizeof finding->cause, "the link from %s%s%s",
               result->hosts[link->lower].label, link->lower_name[0] == '\0' ? "" : " ",
               link->lower_name);
  } else {
    shk_format(cause, sizeof finding->cause, "the link from %s port %u to %s port %u",
               link->lower_name, link->lower_port, link->upper_name, link->upper_port);
  }
  shk_format_append(cause, sizeof finding->cause, " runs at %s, and others like it at %s",
                    shk_link_rate_phrase(link->rate).text, shk_link_rate_phrase(expected).text);
  shk_format(finding->message, sizeof finding->message,
             "has a link that is %s than the others, according to ibnetdiscover",
             link->rate.lanes < expected.lanes ? "narrower" : "slower");
}

static void on_degraded(void *context, const shk_link_t *link, shk_link_rate_t expected) {
  const rail_t *rail = context;
  shk_result_t *result = rail->cabling->result;
  uint32_t host = link->lower;
  shk_finding_t finding = {.kind = SHK_KIND_NODE,
                           .fault = SHK_FAULT_MISMATCH,
                           .hosts = &host,
                           .host_count = 1,
                           .unit = LINK_UNIT,
                           .measured = shk_link_rate_gbps(link->rate),
                           .expected = shk_link_rate_gbps(expected)};
  (void)shk_copy_text(finding.rail, sizeof finding.rail, rail->nic);
  describe_link(result, link, expected, &finding);
  if (is_known(result, finding.cause)) {
    return;
  }
  shk_switch_t below = {0};
  if (link->tier > 0) {
    below = shk_links_hosts_below(&rail->links, link);
    (void)shk_pool_check(&result->pool, below.hosts != NULL);
    finding.kind = SHK_KIND_SWITCH;
    finding.hosts = below.hosts;
    finding.host_count = below.host_count;
    (void)shk_copy_text(finding.name, sizeof finding.name, below.name);
    shk_format(finding.switch_port, sizeof finding.switch_port, "%u", link->lower_port);
  }
  add_or_explain(result, &finding);
  free(below.hosts);
}

static void judge_links(const shk_cabling_t *cabling, const char *nic) {
  rail_t rail = {.cabling = cabling, .nic = nic};
  const shk_status_t status =
      shk_topology_links(cabling->topology, cabling->nodes, nic, &rail.links, NULL);
  if (shk_pool_check(&cabling->result->pool, status == SHK_OK)) {
    shk_links_find_degraded(&rail.links, on_degraded, &rail);
  }
  shk_links_free(&rail.links);
}

/* The measurement may have found the node on either rail, which now crosses more switches. */
static void blame_swap(const shk_cabling_t *cabling, uint32_t host, const char *const nics[2],
                       const shk_link_t links[2]) {
  shk_result_t *result = cabling->result;
  shk_finding_t finding = {
      .kind = SHK_KIND_NODE, .fault = SHK_FAULT_MISMATCH, .hosts = &host, .host_count = 1};
  shk_format(finding.message, sizeof finding.message,
             "has %s and %s each on the other's leaf, according to ibnetdiscover", nics[0],
             nics[1]);
  shk_format(finding.cause, sizeof finding.cause, "the cables of %s and %s are swapped on %s",
             nics[0], nics[1], result->hosts[host].label);
  for (size_t i = result->finding_count; i > 0; i--) {
    const shk_finding_t *other = &result->findings[i - 1];
    const bool has_long_latency = strcmp(other->unit, "us") == 0 &&
                                  (is_slow_on(other, nics[0]) || is_slow_on(other, nics[1]));
    if (is_same_part(other, &finding) && strcmp(other->cause, finding.cause) == 0) {
      return;
    }
    if (is_same_part(other, &finding) && has_long_latency) {
      shk_result_withdraw_finding(result, i - 1);
    }
  }
  shk_cabling_place_at(links, 2, &finding);
  shk_result_add_finding(result, &finding);
}

static bool is_on_anothers_leaf(const shk_cabling_t *cabling, uint32_t host, const char *nic,
                                shk_link_t *link) {
  return shk_topology_host_link(cabling->topology, cabling->nodes, host, nic, link) &&
         link->usual_adapter != NULL;
}

/* In a rail-optimised fabric, each leaf has the same adapter of all its hosts. */
static void find_swaps(const shk_cabling_t *cabling, uint32_t host) {
  const shk_texts_t *all = &cabling->nics;
  shk_link_t links[2];
  for (size_t i = 0; i + 1 < all->count; i++) {
    const bool is_odd = is_on_anothers_leaf(cabling, host, all->items[i], &links[0]);
    for (size_t k = i + 1; is_odd && k < all->count; k++) {
      if (is_on_anothers_leaf(cabling, host, all->items[k], &links[1]) &&
          links[0].usual_adapter == links[1].lower_name &&
          links[1].usual_adapter == links[0].lower_name) {
        blame_swap(cabling, host, (const char *const[]){all->items[i], all->items[k]}, links);
      }
    }
  }
}

/* The list of checks must not show only passes beside a finding. */
static void add_check(shk_result_t *result) {
  bool is_shown = result->finding_count == 0;
  for (size_t i = 0; i < result->check_count; i++) {
    is_shown = is_shown || result->checks[i].status == SHK_CHECK_FAIL ||
               result->checks[i].status == SHK_CHECK_INCOMPLETE;
  }
  if (!is_shown) {
    shk_result_add_check(
        result,
        &(shk_check_t){.name = "topology", .summary = "the cabling", .status = SHK_CHECK_FAIL});
  }
}

void shk_result_apply_cabling(shk_result_t *result, const shk_topology_t *topology) {
  if (topology == NULL) {
    return;
  }
  shk_hostlist_t *nodes = shk_result_whole_nodes(result);
  if (nodes == NULL) {
    result->pool.out_of_memory = true;
    return;
  }
  shk_cabling_t cabling = {.result = result, .topology = topology, .nodes = nodes};
  list_nics(&cabling);
  SHK_EACH (nic, cabling.nics) {
    judge_links(&cabling, *nic);
  }
  for (uint32_t host = 0; host < shk_hostlist_count(nodes); host++) {
    find_swaps(&cabling, host);
  }
  for (size_t i = 0; i < result->finding_count; i++) {
    shk_cabling_place(&cabling, &result->findings[i]);
  }
  add_check(result);
  shk_hostlist_destroy(nodes);
}
