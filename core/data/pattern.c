/* A buffer is a row of laps. Each goes once round the recipe's slots, from a start of its own, so
 * that data which lands in the wrong lap is wrong. Since all laps hold the same values, a piece of
 * the cycle is computed once and then copied to, or compared with, its place in every lap. */
#include "core/data/pattern.h"

#include "core/base/random.h"
#include "core/data/kernels.h"
#include "core/data/recipe.h"

/* Holds a whole cycle of any type for all but huge groups, so that a buffer is walked once. */
enum { PIECE_BYTES = 256 << 10 };

typedef union {
  _Alignas(64) uint8_t bytes[PIECE_BYTES];
  uint16_t u16[PIECE_BYTES / 2];
  uint32_t u32[PIECE_BYTES / 4];
  uint64_t u64[PIECE_BYTES / 8];
  float f32[PIECE_BYTES / 4];
  double f64[PIECE_BYTES / 8];
} piece_t;

typedef struct {
  shk_recipe_t recipe;
  const shk_kernels_t *kernels;
  size_t element_size;
  uint32_t rank;
  uint64_t first;
  uint64_t end;
  uint8_t *to_fill;         /* either this */
  const uint8_t *to_verify; /* or this */
  shk_mismatch_t mismatch;
} walk_t;

static void verify_run(walk_t *walk, size_t index, const uint8_t *expected, size_t count) {
  const size_t size = walk->element_size;
  const shk_type_t type = walk->recipe.pattern.type;
  const uint8_t *actual = walk->to_verify + (index * size);
  for (size_t i = walk->kernels->compare(actual, expected, count * size) / size; i < count; i++) {
    const uint64_t expected_bits = shk_element_load(type, expected, i);
    const uint64_t actual_bits = shk_element_load(type, actual, i);
    if (actual_bits == expected_bits) {
      continue;
    }
    if (walk->mismatch.count == 0 || index + i < walk->mismatch.offset) {
      walk->mismatch.offset = index + i;
      walk->mismatch.expected_bits = expected_bits;
      walk->mismatch.actual_bits = actual_bits;
    }
    walk->mismatch.count++;
  }
}

/* Deals with the part of these elements, which belong at `offset`, that the caller asked for. */
static void visit(walk_t *walk, uint64_t offset, const uint8_t *values, uint64_t count) {
  const uint64_t from = SHK_MAX(offset, walk->first);
  const uint64_t to = SHK_MIN(offset + count, walk->end);
  if (from >= to) {
    return;
  }
  const size_t size = walk->element_size;
  const uint8_t *wanted = values + ((from - offset) * size);
  if (walk->to_fill != NULL) {
    walk->kernels->stream(walk->to_fill + ((from - walk->first) * size), wanted,
                          (to - from) * size);
  } else if (walk->to_verify != NULL) {
    verify_run(walk, from - walk->first, wanted, to - from);
  }
}

static uint32_t start_of_lap(const shk_recipe_t *recipe, uint64_t lap) {
  return (uint32_t)(shk_hash_add(~recipe->key, lap) % recipe->slots);
}

/* For less than a lap: computes only the slots that are needed. */
static void walk_by_offset(walk_t *walk, piece_t *piece) {
  const uint32_t slots = walk->recipe.slots;
  for (uint64_t offset = walk->first; offset < walk->end;) {
    const uint32_t in_lap = (uint32_t)(offset % slots);
    const uint32_t slot = (start_of_lap(&walk->recipe, offset / slots) + in_lap) % slots;
    const uint64_t most = SHK_MIN(walk->end - offset, PIECE_BYTES / walk->element_size);
    const uint32_t unbroken = slots - SHK_MAX(slot, in_lap);
    const uint32_t count = (uint32_t)SHK_MIN(most, unbroken);
    shk_recipe_write(&walk->recipe, walk->rank, slot, count, piece);
    visit(walk, offset, piece->bytes, count);
    offset += count;
  }
}

static void walk_by_slot(walk_t *walk, piece_t *piece) {
  const uint32_t slots = walk->recipe.slots;
  const uint32_t most = (uint32_t)(PIECE_BYTES / walk->element_size);
  for (uint32_t slot = 0; slot < slots; slot += most) {
    const uint32_t count = SHK_MIN(most, slots - slot);
    shk_recipe_write(&walk->recipe, walk->rank, slot, count, piece);
    for (uint64_t lap = walk->first / slots; lap * slots < walk->end; lap++) {
      const uint32_t in_lap = (slot + slots - start_of_lap(&walk->recipe, lap)) % slots;
      const uint32_t fitting = SHK_MIN(count, slots - in_lap);
      /* In the order of their addresses, which the processor reads ahead in. */
      visit(walk, lap * slots, piece->bytes + (fitting * walk->element_size), count - fitting);
      visit(walk, (lap * slots) + in_lap, piece->bytes, fitting);
    }
  }
}

static walk_t plan_walk(const shk_pattern_t *pattern, uint32_t rank, uint64_t first, size_t count) {
  return (walk_t){.recipe = shk_recipe_make(pattern),
                  .kernels = shk_kernels(),
                  .element_size = shk_type_size(pattern->type),
                  .rank = rank,
                  .first = first,
                  .end = first + count};
}

static void take_walk(walk_t *walk) {
  static _Thread_local piece_t piece;
  if (walk->end - walk->first < walk->recipe.slots) {
    walk_by_offset(walk, &piece);
  } else {
    walk_by_slot(walk, &piece);
  }
}

void shk_pattern_fill(const shk_pattern_t *pattern, uint32_t rank, uint64_t first, size_t count,
                      void *elements) {
  walk_t walk = plan_walk(pattern, rank, first, count);
  walk.to_fill = elements;
  take_walk(&walk);
}

shk_mismatch_t shk_pattern_verify(const shk_pattern_t *pattern, uint32_t rank, uint64_t first,
                                  size_t count, const void *elements) {
  walk_t walk = plan_walk(pattern, rank, first, count);
  walk.to_verify = elements;
  take_walk(&walk);
  return walk.mismatch;
}

uint32_t shk_pattern_span(const shk_pattern_t *pattern) {
  const shk_recipe_t recipe = shk_recipe_make(pattern);
  return recipe.blind ? 0 : recipe.cohorts;
}
