#include "cli/checks/inventory/after_run.h"

#include <string.h>

#include "cli/checks/inventory/evidence.h"
#include "cli/checks/inventory/link_losses.h"
#include "cli/coordinator/network/network.h"
#include "cli/coordinator/retest_command.h"

enum { MOST_RISES = 64, MOST_RISES_TOLD = 3 };

_Static_assert(MOST_RISES <= 64, "each rise has a bit");

/* The counters of one node. */
typedef struct {
  uint32_t node;
  const char *name;
  shk_inventory_t inventory; /* the later one */
  shk_counter_increase_t rises[MOST_RISES];
  size_t count;
} node_counters_t;

static bool is_direct(const shk_finding_t *finding) {
  return finding->kind != SHK_KIND_SWITCH && finding->kind != SHK_KIND_CLUSTER;
}

static bool includes(const shk_run_t *run, const shk_finding_t *finding, uint32_t node) {
  for (uint32_t i = 0; i < finding->host_count; i++) {
    if (shk_inventories_node_of(run, finding->hosts[i]) == node) {
      return true;
    }
  }
  return false;
}

static bool accuses(const shk_run_t *run, const shk_finding_t *finding, uint32_t node) {
  return is_direct(finding) && includes(run, finding, node);
}

/* Adds the identities at both ends of a link, but only once for the ranks of one node. */
static void identify(shk_run_t *run, const shk_inventories_t *inventories, shk_finding_t *finding) {
  uint32_t done = UINT32_MAX;
  for (uint32_t i = 0; i < finding->host_count; i++) {
    const uint32_t node = shk_inventories_node_of(run, finding->hosts[i]);
    shk_inventory_t inventory = {0};
    if (node != done && accuses(run, finding, node) &&
        shk_inventories_get(inventories, node, &inventory)) {
      shk_finding_t as_named_there = *finding;
      shk_network_rename_nic(run, finding->hosts[i], as_named_there.rail);
      shk_evidence_add_identity(&run->result.pool, finding, shk_inventories_node_name(run, node),
                                &inventory, shk_evidence_find_part(&as_named_there, &inventory));
    }
    shk_inventory_free(&inventory);
    done = node;
  }
}

/* A GPU that is lost where no PCI tree shows it has no address left, only its number. */
static bool has_same_gpu(const shk_suspect_t *suspect, const shk_finding_t *own,
                         const shk_finding_t *later) {
  if (strchr(suspect->name, ':') != NULL) {
    return shk_evidence_mentions(later, suspect->name);
  }
  return later->has_device && later->device == own->device;
}

static bool is_on_port(const shk_finding_t *finding, const char *port) {
  char rail[sizeof finding->rail];
  shk_evidence_rail(SHK_PART_PORT, port, rail, sizeof rail);
  return strcmp(finding->rail, rail) == 0 || strcmp(finding->rail, port) == 0;
}

/* A NIC that is gone, or a node's only port being down, shows later as a rail or a transport that
 * the node lacks. */
static bool has_same_nic(const shk_suspect_t *suspect, const shk_finding_t *own,
                         const shk_finding_t *later) {
  const char *nic = shk_evidence_nic(later);
  const bool lacks_one = later->fault == SHK_FAULT_MISMATCH && !later->has_device &&
                         later->unit[0] == '\0' && nic[0] == '\0';
  if (suspect->kind == SHK_PART_PORT) {
    const bool is_cut_off = later->fault == SHK_FAULT_UNREACHABLE && suspect->down_ports > 0;
    return is_on_port(later, suspect->name) ||
           ((lacks_one || is_cut_off) && later->rail[0] == '\0');
  }
  return suspect->kind == SHK_PART_RDMA_NIC &&
         (own->expected > 0 ? lacks_one : strcmp(nic, suspect->name) == 0);
}

/* Whether later findings of switches account for all the ports that the inventory saw down. */
static bool is_behind_dead_switch(const shk_run_t *run, const shk_suspect_t *suspect,
                                  size_t first_later) {
  uint32_t rails = 0;
  bool has_first = false;
  for (size_t i = first_later; i < run->result.finding_count && suspect->down_ports > 0; i++) {
    const shk_finding_t *later = &run->result.findings[i];
    if (!is_direct(later) && later->fault == SHK_FAULT_UNREACHABLE &&
        includes(run, later, suspect->node)) {
      const bool on_every_rail = later->rail[0] == '\0';
      rails += on_every_rail ? suspect->down_ports : 1;
      has_first = has_first || on_every_rail || is_on_port(later, suspect->name);
    }
  }
  return has_first && rails >= suspect->down_ports;
}

