/* With device memory, a GPU that another job is using is left alone. */
#include "cli/coordinator/network/parts.h"
#include "gpu/checks/request.h"

static void ignore_reply(void *context, uint32_t rank, const shk_reply_t *reply) {
  (void)context;
  (void)rank;
  (void)reply; /* a rank that cannot tell takes its GPUs to be idle */
}

/* A separate step before the transport opens, or the ranks of a node would take each other's GPU
 * contexts for another job's. */
void shk_network_find_busy(shk_run_t *run) {
  shk_inventory_step_t step = {.asks_nvml = true,
                               .timeout_ns = shk_ranks_driver_timeout(&run->ranks)};
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    shk_ranks_send(&run->ranks, rank, SHK_STEP_FIND_BUSY, shk_inventory_step_codec, &step,
                   SHK_SETUP_TIMEOUTS * step.timeout_ns);
  }
  shk_ranks_gather(&run->ranks, ignore_reply, NULL);
}

void shk_network_note_busy(shk_run_t *run, uint32_t rank, const shk_transport_info_t *info) {
  const uint32_t host = run->rank_map.host_of_rank[rank];
  for (uint32_t i = 0; i < info->rail_count && run->rank_map.rank_of_host[host] == rank; i++) {
    if (info->rails[i].is_busy && !info->rails[i].is_extra) {
      run->network->has_busy_gpus = true;
      shk_result_note(&run->result, "%s GPU %u: skipped, busy: no data was sent from it",
                      run->result.hosts[host].label, info->rails[i].gpu);
    }
  }
}
