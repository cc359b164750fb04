/* From the ranks that joined to the hosts of the result. */
#ifndef CLI_COORDINATOR_RANK_MAP_H
#define CLI_COORDINATOR_RANK_MAP_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Once the crew has mustered. Fills in the run's roster and the result's hosts. */
shk_status_t shk_rank_map_make(shk_run_t *run, shk_error_t *error);

/* Once more after a relaunch: a rank tells its machine when it joins, which it may not have done.
 */
void shk_rank_map_find_shared_machines(shk_run_t *run);
void shk_rank_map_free(shk_rank_map_t *rank_map);

/* Numbers the ranks that have the same key, from 0 and in order, and tells each how many they are.
 */
void shk_number_sharers(const uint64_t *keys, uint32_t count, uint32_t *slots, uint32_t *sharers);

SHK_END_DECLS

#endif
