/* With device memory, each GPU has a rail. A finding names the NIC and the GPU apart, and one that
 * holds for all the GPUs behind a NIC is the NIC's. */
#include <string.h>

#include "cli/coordinator/network/network.h"

/* Nodes may number the GPUs on a rail differently; then no one GPU is named. */
static void name_gpu(const shk_run_t *run, uint32_t rail, shk_finding_t *finding) {
  const shk_network_t *network = run->network;
  const shk_rail_t *majority = shk_network_rail(network, rail);
  (void)shk_copy_text(finding->rail, sizeof finding->rail, majority->nic);
  finding->has_device = true;
  finding->device = majority->gpu;
  for (uint32_t i = 0; i < finding->host_count; i++) {
    const uint32_t rank = run->rank_map.rank_of_host[finding->hosts[i]];
    if (shk_rail_match_local(network->match, rank, network->rails[rail]) != SHK_NO_RAIL) {
      const uint32_t gpu = shk_rail_match_gpu(network->match, rank, network->rails[rail]);
      finding->has_device = finding->has_device && (i == 0 || gpu == finding->device);
      finding->device = gpu;
    }
  }
}

static uint32_t count_gpus_behind(const shk_network_t *network, const char *nic) {
  uint32_t count = 0;
  for (uint32_t rail = 0; rail < network->rail_count; rail++) {
    count += strcmp(shk_network_rail(network, rail)->nic, nic) == 0 ? 1 : 0;
  }
  return count;
}

static bool differ_only_in_gpu(const shk_finding_t *a, const shk_finding_t *b) {
  return a->kind == b->kind && a->fault == b->fault && a->host_count == b->host_count &&
         memcmp(a->hosts, b->hosts, a->host_count * sizeof *a->hosts) == 0 &&
         strcmp(a->rail, b->rail) == 0 && strcmp(a->name, b->name) == 0;
}

static void merge_gpus(shk_run_t *run, size_t index) {
  shk_result_t *result = &run->result;
  shk_finding_t *finding = &result->findings[index];
  uint32_t gpus = 1;
  for (size_t i = index + 1; i < result->finding_count; i++) {
    gpus += differ_only_in_gpu(finding, &result->findings[i]) ? 1 : 0;
  }
  if (gpus == 1 || gpus != count_gpus_behind(run->network, finding->rail)) {
    return;
  }
  for (size_t i = result->finding_count - 1; i > index; i--) {
    if (differ_only_in_gpu(finding, &result->findings[i])) {
      if (result->findings[i].direction != finding->direction) {
        finding->direction = SHK_DIRECTION_BOTH;
      }
      shk_result_drop_finding(result, i);
    }
  }
  finding->has_device = false;
  shk_format_append(finding->message, sizeof finding->message, "; with each of %u GPUs", gpus);
}

/* Returns the number of NICs. */
static uint32_t name_gpus(shk_run_t *run, size_t first) {
  uint32_t nics = 0;
  for (uint32_t rail = 0; rail < run->network->rail_count; rail++) {
    const shk_rail_t *majority = shk_network_rail(run->network, rail);
    nics += majority->turn == 0 ? 1 : 0;
    for (size_t i = first; i < run->result.finding_count; i++) {
      if (strcmp(run->result.findings[i].rail, majority->name) == 0) {
        name_gpu(run, rail, &run->result.findings[i]);
      }
    }
  }
  return nics;
}

void shk_network_merge_findings(shk_run_t *run, size_t first) {
  shk_result_t *result = &run->result;
  if (run->network->info.memory == SHK_PATH_HOST) {
    shk_result_merge_rails(result, first, run->network->rail_count);
    return;
  }
  const uint32_t nics = name_gpus(run, first);
  for (size_t i = first; i < result->finding_count; i++) {
    merge_gpus(run, i);
  }
  shk_result_merge_rails(result, first, nics);
  for (size_t i = first; i < result->finding_count; i++) {
    shk_finding_t *finding = &result->findings[i];
    finding->has_device = finding->has_device && finding->rail[0] != '\0';
  }
}