/* Drops the inventory's finding. Its node is then only affected, unless another finding blames
 * it. */
static void withdraw(shk_run_t *run, const shk_suspect_t *suspect) {
  shk_result_t *result = &run->result;
  shk_result_drop_finding(result, suspect->finding);
  for (size_t i = 0; i < result->finding_count; i++) {
    if (shk_finding_blame(result, &result->findings[i]) == SHK_HOST_FAULTY &&
        includes(run, &result->findings[i], suspect->node)) {
      return;
    }
  }
  result->hosts[suspect->node].blame = SHK_HOST_AFFECTED;
}

/* The later finding stays, since it has the figures. */
static void merge(shk_run_t *run, const shk_suspect_t *suspect, size_t first_later) {
  shk_result_t *result = &run->result;
  const shk_finding_t *own = &result->findings[suspect->finding];
  if (is_behind_dead_switch(run, suspect, first_later)) {
    withdraw(run, suspect);
    return;
  }
  for (size_t i = first_later; is_direct(own) && i < result->finding_count; i++) {
    shk_finding_t *later = &result->findings[i];
    shk_finding_t as_named_there = *later;
    shk_network_rename_nic(run, suspect->node, as_named_there.rail);
    const bool same = suspect->kind == SHK_PART_ACCELERATOR
                          ? has_same_gpu(suspect, own, later)
                          : has_same_nic(suspect, own, &as_named_there);
    if (same && later->kind != SHK_KIND_LINK && accuses(run, later, suspect->node)) {
      char cause[sizeof own->message];
      shk_format(cause, sizeof cause, "%s", own->message);
      shk_format_append(later->message, sizeof later->message, "; by the inventory, %s", cause);
      shk_result_drop_finding(result, suspect->finding);
      return;
    }
  }
}

void shk_inventories_identify_parts(shk_run_t *run, const shk_inventories_t *inventories) {
  shk_result_t *result = &run->result;
  const size_t later = result->finding_count - inventories->first_later_finding;
  for (size_t i = inventories->first_later_finding; i < result->finding_count; i++) {
    identify(run, inventories, &result->findings[i]);
  }
  for (size_t i = inventories->suspect_count; i > 0; i--) {
    merge(run, &inventories->suspects[i - 1], result->finding_count - later);
  }
}

/* `chosen` has a bit for each rise. */
static void describe_rises(const node_counters_t *counters, uint64_t chosen, char *text,
                           size_t size) {
  size_t count = 0;
  for (size_t i = 0; i < counters->count; i++) {
    if ((chosen >> i & 1U) != 0 && count++ < MOST_RISES_TOLD) {
      char rise[128];
      shk_counter_increase_describe(&counters->rises[i], rise, sizeof rise);
      shk_format_append(text, size, "%s%s %s", count == 1 ? "" : ", ",
                        counters->rises[i].part->name, rise);
    }
  }
  if (count > MOST_RISES_TOLD) {
    shk_format_append(text, size, ", and %zu more", count - MOST_RISES_TOLD);
  }
}

static bool is_accused(const shk_run_t *run, uint32_t node, const shk_part_t *part) {
  for (size_t i = 0; i < run->result.finding_count; i++) {
    const shk_finding_t *finding = &run->result.findings[i];
    if (accuses(run, finding, node) && shk_evidence_mentions(finding, part->name)) {
      return true;
    }
  }
  return false;
}

static void blame_part(shk_run_t *run, const node_counters_t *counters, const shk_part_t *part) {
  shk_finding_t finding = {
      .kind = SHK_KIND_DEVICE, .fault = SHK_FAULT_HARDWARE, .has_device = true};
  for (const shk_part_t *other = counters->inventory.parts; other < part; other++) {
    finding.device += other->kind == part->kind ? 1 : 0;
  }
  char label[SHK_PART_LABEL_SIZE];
  shk_part_label(part, label, sizeof label);
  shk_format(finding.message, sizeof finding.message,
             "%s %s: had uncorrected memory errors during the run", shk_part_kind_text(part->kind),
             label);
  shk_evidence_add_identity(&run->result.pool, &finding, counters->name, &counters->inventory,
                            part);
  shk_text_t retest = {0};
  const shk_retest_request_t request = {
      .kind = SHK_RETEST_COUNTERS, .hosts = &counters->node, .host_count = 1};
  shk_retest_write(run, &request, &retest);
  finding.retest = retest.data;
  shk_inventories_blame(run, counters->node, &finding);
  shk_text_free(&retest);
}

