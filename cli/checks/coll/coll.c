#include "cli/checks/coll/coll.h"

#include "cli/checks/coll/modes.h"

/* The first of those that most ranks have. */
static uint32_t widest_rail(const shk_run_t *run) {
  uint32_t widest = 0;
  uint32_t most = 0;
  for (uint32_t rail = 0; rail < run->network->rail_count; rail++) {
    uint32_t ranks = 0;
    for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
      ranks += shk_network_reaches(run, rank, rail) ? 1 : 0;
    }
    widest = ranks > most ? rail : widest;
    most = SHK_MAX(most, ranks);
  }
  return widest;
}

static void run_coll(shk_run_t *run, shk_check_t *check) {
  shk_sweep_t sweep;
  shk_error_t error;
  if (shk_sweep_resolve(run->settings, run->ranks.size, &sweep, &error) != SHK_OK) {
    shk_check_give_up(check, "%s", error.text);
  } else if (shk_network_use(run, check) != NULL) {
    shk_coll_run_and_isolate(
        run, check, widest_rail(run),
        sweep.validates_scale ? shk_coll_mode_validate_scale : shk_coll_mode_benchmark, &sweep);
  }
  if (run->settings->coll.graph_launches > 0 && run->network != NULL &&
      run->network->rail_count > 0 && !shk_network_traits(run->network)->needs_gpu) {
    shk_result_note(&run->result, "only NCCL has CUDA graphs; -G repeated the iterations");
  }
  if (run->settings->coll.checks == 0) {
    shk_result_note(&run->result, "no data was checked, as asked");
  }
  shk_sweep_free(&sweep);
}

static uint32_t count_clean_hosts(const shk_run_t *run) {
  uint32_t count = 0;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    const bool present = shk_ranks_alive(&run->ranks, run->rank_map.rank_of_host[host]);
    count += present && run->result.hosts[host].blame == SHK_HOST_UNTESTED ? 1 : 0;
  }
  return count;
}

static void run_smoke_test(shk_run_t *run, shk_check_t *check) {
  if (count_clean_hosts(run) < 2) {
    shk_check_skip(check, run->result.host_count < 2
                              ? "there is only one rank, and it takes two"
                              : "fewer than two hosts are left that no fault touches");
    return;
  }
  const shk_network_t *network = shk_network_use(run, check);
  const bool leaves_gpus_out = network != NULL && network->info.memory != SHK_PATH_HOST &&
                               !shk_network_traits(network)->needs_gpu;
  if (leaves_gpus_out) {
    shk_result_note(&run->result, "the collectives used host memory: only NCCL runs them on GPUs");
  }
  for (uint32_t rail = 0; network != NULL && rail < network->rail_count; rail++) {
    if (!leaves_gpus_out || shk_network_rail(network, rail)->turn == 0) {
      shk_coll_run_and_isolate(run, check, rail, shk_coll_mode_smoke_test, NULL);
    }
  }
  if (check->summary[0] == '\0' && check->status == SHK_CHECK_PASS) {
    shk_check_skip(check, "no rail joins two hosts that no fault touches");
  }
}

const shk_phase_t shk_coll_phase = {.name = "collectives", .run = run_coll};
const shk_phase_t shk_coll_smoke_test_phase = {.name = "collectives", .run = run_smoke_test};
