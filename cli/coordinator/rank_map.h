/* Makes the result's hosts from the ranks that joined, and the map between the two. */
#ifndef CLI_COORDINATOR_RANK_MAP_H
#define CLI_COORDINATOR_RANK_MAP_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Call after shk_ranks_wait_for_joins(). Fills in the run's rank map and the result's hosts. */
shk_status_t shk_rank_map_make(shk_run_t *run, shk_error_t *error);

/* Call again after a relaunch, since a rank only reports its machine when it joins. */
void shk_rank_map_find_shared_machines(shk_run_t *run);
void shk_rank_map_free(shk_rank_map_t *rank_map);

/* For each key, sets its position among the equal keys (`slots`, from 0), and how many those are
 * (`sharers`). */
void shk_number_sharers(const uint64_t *keys, uint32_t count, uint32_t *slots, uint32_t *sharers);

SHK_END_DECLS

#endif
