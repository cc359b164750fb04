#include "cli/coordinator/network/network.h"

#include <stdlib.h>

#include "cli/coordinator/network/parts.h"

enum { TIMEOUTS_TO_ATTACH = 2 };

const shk_network_t *shk_network_use(shk_run_t *run, shk_check_t *check) {
  if (run->network == NULL) {
    run->network = calloc(1, sizeof *run->network);
    if (run->network == NULL) {
      shk_check_give_up(check, "out of memory");
      return NULL;
    }
    shk_network_open(run, check);
  }
  if (run->network->rail_count == 0) {
    shk_check_give_up(check, "%s", run->network->failure.text);
    return NULL;
  }
  return run->network;
}

const shk_transport_traits_t *shk_network_traits(const shk_network_t *network) {
  return shk_transport_find(network->info.backend);
}

const shk_rail_t *shk_network_rail(const shk_network_t *network, uint32_t rail) {
  return shk_rail_match_rail(network->match, network->rails[rail]);
}

void shk_network_attach(shk_run_t *run, uint32_t rank, uint32_t rail, uint32_t group_size) {
  const shk_network_t *network = run->network;
  shk_attach_step_t step = {shk_rail_match_local(network->match, rank, network->rails[rail]),
                            group_size, shk_network_partition(network)};
  shk_ranks_send(&run->ranks, rank, SHK_STEP_ATTACH, shk_attach_step_codec, &step,
                 TIMEOUTS_TO_ATTACH * run->ranks.timeout_ns);
}

void shk_network_free(shk_network_t *network) {
  if (network != NULL) {
    shk_rail_match_destroy(network->match);
    free(network->pinning);
    free(network);
  }
}
