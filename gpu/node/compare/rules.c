#include "gpu/node/compare/rules.h"

#include <inttypes.h>

#include "core/base/text.h"

enum {
  GIB_SHIFT = 30,
  /* Firmware and a crash kernel keep up to a few GiB; a lost DIMM is at least one part in 48. */
  MEMORY_SLACK_GIB = 3,
  MEMORY_SLACK_DIVISOR = 64,
  MOST_MEMORY_SLACK_GIB = 256,
};

#define BIT(kind) (1U << (unsigned)SHK_PART_##kind)
#define RULE(kind, test, fact, severity, subject, hides) \
  {SHK_PART_##kind, SHK_TEST_##test, SHK_FACT_##fact, SHK_DIFFERENCE_##severity, (subject), (hides)}
#define COUNT(kind, severity, subject, hides) RULE(kind, COUNT, MODEL, severity, subject, hides)

/* Left out on purpose: identities, counters, and the PCIe speed of accelerators, which idle slow.
 */
static const shk_rule_t rules[] = {
    RULE(NODE, LEVEL, NVML_WORKS, MISMATCH, "NVML", BIT(ACCELERATOR)),
    RULE(NODE, SET, PROBLEM, NOTE, "no GPU health, since", 0),
    COUNT(ACCELERATOR, MISMATCH, "accelerator count", BIT(ACCELERATOR)),
    COUNT(NVSWITCH, MISMATCH, "NVSwitch count", BIT(ACCELERATOR)),
    COUNT(RDMA_NIC, MISMATCH, "RDMA NIC count",
          BIT(RDMA_NIC) | BIT(OTHER_NIC) | BIT(PORT) | BIT(INTERFACE)),
    COUNT(OTHER_NIC, NOTE, "count of other NICs", BIT(OTHER_NIC) | BIT(INTERFACE)),

    RULE(NODE, SIZE, CORES, MISMATCH, "core count", BIT(NODE)),
    RULE(NODE, SIZE, MEMORY_BYTES, MISMATCH, "memory", 0),
    RULE(NODE, SAME, THREADS, NOTE, "hardware thread count", 0),
    RULE(NODE, SAME, NUMA_NODES, NOTE, "NUMA node count", 0),
    RULE(NODE, SAME, KERNEL, NOTE, "kernel", 0),
    RULE(NODE, SAME, FIRMWARE, NOTE, "BIOS", 0),

    RULE(ACCELERATOR, SET, PROBLEM, HARDWARE, "does not work:", BIT(ACCELERATOR)),
    RULE(ACCELERATOR, LEVEL, HAS_DRIVER, MISMATCH, "driver", BIT(ACCELERATOR)),
    RULE(ACCELERATOR, SET, REMAP_FAILED, HARDWARE, "failed to remap a row of its memory",
         BIT(ACCELERATOR)),
    RULE(ACCELERATOR, SET, REMAP_PENDING, HARDWARE, "needs a reset, to take bad memory out of use",
         0),
    RULE(ACCELERATOR, SAME, DRIVER_VERSION, MISMATCH, "driver version", 0),
    RULE(ACCELERATOR, LEVEL, PCIE_WIDTH, MISMATCH, "PCIe width", 0),
    RULE(ACCELERATOR, LEVEL, NVLINKS_UP, MISMATCH, "count of active NVLinks", 0),
    RULE(ACCELERATOR, LEVEL, ECC_ENABLED, MISMATCH, "ECC", 0),
    RULE(ACCELERATOR, NARROWED, PCIE_WIDTH, NOTE, "has fewer PCIe lanes than it could use", 0),
    /* No fault without peers: a card with no bridge, or an older board, leaves links unused. */
    RULE(ACCELERATOR, NARROWED, NVLINKS_UP, NOTE, "has NVLinks that are not active", 0),
    RULE(ACCELERATOR, SET, ECC_UNCORRECTED, NOTE,
         "has had uncorrected ECC errors since its driver was loaded", 0),
    RULE(ACCELERATOR, SET, HARDWARE_SLOWDOWN, NOTE, "is being slowed down by its hardware", 0),
    RULE(ACCELERATOR, SAME, PCI_ID, NOTE, "PCI id", 0),
    RULE(ACCELERATOR, SAME, DRIVER, NOTE, "driver", 0),
    RULE(ACCELERATOR, SAME, FIRMWARE, NOTE, "firmware", 0),
    RULE(ACCELERATOR, SAME, POWER_LIMIT_W, NOTE, "power limit", 0),
    RULE(ACCELERATOR, SAME, MIG_ENABLED, NOTE, "MIG", 0),

    RULE(RDMA_NIC, LEVEL, HAS_DRIVER, MISMATCH, "driver", BIT(RDMA_NIC) | BIT(PORT)),
    RULE(RDMA_NIC, LEVEL, PCIE_WIDTH, MISMATCH, "PCIe width", 0),
    RULE(RDMA_NIC, LEVEL, PCIE_GENERATION, MISMATCH, "PCIe generation", 0),
    RULE(RDMA_NIC, NARROWED, PCIE_WIDTH, NOTE, "has fewer PCIe lanes than it could use", 0),
    RULE(RDMA_NIC, SAME, PCI_ID, NOTE, "PCI id", 0),
    RULE(RDMA_NIC, SAME, DRIVER_VERSION, NOTE, "driver version", 0),
    COUNT(PORT, NOTE, "count of visible RDMA ports", BIT(PORT)),
    RULE(PORT, LEVEL, RATE_MBPS, MISMATCH, "link", 0),
    RULE(PORT, SAME, FIRMWARE, NOTE, "firmware", 0),
    RULE(PORT, SAME, LINK_LAYER, NOTE, "link layer", 0),

    /* These may serve only for management; if they carry data, measuring them will tell. */
    RULE(OTHER_NIC, LEVEL, PCIE_WIDTH, NOTE, "PCIe width", 0),
    RULE(INTERFACE, LEVEL, RATE_MBPS, NOTE, "link", 0),
    RULE(INTERFACE, SAME, MTU, NOTE, "MTU", 0),
};

const shk_rule_t *shk_rules(size_t *count) {
  *count = SHK_COUNT_OF(rules);
  return rules;
}

uint64_t shk_rule_value(const shk_rule_t *rule, const shk_part_t *part) {
  if (shk_fact_is_text(rule->fact)) {
    return shk_hash_text(0, shk_part_text(part, rule->fact));
  }
  const uint64_t number = shk_part_number(part, rule->fact);
  return rule->fact == SHK_FACT_MEMORY_BYTES ? number >> (unsigned)GIB_SHIFT : number;
}

shk_fact_t shk_rule_ceiling(const shk_rule_t *rule) {
  return rule->fact == SHK_FACT_NVLINKS_UP ? SHK_FACT_NVLINKS : SHK_FACT_PCIE_MAX_WIDTH;
}

uint64_t shk_rule_tolerance(const shk_rule_t *rule, uint64_t value) {
  const uint64_t share = SHK_MIN(value / MEMORY_SLACK_DIVISOR, MOST_MEMORY_SLACK_GIB);
  return rule->fact == SHK_FACT_MEMORY_BYTES ? SHK_MAX(share, MEMORY_SLACK_GIB) : 0;
}

static const struct {
  shk_fact_t fact;
  const char *before;
  const char *after;
  const char *zero; /* if not NULL, instead of the number */
  const char *one;
} wordings[] = {
    {SHK_FACT_MEMORY_BYTES, "", " GiB", NULL, NULL},
    {SHK_FACT_PCIE_WIDTH, "x", "", NULL, NULL},
    {SHK_FACT_POWER_LIMIT_W, "", " W", NULL, NULL},
    {SHK_FACT_RATE_MBPS, "", " Mb/s", "down", NULL},
    {SHK_FACT_HAS_DRIVER, "", "", "missing", "loaded"},
    {SHK_FACT_NVML_WORKS, "", "", "failing", "working"},
    {SHK_FACT_ECC_ENABLED, "", "", "off", "on"},
    {SHK_FACT_MIG_ENABLED, "", "", "off", "on"},
};

void shk_rule_format(const shk_rule_t *rule, const shk_part_t *part, char *text, size_t size) {
  const uint64_t value = shk_rule_value(rule, part);
  const char *word = shk_fact_is_text(rule->fact) ? shk_part_text(part, rule->fact) : NULL;
  const char *before = "";
  const char *after = "";
  for (size_t i = 0; i < SHK_COUNT_OF(wordings); i++) {
    if (wordings[i].fact == rule->fact) {
      word = value == 0 ? wordings[i].zero : wordings[i].one;
      before = wordings[i].before;
      after = wordings[i].after;
    }
  }
  if (word != NULL) {
    (void)shk_copy_text(text, size, word);
  } else {
    shk_format(text, size, "%s%" PRIu64 "%s", before, value, after);
  }
}
