/* Large packets are lost and small ones pass. */
#include "cli/checks/causes/experiment.h"

/* Random loss may take all the packets of one try, but not of so many at one exact size. */
enum { TRIES_TO_CONFIRM = 3 };
enum { TRIES_TO_CROSS = 4 };

typedef enum { PASSES, IS_LOST, UNKNOWN } outcome_t;

static outcome_t try_size(const shk_experiment_t *experiment, int sender, uint32_t bytes) {
  shk_datagrams_result_t result;
  if (!shk_experiment_send(experiment, sender, bytes, &result)) {
    return UNKNOWN;
  }
  if (result.has_large) {
    return PASSES;
  }
  return result.has_small ? IS_LOST : UNKNOWN;
}

/* The largest size that passes, given that the sender's MTU does not; or 0 if there is no sharp
 * limit. */
static uint32_t search(const shk_experiment_t *experiment, int sender) {
  const int64_t deadline_ns = shk_clock_ns() + SHK_EXPERIMENTS_NS;
  uint32_t passes = SHK_SMALLEST_PACKET;
  uint32_t lost = experiment->mtus[sender];
  while (passes + 1 < lost) {
    const uint32_t middle = (passes + lost) / 2;
    const outcome_t outcome = try_size(experiment, sender, middle);
    if (outcome == UNKNOWN || shk_clock_ns() > deadline_ns) {
      return 0;
    }
    *(outcome == PASSES ? &passes : &lost) = middle;
  }
  for (int i = 0; i < TRIES_TO_CONFIRM; i++) {
    if (try_size(experiment, sender, lost) != IS_LOST) {
      return 0;
    }
  }
  return try_size(experiment, sender, passes) == PASSES ? passes : 0;
}

/* The same in the first direction that has a limit. */
static uint32_t find_limit(const shk_experiment_t *experiment) {
  for (int sender = 0; sender < 2; sender++) {
    const outcome_t outcome = try_size(experiment, sender, experiment->mtus[sender]);
    if (outcome != PASSES) {
      return outcome == IS_LOST ? search(experiment, sender) : 0;
    }
  }
  return 0;
}

/* A limit that healthy nodes have too explains nothing. */
static bool is_everywhere(const shk_experiment_t *found, const shk_finding_t *finding,
                          uint32_t limit) {
  const uint32_t first = shk_experiment_partner(found->run, finding, found->rails, SHK_NO_HOST);
  shk_experiment_t control = {
      .run = found->run,
      .hosts = {first, shk_experiment_partner(found->run, finding, found->rails, first)},
      .rails = found->rails};
  if (!shk_experiment_open(&control)) {
    return false;
  }
  const bool is_lost = try_size(&control, 0, limit + 1) == IS_LOST;
  shk_experiment_close(&control);
  return is_lost;
}

/* TCP and RoCE both use the lesser MTU of the two ends, so a difference slows only the node that
 * has it. An interface may take a few bytes more than its MTU. */
static void name_cause(const shk_experiment_t *experiment, uint32_t limit, shk_finding_t *finding) {
  const shk_host_t *hosts = experiment->run->result.hosts;
  const uint32_t *mtus = experiment->mtus;
  const bool is_between = limit < SHK_MIN(mtus[0], mtus[1]);
  const bool is_own = finding->kind == SHK_KIND_NODE && mtus[0] < mtus[1];
  if (is_between || is_own || finding->fault == SHK_FAULT_UNREACHABLE) {
    shk_format(
        finding->cause, sizeof finding->cause,
        "%s: packets of up to %u bytes pass and larger ones are lost; the MTU is %u on %s and "
        "%u on %s",
        is_between ? "a switch port on the way has too small an MTU" : "the MTUs differ", limit,
        mtus[0], hosts[experiment->hosts[0]].label, mtus[1], hosts[experiment->hosts[1]].label);
  }
}

/* Returns whether the pair has a limit. */
static bool examine_pair(shk_run_t *run, uint32_t rail, uint32_t partner, shk_finding_t *finding) {
  shk_experiment_t experiment = {
      .run = run, .hosts = {finding->hosts[0], partner}, .rails = UINT64_C(1) << rail};
  if (!shk_experiment_open(&experiment)) {
    return false;
  }
  const uint32_t limit = find_limit(&experiment);
  shk_experiment_close(&experiment);
  if (limit > 0 && !is_everywhere(&experiment, finding, limit)) {
    name_cause(&experiment, limit, finding);
  }
  return limit > 0;
}

static void examine(shk_run_t *run, uint32_t rail, shk_finding_t *finding) {
  const bool is_within = finding->kind == SHK_KIND_LINK || finding->kind == SHK_KIND_CLUSTER;
  if (finding->host_count < (is_within ? 2U : 1U)) {
    return;
  }
  const uint32_t partner =
      is_within ? finding->hosts[finding->host_count - 1]
                : shk_experiment_partner(run, finding, UINT64_C(1) << rail, SHK_NO_HOST);
  if (partner != SHK_NO_HOST || finding->kind != SHK_KIND_SWITCH) {
    (void)examine_pair(run, rail, partner, finding);
    return;
  }
  /* The finding has the nodes of both sides, so a few are tried until one is on the other. */
  const uint32_t tries = SHK_MIN(finding->host_count - 1, (uint32_t)TRIES_TO_CROSS);
  for (uint32_t i = 0; i < tries; i++) {
    const uint32_t place = i % 2 == 0 ? finding->host_count - 1 - (i / 2) : 1 + (i / 2);
    if (examine_pair(run, rail, finding->hosts[place], finding)) {
      return;
    }
  }
}

void shk_find_mtu_faults(shk_run_t *run, size_t first) {
  const int64_t deadline_ns = shk_clock_ns() + SHK_EXPERIMENTS_NS;
  for (size_t i = first; i < run->result.finding_count && shk_clock_ns() < deadline_ns; i++) {
    shk_finding_t *finding = &run->result.findings[i];
    const uint32_t rail = shk_experiment_rail_of(run, finding);
    if (rail < SHK_MAX_RAILS && finding->cause[0] == '\0' &&
        (finding->fault == SHK_FAULT_UNREACHABLE || finding->fault == SHK_FAULT_SLOW)) {
      examine(run, rail, finding);
    }
  }
}
