#include "cli/checks/causes/causes.h"

#include "cli/checks/causes/experiment.h"

void shk_name_causes(shk_run_t *run, size_t first) {
  if (run->result.finding_count > first && !run->rank_map.single_node) {
    shk_find_swapped_rails(run, first);
    shk_find_mtu_faults(run, first);
  }
}
