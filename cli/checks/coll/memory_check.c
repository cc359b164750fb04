#include "cli/checks/coll/memory_check.h"

#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/coordinator/network/network.h"
#include "core/config/units.h"
#include "transport/checks/coll/driver.h"

/* What some ranks need for one set of buffers each, and what they can have. */
typedef struct {
  uint64_t machine;
  uint64_t needed;
  uint64_t available;
  uint32_t first_rank;
  uint32_t ranks;
} memory_need_t;

static int by_machine(const void *left, const void *right) {
  const memory_need_t *a = left;
  const memory_need_t *b = right;
  return a->machine != b->machine
             ? (a->machine > b->machine) - (a->machine < b->machine)
             : (a->first_rank > b->first_rank) - (a->first_rank < b->first_rank);
}

static double load_of(const memory_need_t *need) {
  return (double)need->needed / (double)SHK_MAX(need->available, 1U);
}

/* Each rank by itself too, since it may be in a container with a limit of its own. */
static memory_need_t find_tightest(memory_need_t *needs, uint32_t count) {
  qsort(needs, count, sizeof *needs, by_machine);
  memory_need_t tightest = {0};
  memory_need_t machine = {0};
  for (uint32_t i = 0; i < count; i++) {
    if (i == 0 || needs[i].machine != machine.machine) {
      machine = (memory_need_t){.machine = needs[i].machine, .first_rank = needs[i].first_rank};
    }
    machine.needed += SHK_MIN(needs[i].needed, UINT64_MAX - machine.needed);
    machine.available = SHK_MAX(machine.available, needs[i].available);
    machine.ranks++;
    const bool whole = i + 1 == count || needs[i + 1].machine != machine.machine;
    tightest = load_of(&needs[i]) > load_of(&tightest) ? needs[i] : tightest;
    tightest = whole && load_of(&machine) > load_of(&tightest) ? machine : tightest;
  }
  return tightest;
}

shk_status_t shk_trial_fit_pinned(const shk_run_t *run, const shk_comm_split_t *split,
                                  shk_trial_t *trial, shk_error_t *error) {
  for (uint32_t i = 0; i < split->count && run->network != NULL; i++) {
    const shk_comm_member_t *member = &split->members[i];
    const uint32_t ranks = split->groups[member->group].size;
    shk_coll_request_t request = shk_trial_request(trial, split, member);
    while (!shk_network_can_pin(run, member->rank, ranks,
                                shk_coll_memory(&request, member->group_rank, ranks), error)) {
      if (request.buffer_sets == 1) {
        shk_error_prefix(error, "%s on %s", shk_trial_phrase(trial).text,
                         run->ranks.entries[member->rank].node);
        return SHK_ERR_NO_MEMORY;
      }
      trial->request.buffer_sets = --request.buffer_sets;
    }
  }
  return SHK_OK;
}

shk_status_t shk_trial_fit(const shk_run_t *run, const shk_comm_split_t *split, shk_trial_t *trial,
                           shk_error_t *error) {
  memory_need_t *needs = shk_allocate(split->count, sizeof *needs);
  memory_need_t fullest_gpu = {0};
  for (uint32_t i = 0; i < split->count; i++) {
    const shk_comm_member_t *member = &split->members[i];
    shk_coll_request_t request = shk_trial_request(trial, split, member);
    request.buffer_sets = 1;
    needs[i] = (memory_need_t){
        .machine = run->ranks.entries[member->rank].machine,
        .needed = shk_coll_memory(&request, member->group_rank, split->groups[member->group].size),
        .available = member->joined.free_bytes,
        .first_rank = member->rank,
        .ranks = 1};
    memory_need_t gpu = needs[i];
    gpu.available = member->joined.gpu.free_bytes;
    fullest_gpu =
        member->joined.on_gpu && load_of(&gpu) > load_of(&fullest_gpu) ? gpu : fullest_gpu;
  }
  const memory_need_t fullest_host = find_tightest(needs, split->count);
  const bool on_gpu = load_of(&fullest_gpu) > load_of(&fullest_host);
  const memory_need_t tightest = on_gpu ? fullest_gpu : fullest_host;
  free(needs);
  if (tightest.needed > tightest.available) {
    return SHK_FAIL(
        error, SHK_ERR_NO_MEMORY, "%s needs %s of %smemory for %u rank%s on %s, and %s is free",
        shk_trial_phrase(trial).text, shk_size_phrase(tightest.needed).text, on_gpu ? "GPU " : "",
        tightest.ranks, shk_plural(tightest.ranks), run->ranks.entries[tightest.first_rank].node,
        shk_size_phrase(tightest.available).text);
  }
  while (trial->request.buffer_sets > 1 && trial->request.buffer_sets * load_of(&tightest) > 0.5) {
    trial->request.buffer_sets--;
  }
  return shk_trial_fit_pinned(run, split, trial, error);
}
