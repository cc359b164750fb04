/* Which NIC each accelerator should send through. */
#include <string.h>

#include "gpu/node/pci.h"
#include "gpu/node/readers.h"

static bool is_down(const shk_inventory_t *inventory, const shk_part_t *nic) {
  const shk_part_kind_t kind = nic->kind == SHK_PART_RDMA_NIC ? SHK_PART_PORT : SHK_PART_INTERFACE;
  for (uint32_t i = 0; i < inventory->count; i++) {
    const shk_part_t *port = &inventory->parts[i];
    if (port->kind == kind && strcmp(shk_part_text(port, SHK_FACT_PCI_ADDRESS), nic->name) == 0 &&
        shk_part_number(port, SHK_FACT_RATE_MBPS) != 0) {
      return false;
    }
  }
  return true;
}

/* Higher is better. In order of weight: RDMA, shared PCIe bridges, the same NUMA node, and the
 * fewest accelerators assigned so far. */
static uint64_t score(const char *root, const shk_part_t *accelerator, const shk_part_t *nic,
                      uint32_t users) {
  const uint64_t rdma = nic->kind == SHK_PART_RDMA_NIC;
  const uint64_t nearness = shk_pci_nearness(root, accelerator->name, nic->name);
  return (rdma << 48U) + (nearness << 16U) + SHK_MAX_PARTS - users;
}

static void choose_nic(const char *root, const shk_inventory_t *inventory, shk_part_t *accelerator,
                       uint32_t users[SHK_MAX_PARTS]) {
  uint64_t best_score = 0;
  uint32_t best = 0;
  for (uint32_t i = 0; i < inventory->count; i++) {
    const shk_part_t *nic = &inventory->parts[i];
    if ((nic->kind != SHK_PART_RDMA_NIC && nic->kind != SHK_PART_OTHER_NIC) ||
        is_down(inventory, nic)) {
      continue;
    }
    const uint64_t candidate = score(root, accelerator, nic, users[i]);
    if (candidate > best_score) {
      best_score = candidate;
      best = i;
    }
  }
  if (best_score > 0) {
    users[best]++;
    shk_part_set_text(accelerator, SHK_FACT_NEAREST_NIC, inventory->parts[best].name);
  }
}

void shk_probe_nearest_nics(const char *root, shk_inventory_t *inventory) {
  uint32_t users[SHK_MAX_PARTS] = {0};
  for (uint32_t i = 0; i < inventory->count; i++) {
    if (inventory->parts[i].kind == SHK_PART_ACCELERATOR) {
      choose_nic(root, inventory, &inventory->parts[i], users);
    }
  }
}
