#include "cli/checks/suite/peers.h"

#include "core/analysis/gpu_counts.h"
#include "core/analysis/thresholds.h"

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
    failures += flaky ? SHK_MAX(entry->row.attempts.count, 1U) - 1 : 0;
  }
  if (passes == 0) {
    return false;
  }
  double unlucky = (double)alike;
  for (size_t left = shk_suite_results_entry(results, test, node)->row.attempts.count; left > 0;
       left--) {
    unlucky *= (double)failures / (double)(failures + passes);
  }
  return unlucky <= SHK_CHANCE_OF_FLAKY;
}

static shk_gpu_count_t count_of(const shk_suite_node_t *node) {
  return (shk_gpu_count_t){.model = node->model, .usable = node->present};
}

void shk_suite_judge_accelerators(const shk_suite_results_t *results) {
  shk_run_t *run = results->run;
  shk_votes_t votes = {0};
  for (uint32_t i = 0; i < results->node_count; i++) {
    const shk_gpu_count_t count = count_of(&results->nodes[i]);
    shk_gpu_count_add(&votes, &count);
  }
  for (uint32_t i = 0; i < results->node_count && !votes.out_of_memory; i++) {
    const shk_gpu_count_t count = count_of(&results->nodes[i]);
    const shk_gpu_judgement_t judged = shk_gpu_count_judge_by_model(
        &votes, &count, run->settings->expect.gpus, results->node_count);
    const bool by_peers = judged.verdict == SHK_GPUS_FEWER_THAN_PEERS;
    if (results->nodes[i].has_info && judged.verdict != SHK_GPUS_FINE) {
      shk_run_blame(run, i, SHK_FAULT_MISMATCH, "", "has %u accelerator%s, and %s%u%s",
                    count.usable, shk_plural(count.usable), by_peers ? "its peers " : "",
                    judged.due, by_peers ? "" : " were expected");
    }
  }
  shk_pool_check(&run->result.pool, !votes.out_of_memory);
  shk_votes_free(&votes);
}
