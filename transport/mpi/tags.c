#include "transport/mpi/tags.h"

enum { CHANNELS = 256, FEWEST_SLOTS = 128 };

static uint64_t bit_of(uint32_t slot) {
  return UINT64_C(1) << (slot % 64);
}

static bool has(const shk_slot_set_t *set, uint32_t slot) {
  return (set->words[slot / 64] & bit_of(slot)) != 0;
}

void shk_tag_space_init(shk_tag_space_t *space, int highest_tag) {
  const uint32_t slots = ((uint32_t)highest_tag + 1) / CHANNELS;
  *space = (shk_tag_space_t){.slots = SHK_MAX(SHK_MIN(slots, SHK_MOST_TAG_SLOTS), FEWEST_SLOTS)};
}

void shk_tag_space_retire(shk_tag_space_t *space, int mpi_tag) {
  const uint32_t slot = (uint32_t)mpi_tag / CHANNELS;
  if (has(&space->retired, slot)) {
    return;
  }
  const uint32_t most = space->slots * 3 / 8;
  uint16_t *place = &space->oldest_first[space->retirements % most];
  if (space->retirements++ >= most) {
    space->retired.words[*place / 64] &= ~bit_of(*place);
  }
  *place = (uint16_t)slot;
  space->retired.words[slot / 64] |= bit_of(slot);
}

bool shk_tag_fold_init(shk_tag_fold_t *fold, uint32_t slots, const shk_slot_set_t *own,
                       const shk_slot_set_t *theirs) {
  *fold = (shk_tag_fold_t){.slots = slots};
  for (size_t i = 0; i < SHK_COUNT_OF(own->words); i++) {
    fold->skipped.words[i] = own->words[i] | theirs->words[i];
  }
  for (uint32_t slot = 0; slot < slots; slot++) {
    fold->usable += has(&fold->skipped, slot) ? 0 : 1;
  }
  return fold->usable > 0;
}

static uint32_t nth_usable(const shk_tag_fold_t *fold, uint32_t n) {
  uint32_t word = 0;
  uint64_t usable = ~fold->skipped.words[0];
  while (n >= (uint32_t)__builtin_popcountll(usable)) {
    n -= (uint32_t)__builtin_popcountll(usable);
    usable = ~fold->skipped.words[++word];
  }
  for (; n > 0; n--) {
    usable &= usable - 1;
  }
  return (word * 64) + (uint32_t)__builtin_ctzll(usable);
}

int shk_tag_fold(const shk_tag_fold_t *fold, uint64_t tag) {
  const uint32_t turn = (uint32_t)(tag / CHANNELS) % fold->usable;
  const uint32_t slot = fold->usable == fold->slots ? turn : nth_usable(fold, turn);
  return (int)((slot * CHANNELS) + (uint32_t)(tag % CHANNELS));
}
