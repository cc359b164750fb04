#include "cli/phases/suite/peers.h"

#include <stdlib.h>

/* How many healthy nodes a flaky test may be expected to fail on, every time, by chance. */
#define MOST_UNLUCKY_NODES 0.05

bool shk_suite_peers_accuse(const shk_ledger_t *ledger, uint32_t test, uint32_t node) {
  size_t alike = 0;
  size_t passes = 0;
  size_t failures = 0; /* that came before those */
  for (uint32_t peer = 0; peer < ledger->node_count; peer++) {
    if (ledger->nodes[peer].model != ledger->nodes[node].model) {
      continue;
    }
    const shk_entry_t *entry = shk_ledger_entry(ledger, test, peer);
    const bool flaky = entry->standing == SHK_STANDING_FLAKY;
    alike++;
    passes += flaky || entry->standing == SHK_STANDING_PASS ? 1 : 0;
    failures += flaky ? SHK_MAX(shk_entry_attempts(entry), 1U) - 1 : 0;
  }
  if (passes == 0) {
    return false;
  }
  double unlucky = (double)alike;
  for (size_t left = shk_entry_attempts(shk_ledger_entry(ledger, test, node)); left > 0; left--) {
    unlucky *= (double)failures / (double)(failures + passes);
  }
  return unlucky <= MOST_UNLUCKY_NODES;
}

/* Nodes with none at all may be a class of their own, and a sandbox, which shows no model, a share.
 */
static bool falls_short(const shk_suite_node_t *node, uint64_t usual, bool few_differ) {
  const uint32_t model = (uint32_t)(usual >> 32U);
  return node->offered && model != 0 && node->present < (uint32_t)usual &&
         (node->model == model || (node->present == 0 && few_differ));
}

void shk_suite_judge_accelerators(const shk_ledger_t *ledger) {
  shk_run_t *run = ledger->run;
  uint64_t *kinds = calloc(ledger->node_count, sizeof *kinds);
  if (kinds == NULL) {
    run->result.out_of_memory = true;
    return;
  }
  for (uint32_t i = 0; i < ledger->node_count; i++) {
    kinds[i] = ((uint64_t)ledger->nodes[i].model << 32U) | ledger->nodes[i].present;
  }
  const uint64_t usual = shk_majority(kinds, ledger->node_count);
  uint32_t others = 0;
  for (uint32_t i = 0; i < ledger->node_count; i++) {
    others += kinds[i] == usual ? 0 : 1;
  }
  free(kinds);
  const bool few_differ = 4 * others <= SHK_MAX(ledger->node_count, 4U) && ledger->node_count > 2;
  const uint32_t expected = run->settings->expect.gpus;
  for (uint32_t i = 0; i < ledger->node_count; i++) {
    const shk_suite_node_t *node = &ledger->nodes[i];
    if (node->offered && node->present < expected) {
      shk_run_blame(run, i, SHK_FAULT_MISMATCH, "", "has %u accelerator%s, and %u were expected",
                    node->present, shk_plural(node->present), expected);
    } else if (falls_short(node, usual, few_differ)) {
      shk_run_blame(run, i, SHK_FAULT_MISMATCH, "", "has %u accelerator%s, and its peers %u",
                    node->present, shk_plural(node->present), (uint32_t)usual);
    }
  }
}
