#include "transport/rdma/rules.h"

#include <string.h>

/* With fewer, a NIC may be on a GPU's PCIe switch by chance. */
enum { LEAST_COMPUTE_CARDS = 4 };

typedef shk_scanned_port_t port_t;
typedef bool test_fn(const shk_rdma_scan_t *scan, const port_t *port);

/* Every port starts as a rail, and the rules take ports away. */
static bool is_left(const port_t *port) {
  return port->role == SHK_ROLE_RAIL;
}

static bool works(const port_t *port) {
  return port->port.is_active && !port->lacks_address;
}

static bool is_in_service(const port_t *port) {
  return works(port) || port->was_in_use;
}

/* Many Ethernet NICs support RDMA whether or not the site uses it. Any other kind of card was
 * bought for its fabric, unless the card serves through another port. */
static bool shows_a_fabric(const shk_rdma_scan_t *scan, const port_t *port) {
  for (size_t i = 0; i < scan->count && !is_in_service(port); i++) {
    const port_t *other = &scan->ports[i];
    if (is_left(other) && is_in_service(other) && shk_rdma_share_card(&other->port, &port->port) &&
        (other < port || !other->carries_control)) {
      return false;
    }
  }
  return port->port.kind < SHK_RDMA_ROCE || port->was_in_use;
}

/* Counts the cards with a remaining port for which the test gives `wanted`. */
static uint32_t count_cards(const shk_rdma_scan_t *scan, test_fn *test, bool wanted) {
  uint32_t count = 0;
  const port_t *last = NULL;
  for (size_t i = 0; i < scan->count; i++) {
    const port_t *port = &scan->ports[i];
    if (is_left(port) && test(scan, port) == wanted) {
      count += last == NULL || !shk_rdma_share_card(&last->port, &port->port) ? 1 : 0;
      last = port;
    }
  }
  return count;
}

/* All ports are tested before any changes, since a test may look at the others. */
static void leave_out(shk_rdma_scan_t *scan, test_fn *test, bool wanted, shk_port_role_t role) {
  for (size_t i = 0; i < scan->count; i++) {
    port_t *port = &scan->ports[i];
    port->next_role = is_left(port) && test(scan, port) == wanted ? role : port->role;
  }
  for (size_t i = 0; i < scan->count; i++) {
    scan->ports[i].role = scan->ports[i].next_role;
  }
}

/* ---- Ports that have another purpose */

/* A bond that the NIC offloads (RoCE LAG) is one RDMA device, and does not count as a member of a
 * bond. */
static bool is_bond_member(const shk_rdma_scan_t *scan, const port_t *port) {
  for (size_t i = 0; i < scan->count && port->bond[0] != '\0'; i++) {
    if (&scan->ports[i] != port && strcmp(scan->ports[i].bond, port->bond) == 0) {
      return true;
    }
  }
  return false;
}

static bool carries_no_rdma(const shk_rdma_scan_t *scan, const port_t *port) {
  return port->is_vm_ethernet || is_bond_member(scan, port);
}

/* The control connection may take a rail, so it alone marks no port. Where it takes an RDMA port,
 * the one for management has the default route or, failing that, is unlike all the others. */
static bool looks_like_management(const shk_rdma_scan_t *scan, const port_t *port) {
  bool any_control = false;
  bool any_default_route = false;
  bool any_alike = false;
  for (size_t i = 0; i < scan->count; i++) {
    const port_t *other = &scan->ports[i];
    any_control |= other->carries_control;
    any_default_route |= other->has_default_route;
    any_alike |= is_left(other) && !other->carries_control && other->was_in_use &&
                 other->port.kind == port->port.kind &&
                 strcmp(other->port.model, port->port.model) == 0 &&
                 (other->bond[0] == '\0') == (port->bond[0] == '\0');
  }
  return any_default_route ? any_control && port->has_default_route
                           : port->carries_control && !any_alike;
}

/* The management NIC is left out only while there is another network to test. */
static bool is_management(const shk_rdma_scan_t *scan, const port_t *port) {
  const bool routes_elsewhere = scan->default_route[0] != '\0' && !port->has_default_route;
  bool has_another = port->port.kind != SHK_RDMA_ROCE ||
                     (scan->has_plain_nic && !scan->expects_rdma && !routes_elsewhere);
  for (size_t i = 0; i < scan->count; i++) {
    const port_t *other = &scan->ports[i];
    const bool counts =
        is_left(other) || (other->role == SHK_ROLE_HIDDEN && other->port.kind < SHK_RDMA_ROCE);
    has_another |=
        other != port && counts && (other->port.is_active || shows_a_fabric(scan, other));
  }
  return has_another && looks_like_management(scan, port);
}

