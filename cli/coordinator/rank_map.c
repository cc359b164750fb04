#include "cli/coordinator/rank_map.h"

#include <stdlib.h>

#include "cli/allocate.h"
#include "core/base/map.h"

/* The node name of a rank that never joined. */
#define UNKNOWN_NODE "unknown"

void shk_number_sharers(const uint64_t *keys, uint32_t count, uint32_t *slots, uint32_t *sharers) {
  shk_map_t seen = {0};
  for (uint32_t i = 0; i < count; i++) {
    const shk_map_entry_t *entry = shk_map_put(&seen, keys[i]);
    shk_require_memory(entry != NULL);
    slots[i] = entry->count - 1;
  }
  for (uint32_t i = 0; i < count; i++) {
    sharers[i] = shk_map_get(&seen, keys[i]).count;
  }
  shk_map_free(&seen);
}

static const char *node_of(const shk_run_t *run, uint32_t rank) {
  const shk_placement_t *placement = run->placement;
  if (placement->kind == SHK_PLACEMENT_JOINED) {
    return run->ranks.entries[rank].node;
  }
  return shk_hostlist_name(placement->hosts, rank / placement->ranks_per_node);
}

static shk_status_t list_nodes(const shk_run_t *run, shk_hostlist_t *nodes, shk_error_t *error) {
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    if (node_of(run, rank) != NULL) {
      SHK_TRY(shk_hostlist_add(nodes, node_of(run, rank), error));
    }
  }
  return SHK_OK;
}

static uint32_t add_rank_as_host(shk_run_t *run, uint32_t rank) {
  const char *node = node_of(run, rank);
  char label[SHK_HOST_NAME_SIZE + 16];
  shk_format(label, sizeof label, "%s/%u", node == NULL ? UNKNOWN_NODE : node, rank);
  shk_result_add_host(&run->result, label, node);
  return run->result.host_count - 1;
}

/* Which rank runs a host's tests: the one with an injected fault, or else the first that is
 * alive. */
static bool is_better_for_host(const shk_run_t *run, uint32_t rank, uint32_t current) {
  const shk_drill_t *drill = &run->settings->drill;
  return current == UINT32_MAX || (drill->fault != SHK_DRILL_NONE && drill->rank == rank) ||
         (!shk_ranks_alive(&run->ranks, current) && shk_ranks_alive(&run->ranks, rank));
}

static void assign_hosts(shk_run_t *run, const shk_hostlist_t *nodes) {
  shk_rank_map_t *rank_map = &run->rank_map;
  uint32_t named = 0;
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    named += node_of(run, rank) == NULL ? 0 : 1;
    rank_map->rank_of_host[rank] = UINT32_MAX;
  }
  rank_map->nodes = shk_hostlist_count(nodes);
  rank_map->single_node = rank_map->nodes == 1 && named > 1;
  for (uint32_t i = 0; i < rank_map->nodes && !rank_map->single_node; i++) {
    shk_result_add_host(&run->result, shk_hostlist_name(nodes, i), shk_hostlist_name(nodes, i));
  }
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    const char *node = node_of(run, rank);
    uint32_t host = 0;
    if (rank_map->single_node || node == NULL || !shk_hostlist_find(nodes, node, &host)) {
      host = add_rank_as_host(run, rank);
    }
    shk_require_memory(!run->result.pool.out_of_memory);
    rank_map->host_of_rank[rank] = host;
    if (is_better_for_host(run, rank, rank_map->rank_of_host[host])) {
      rank_map->rank_of_host[host] = rank;
    }
  }
}

void shk_rank_map_find_shared_machines(shk_run_t *run) {
  shk_map_t seen = {0};
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    const uint64_t machine = run->ranks.entries[run->rank_map.rank_of_host[host]].machine;
    const shk_map_entry_t *entry = shk_map_put(&seen, machine);
    shk_require_memory(entry != NULL);
    run->rank_map.shared_machine |= machine != 0 && entry->count > 1;
  }
  shk_map_free(&seen);
  if (run->rank_map.shared_machine && run->result.metadata.run != NULL) {
    run->result.metadata.run->shared_machine = true;
  }
}

shk_status_t shk_rank_map_make(shk_run_t *run, shk_error_t *error) {
  shk_rank_map_t *rank_map = &run->rank_map;
  rank_map->host_of_rank = shk_allocate(run->ranks.size, sizeof *rank_map->host_of_rank);
  rank_map->rank_of_host = shk_allocate(run->ranks.size, sizeof *rank_map->rank_of_host);
  shk_hostlist_t *nodes = shk_hostlist_create();
  shk_require_memory(nodes != NULL);
  const shk_status_t status = list_nodes(run, nodes, error);
  if (status == SHK_OK) {
    assign_hosts(run, nodes);
    shk_rank_map_find_shared_machines(run);
  }
  shk_hostlist_destroy(nodes);
  return status;
}

void shk_rank_map_free(shk_rank_map_t *rank_map) {
  free(rank_map->host_of_rank);
  free(rank_map->rank_of_host);
  *rank_map = (shk_rank_map_t){0};
}
