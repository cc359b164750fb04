#include "cli/phases/suite/peers.h"

#include <stdlib.h>

/* The most healthy nodes that may be expected to fail every attempt of a flaky test by chance. */
#define MOST_UNLUCKY_NODES 0.05

bool shk_suite_fails_unlike_peers(const shk_suite_results_t *results, uint32_t test,
                                  uint32_t node) {
  size_t alike = 0;
  size_t passes = 0;
  size_t failures = 0; /* failed attempts before those passes */
  for (uint32_t peer = 0; peer < results->node_count; peer++) {
    if (results->nodes[peer].model != results->nodes[node].model) {
      continue;
    }
    const shk_test_entry_t *entry = shk_suite_results_entry(results, test, peer);
    const bool flaky = entry->state == SHK_TEST_FLAKY;
    alike++;
    passes += flaky || entry->state == SHK_TEST_PASS ? 1 : 0;
    failures += flaky ? SHK_MAX(shk_test_entry_attempts(entry), 1U) - 1 : 0;
  }
  if (passes == 0) {
    return false;
  }
  double unlucky = (double)alike;
  for (size_t left = shk_test_entry_attempts(shk_suite_results_entry(results, test, node));
       left > 0; left--) {
    unlucky *= (double)failures / (double)(failures + passes);
  }
  return unlucky <= MOST_UNLUCKY_NODES;
}

/* Nodes with no accelerator may be a class of their own. A sandbox, which shows no model, may have
 * only a share of the node's. */
static bool falls_short(const shk_suite_node_t *node, uint64_t majority, bool few_differ) {
  const uint32_t model = (uint32_t)(majority >> 32U);
  return node->has_info && model != 0 && node->present < (uint32_t)majority &&
         (node->model == model || (node->present == 0 && few_differ));
}

void shk_suite_judge_accelerators(const shk_suite_results_t *results) {
  shk_run_t *run = results->run;
  uint64_t *kinds = calloc(results->node_count, sizeof *kinds);
  if (kinds == NULL) {
    run->result.out_of_memory = true;
    return;
  }
  for (uint32_t i = 0; i < results->node_count; i++) {
    kinds[i] = ((uint64_t)results->nodes[i].model << 32U) | results->nodes[i].present;
  }
  const uint64_t majority = shk_majority(kinds, results->node_count);
  uint32_t others = 0;
  for (uint32_t i = 0; i < results->node_count; i++) {
    others += kinds[i] == majority ? 0 : 1;
  }
  free(kinds);
  const bool few_differ = 4 * others <= SHK_MAX(results->node_count, 4U) && results->node_count > 2;
  const uint32_t expected = run->settings->expect.gpus;
  for (uint32_t i = 0; i < results->node_count; i++) {
    const shk_suite_node_t *node = &results->nodes[i];
    if (node->has_info && node->present < expected) {
      shk_run_blame(run, i, SHK_FAULT_MISMATCH, "", "has %u accelerator%s, and %u were expected",
                    node->present, shk_plural(node->present), expected);
    } else if (falls_short(node, majority, few_differ)) {
      shk_run_blame(run, i, SHK_FAULT_MISMATCH, "", "has %u accelerator%s, and its peers %u",
                    node->present, shk_plural(node->present), (uint32_t)majority);
    }
  }
}
