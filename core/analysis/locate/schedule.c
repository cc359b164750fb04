#include "core/analysis/locate/schedule.h"

#include "core/base/random.h"

uint32_t shk_round_robin_rounds(uint32_t ranks) {
  return (ranks - 1) | 1U;
}

uint32_t shk_round_robin_partner(uint32_t ranks, uint32_t round, uint32_t rank) {
  const uint32_t slots = shk_round_robin_rounds(ranks);
  if (rank == slots) {
    return (round % 2 == 0 ? round : round + slots) / 2;
  }
  const uint32_t opposite = (round + slots - rank) % slots;
  return opposite == rank && slots < ranks ? slots : opposite;
}

uint32_t shk_schedule_rounds(const shk_schedule_t *schedule) {
  const uint32_t nodes = schedule->nodes;
  if (nodes < 3) {
    return nodes / 2;
  }
  if (schedule->kind == SHK_SCHEDULE_RING) {
    return 2 + (nodes % 2);
  }
  if (schedule->kind == SHK_SCHEDULE_SAMPLE) {
    const uint32_t enough = SHK_MAX(schedule->rounds, 1 + (nodes % 2));
    return SHK_MIN(enough, shk_round_robin_rounds(nodes));
  }
  return shk_round_robin_rounds(nodes);
}

uint64_t shk_schedule_pairs(const shk_schedule_t *schedule) {
  if (schedule->kind == SHK_SCHEDULE_RING && schedule->nodes >= 3) {
    return schedule->nodes;
  }
  return (uint64_t)shk_schedule_rounds(schedule) * (schedule->nodes / 2);
}

/* An odd ring needs a third round, for the pair that closes it. */
static uint32_t ring_round(uint32_t nodes, uint32_t round, shk_pair_t *pairs) {
  if (round == 2) {
    pairs[0] = (shk_pair_t){{nodes - 1, 0}};
    return 1;
  }
  uint32_t count = 0;
  for (uint32_t first = round; first < nodes - (nodes % 2); first += 2) {
    pairs[count++] = (shk_pair_t){{first, (first + 1) % nodes}};
  }
  return count;
}

/* A seeded permutation that needs no table: a Feistel network, repeated until it lands in range. */
static uint32_t shuffled(uint32_t index, uint32_t range, uint64_t seed) {
  uint32_t half_bits = 1;
  while ((UINT64_C(1) << (2 * half_bits)) < range) {
    half_bits++;
  }
  const uint32_t mask = (1U << half_bits) - 1;
  do {
    uint32_t left = index >> half_bits;
    uint32_t right = index & mask;
    for (uint64_t stage = 0; stage < 4; stage++) {
      const uint32_t mixed = left ^ ((uint32_t)shk_hash_add(seed + stage, right) & mask);
      left = right;
      right = mixed;
    }
    index = (left << half_bits) | right;
  } while (index >= range);
  return index;
}

static shk_pair_t make_pair(const shk_schedule_t *schedule, uint32_t a, uint32_t b) {
  if (schedule->kind == SHK_SCHEDULE_SAMPLE) {
    a = shuffled(a, schedule->nodes, schedule->seed);
    b = shuffled(b, schedule->nodes, schedule->seed);
  }
  return (shk_pair_t){{SHK_MIN(a, b), SHK_MAX(a, b)}};
}

/* The node whose number is the round's is paired with the last node, or is idle if the count is
 * odd. It and the half of the slots after it cover each pair once. */
static uint32_t tournament_round(const shk_schedule_t *schedule, uint32_t round,
                                 shk_pair_t *pairs) {
  const uint32_t slots = shk_round_robin_rounds(schedule->nodes);
  if (schedule->kind == SHK_SCHEDULE_SAMPLE) {
    round = shuffled(round, slots, ~schedule->seed);
  }
  uint32_t count = 0;
  for (uint32_t step = 0; step <= slots / 2; step++) {
    const uint32_t node = (round + step) % slots;
    const uint32_t partner = shk_round_robin_partner(schedule->nodes, 2 * round % slots, node);
    if (partner != node) {
      pairs[count++] = make_pair(schedule, node, partner);
    }
  }
  return count;
}

uint32_t shk_schedule_round(const shk_schedule_t *schedule, uint32_t round, shk_pair_t *pairs) {
  if (round >= shk_schedule_rounds(schedule)) {
    return 0;
  }
  return schedule->kind == SHK_SCHEDULE_RING ? ring_round(schedule->nodes, round, pairs)
                                             : tournament_round(schedule, round, pairs);
}