static bool is_virtual(const port_t *port) {
  return strcmp(port->port.pci, port->port.physical_pci) != 0;
}

static int merit_as_function(const port_t *port) {
  return (works(port) ? 2 : 0) + (is_virtual(port) ? 0 : 1);
}

/* The functions of one physical port share its cable, so one of them is enough. */
static bool repeats_a_port(const shk_rdma_scan_t *scan, const port_t *port) {
  for (size_t i = 0; i < scan->count; i++) {
    const port_t *other = &scan->ports[i];
    const int better = merit_as_function(other) - merit_as_function(port);
    if (is_left(other) && (is_virtual(port) || is_virtual(other)) &&
        strcmp(other->port.physical_pci, port->port.physical_pci) == 0 &&
        other->port.number == port->port.number && (better > 0 || (better == 0 && other < port))) {
      return true;
    }
  }
  return false;
}

static bool is_near_gpu(const shk_rdma_scan_t *scan, const port_t *port) {
  (void)scan;
  return port->is_near_gpu;
}

static bool shares_management_card(const shk_rdma_scan_t *scan, const port_t *port) {
  for (size_t i = 0; i < scan->count; i++) {
    const port_t *other = &scan->ports[i];
    if (other->role == SHK_ROLE_MANAGEMENT && shk_rdma_share_card(&other->port, &port->port)) {
      return true;
    }
  }
  return false;
}

/* A GPU server has a card beside each GPU, and a few more for storage and management. Returns
 * whether this node is built like that. */
static bool leave_out_storage(shk_rdma_scan_t *scan) {
  const uint32_t near = count_cards(scan, is_near_gpu, true);
  const bool is_gpu_server =
      near >= LEAST_COMPUTE_CARDS && near > count_cards(scan, is_near_gpu, false);
  if (is_gpu_server) {
    leave_out(scan, is_near_gpu, false, SHK_ROLE_STORAGE);
  }
  if (count_cards(scan, shares_management_card, false) >= LEAST_COMPUTE_CARDS) {
    leave_out(scan, shares_management_card, true, SHK_ROLE_STORAGE);
  }
  return is_gpu_server;
}

/* ---- One kind of fabric */

static uint32_t count_fabric_cards(const shk_rdma_scan_t *scan, shk_rdma_kind_t kind) {
  uint32_t count = 0;
  const port_t *last = NULL;
  for (size_t i = 0; i < scan->count; i++) {
    const port_t *port = &scan->ports[i];
    if (is_left(port) && port->port.kind == kind && shows_a_fabric(scan, port)) {
      count += last == NULL || !shk_rdma_share_card(&last->port, &port->port) ? 1 : 0;
      last = port;
    }
  }
  return count;
}

/* The first kind that the node has, unless a later one has a compute fabric's number of cards.
 * Rates do not count: a port that is down has none, and a failure must not change the choice.
 * Returns false if no port shows a fabric. */
static bool keep_one_kind(shk_rdma_scan_t *scan) {
  uint32_t most = 0;
  shk_rdma_kind_t chosen = SHK_RDMA_ROCE;
  for (int kind = 0; kind <= SHK_RDMA_IWARP; kind++) {
    const uint32_t cards = count_fabric_cards(scan, (shk_rdma_kind_t)kind);
    const bool is_contested = chosen >= SHK_RDMA_INFINIBAND && cards >= LEAST_COMPUTE_CARDS;
    if (cards > most && (most == 0 || is_contested)) {
      most = cards;
      chosen = (shk_rdma_kind_t)kind;
    }
  }
  for (size_t i = 0; i < scan->count && most > 0; i++) {
    port_t *port = &scan->ports[i];
    port->role = is_left(port) && port->port.kind != chosen ? SHK_ROLE_OTHER_KIND : port->role;
  }
  return most > 0;
}

/* ---- Spare ports */

static bool have_same_place(const shk_rdma_port_t *a, const shk_rdma_port_t *b) {
  return a->number == b->number && strcmp(a->physical_pci + strcspn(a->physical_pci, "."),
                                          b->physical_pci + strcspn(b->physical_pci, ".")) == 0;
}

/* A port that shows no sign of use is spare, unless similar ports are in use. If a whole card is
 * down, its rail is the port number that similar cards use, or else its first port. */
