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
} claim_t;

static int by_machine(const void *left, const void *right) {
  const claim_t *a = left;
  const claim_t *b = right;
  return a->machine != b->machine
             ? (a->machine > b->machine) - (a->machine < b->machine)
             : (a->first_rank > b->first_rank) - (a->first_rank < b->first_rank);
}

static double load_of(const claim_t *claim) {
  return (double)claim->needed / (double)SHK_MAX(claim->available, 1U);
}

/* Each rank by itself too, since it may be in a container with a limit of its own. */
static claim_t find_tightest(claim_t *claims, uint32_t count) {
  qsort(claims, count, sizeof *claims, by_machine);
  claim_t tightest = {0};
  claim_t machine = {0};
  for (uint32_t i = 0; i < count; i++) {
    if (i == 0 || claims[i].machine != machine.machine) {
      machine = (claim_t){.machine = claims[i].machine, .first_rank = claims[i].first_rank};
    }
    machine.needed += SHK_MIN(claims[i].needed, UINT64_MAX - machine.needed);
    machine.available = SHK_MAX(machine.available, claims[i].available);
    machine.ranks++;
    const bool whole = i + 1 == count || claims[i + 1].machine != machine.machine;
    tightest = load_of(&claims[i]) > load_of(&tightest) ? claims[i] : tightest;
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
  claim_t *claims = shk_allocate(split->count, sizeof *claims);
  claim_t fullest_gpu = {0};
  for (uint32_t i = 0; i < split->count; i++) {
    const shk_comm_member_t *member = &split->members[i];
    shk_coll_request_t request = shk_trial_request(trial, split, member);
    request.buffer_sets = 1;
    claims[i] = (claim_t){
        .machine = run->ranks.entries[member->rank].machine,
        .needed = shk_coll_memory(&request, member->group_rank, split->groups[member->group].size),
        .available = member->joined.free_bytes,
        .first_rank = member->rank,
        .ranks = 1};
    claim_t gpu = claims[i];
    gpu.available = member->joined.gpu.free_bytes;
    fullest_gpu =
        member->joined.on_gpu && load_of(&gpu) > load_of(&fullest_gpu) ? gpu : fullest_gpu;
  }
  const claim_t fullest_host = find_tightest(claims, split->count);
  const bool on_gpu = load_of(&fullest_gpu) > load_of(&fullest_host);
  const claim_t tightest = on_gpu ? fullest_gpu : fullest_host;
  free(claims);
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