/* A fault of traffic on every rail, or over a library that chooses its own NICs, names no one port.
 * Any that carried the traffic may be the cause. */
static bool carried_its_traffic(const shk_run_t *run, const shk_finding_t *finding, uint32_t node,
                                const shk_part_t *part) {
  const shk_network_t *network = run->network;
  if (network == NULL || run->rank_map.single_node || finding->kind == SHK_KIND_DEVICE ||
      finding->fault == SHK_FAULT_MISMATCH || finding->fault == SHK_FAULT_HARDWARE) {
    return false;
  }
  if (shk_network_traits(network)->chooses_own_nics) {
    return part->kind == SHK_PART_PORT;
  }
  bool is_rail = false;
  for (uint32_t rail = 0; rail < network->rail_count && finding->rail[0] == '\0'; rail++) {
    const shk_own_nic_t *nic = shk_network_own_nic(run, node, rail);
    is_rail = is_rail || (nic != NULL && shk_evidence_is_rail(part, nic->name));
  }
  return is_rail;
}

/* Adds the rises of the parts that the finding is about, and returns a bit for each. */
static uint64_t attach_own_rises(shk_run_t *run, const node_counters_t *counters,
                                 shk_finding_t *finding) {
  uint64_t own = 0;
  for (size_t i = 0; i < counters->count; i++) {
    const shk_part_t *part = counters->rises[i].part;
    if (shk_evidence_has_part(finding, counters->name, part) ||
        carried_its_traffic(run, finding, counters->node, part)) {
      shk_evidence_add_rise(&run->result.pool, finding, counters->name, &counters->rises[i]);
      own |= UINT64_C(1) << i;
    }
  }
  if (own != 0) {
    shk_format_append(finding->message, sizeof finding->message, "; on %s, ", counters->name);
    describe_rises(counters, own, finding->message, sizeof finding->message);
  }
  return own;
}

/* What belongs to no finding is a note. */
static void attach_rises(shk_run_t *run, const node_counters_t *counters) {
  uint64_t attached = 0;
  for (size_t i = 0; i < run->result.finding_count; i++) {
    shk_finding_t *finding = &run->result.findings[i];
    attached |=
        accuses(run, finding, counters->node) ? attach_own_rises(run, counters, finding) : 0;
  }
  char text[SHK_ERROR_SIZE] = "";
  describe_rises(counters, ~attached, text, sizeof text);
  if (text[0] != '\0') {
    shk_result_note(&run->result, "%s: %s", counters->name, text);
  }
}

static void compare_counters(shk_run_t *run, const shk_inventory_t *before,
                             node_counters_t *counters) {
  counters->count = shk_counters_compare(before, &counters->inventory, counters->rises, MOST_RISES);
  for (size_t i = 0; i < counters->count && counters->rises[i].is_fault; i++) {
    if (!is_accused(run, counters->node, counters->rises[i].part)) {
      blame_part(run, counters, counters->rises[i].part);
    }
  }
  if (counters->count > 0) {
    attach_rises(run, counters);
  }
}

static void compare_inventories(shk_run_t *run, const shk_inventories_t *before,
                                const shk_inventories_t *after) {
  for (uint32_t node = 0; node < before->count; node++) {
    node_counters_t counters = {.node = node, .name = shk_inventories_node_name(run, node)};
    shk_inventory_t earlier = {0};
    if (shk_inventories_get(before, node, &earlier) &&
        shk_inventories_get(after, node, &counters.inventory)) {
      compare_counters(run, &earlier, &counters);
    }
    if (after->nodes[node].nvml_failed && !before->nodes[node].nvml_failed) {
      shk_result_note(&run->result,
                      "%s: NVML failed after the load, so its GPUs' counters are unknown",
                      counters.name);
    }
    shk_inventory_free(&earlier);
    shk_inventory_free(&counters.inventory);
  }
}

void shk_inventories_compare_counters(shk_run_t *run, const shk_inventories_t *before,
                                      shk_check_t *check) {
  shk_inventories_t *after = shk_inventories_collect(run, before);
  const size_t findings = run->result.finding_count;
  shk_inventories_report_link_losses(run, before, after);
  for (size_t i = findings; i < run->result.finding_count; i++) {
    identify(run, after, &run->result.findings[i]);
  }
  compare_inventories(run, before, after);
  if (after->failure.text[0] != '\0') {
    shk_result_note(&run->result, "counters were not read again: %s", after->failure.text);
  }
  if (run->result.finding_count > findings && check->status != SHK_CHECK_INCOMPLETE) {
    check->status = SHK_CHECK_FAIL;
  }
  shk_inventories_free(after);
}