static bool is_spare(const shk_rdma_scan_t *scan, const port_t *port) {
  bool any_serves = false;
  bool like_serves = false;
  bool is_first = true;
  for (size_t i = 0; i < scan->count && !is_in_service(port); i++) {
    const port_t *other = &scan->ports[i];
    const bool same_card = shk_rdma_share_card(&other->port, &port->port);
    const bool serves = other->port.kind == port->port.kind && is_in_service(other) &&
                        (is_left(other) || (same_card && other->role == SHK_ROLE_MANAGEMENT));
    if (serves && same_card) {
      return true;
    }
    any_serves = any_serves || serves;
    like_serves = like_serves || (serves && strcmp(other->port.model, port->port.model) == 0 &&
                                  have_same_place(&other->port, &port->port));
    is_first = is_first && !(same_card && is_left(other) && other < port);
  }
  return !is_in_service(port) && (any_serves ? !like_serves : !is_first);
}

static uint32_t count_rails(const shk_rdma_scan_t *scan) {
  uint32_t count = 0;
  for (size_t i = 0; i < scan->count; i++) {
    count += is_left(&scan->ports[i]) ? 1 : 0;
  }
  return count;
}

/* Turns ports of this role back into rails, until there are `most` rails. */
static void restore_rails(shk_rdma_scan_t *scan, shk_port_role_t role, uint32_t most) {
  for (size_t i = 0; i < scan->count && count_rails(scan) < most; i++) {
    scan->ports[i].role = scan->ports[i].role == role ? SHK_ROLE_RAIL : scan->ports[i].role;
  }
}

/* With no address on any port, RoCE still works within one Ethernet segment. */
static void accept_link_local(shk_rdma_scan_t *scan) {
  bool any_address = false;
  for (size_t i = 0; i < scan->count; i++) {
    const port_t *port = &scan->ports[i];
    any_address = any_address || (is_left(port) && !port->lacks_address);
  }
  for (size_t i = 0; i < scan->count && !any_address; i++) {
    scan->ports[i].lacks_address = scan->ports[i].lacks_address && !is_left(&scan->ports[i]);
  }
}

static bool is_working(const shk_rdma_scan_t *scan, const port_t *port) {
  (void)scan;
  return works(port);
}

/* ---- The whole choice */

/* A device's name stands for all its ports, of which one may be spare. */
static bool is_unnamed_spare(const shk_rdma_scan_t *scan, const port_t *port) {
  for (size_t i = 0; i < scan->count && !port->is_named && !is_in_service(port); i++) {
    const port_t *other = &scan->ports[i];
    if (is_left(other) && strcmp(other->port.device, port->port.device) == 0 &&
        (is_in_service(other) || other < port)) {
      return true;
    }
  }
  return false;
}

static void keep_named(const char *names, shk_rdma_scan_t *scan) {
  for (size_t i = 0; i < scan->count; i++) {
    port_t *port = &scan->ports[i];
    port->is_named = shk_rail_list_has_port(names, port->port.device, port->port.number);
    port->lacks_address = false;
    if (is_left(port) && !port->is_named && !shk_rail_list_has(names, port->port.device)) {
      port->role = SHK_ROLE_NOT_NAMED;
    }
  }
  leave_out(scan, is_unnamed_spare, true, SHK_ROLE_SPARE);
}

static bool choose_unnamed(const shk_transport_config_t *config, shk_rdma_scan_t *scan) {
  for (size_t i = 0; i < scan->count; i++) {
    port_t *port = &scan->ports[i];
    port->role = is_left(port) && port->manages_nvswitch ? SHK_ROLE_NVSWITCH : port->role;
  }
  leave_out(scan, repeats_a_port, true, SHK_ROLE_SAME_PORT);
  leave_out(scan, carries_no_rdma, true, SHK_ROLE_MANAGEMENT);
  leave_out(scan, is_management, true, SHK_ROLE_MANAGEMENT);
  const bool is_gpu_server = leave_out_storage(scan);
  const bool is_fabric = keep_one_kind(scan) || is_gpu_server;
  accept_link_local(scan);
  if (!is_fabric && count_cards(scan, is_working, true) == 0) {
    restore_rails(scan, SHK_ROLE_MANAGEMENT, UINT32_MAX);
  }
  leave_out(scan, is_spare, true, SHK_ROLE_SPARE);
  restore_rails(scan, SHK_ROLE_SPARE, config->expected_rails);
  return is_fabric;
}

bool shk_rdma_assign_roles(const shk_transport_config_t *config, uint32_t kinds,
                           shk_rdma_scan_t *scan) {
  for (size_t i = 0; i < scan->count; i++) {
    port_t *port = &scan->ports[i];
    const bool is_wanted = (kinds & (1U << (uint32_t)port->port.kind)) != 0;
    port->role = port->is_hidden ? SHK_ROLE_HIDDEN : SHK_ROLE_RAIL;
    port->role = is_wanted ? port->role : SHK_ROLE_OTHER_KIND;
  }
  if (config->rails[0] == '\0') {
    return choose_unnamed(config, scan);
  }
  keep_named(config->rails, scan);
  return count_rails(scan) > 0;
}
