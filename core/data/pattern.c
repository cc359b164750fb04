/* A buffer repeats the generator's cycle of slots. Each repetition starts from a different slot, so
 * that data in the wrong place is detected. Since all hold the same values, a piece of the cycle is
 * computed once, and then copied to or compared with its place in each. */
#include "core/data/pattern.h"

#include "core/base/random.h"
#include "core/data/generator.h"
#include "core/data/kernels.h"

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
  shk_generator_t generator;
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
  const shk_type_t type = walk->generator.pattern.type;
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

/* Fills or verifies the part of these elements, which belong at `offset`, that is in the requested
 * range. */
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

static uint32_t start_of_cycle(const shk_generator_t *generator, uint64_t cycle) {
  return (uint32_t)(shk_hash_add(~generator->key, cycle) % generator->slots);
}

/* For less than one cycle: computes only the slots that are needed. */
static void walk_by_offset(walk_t *walk, piece_t *piece) {
  const uint32_t slots = walk->generator.slots;
  for (uint64_t offset = walk->first; offset < walk->end;) {
    const uint32_t in_cycle = (uint32_t)(offset % slots);
    const uint32_t slot = (start_of_cycle(&walk->generator, offset / slots) + in_cycle) % slots;
    const uint64_t most = SHK_MIN(walk->end - offset, PIECE_BYTES / walk->element_size);
    const uint32_t unbroken = slots - SHK_MAX(slot, in_cycle);
    const uint32_t count = (uint32_t)SHK_MIN(most, unbroken);
    shk_generator_write(&walk->generator, walk->rank, slot, count, piece);
    visit(walk, offset, piece->bytes, count);
    offset += count;
  }
}

static void walk_by_slot(walk_t *walk, piece_t *piece) {
  const uint32_t slots = walk->generator.slots;
  const uint32_t most = (uint32_t)(PIECE_BYTES / walk->element_size);
  for (uint32_t slot = 0; slot < slots; slot += most) {
    const uint32_t count = SHK_MIN(most, slots - slot);
    shk_generator_write(&walk->generator, walk->rank, slot, count, piece);
    for (uint64_t cycle = walk->first / slots; cycle * slots < walk->end; cycle++) {
      const uint32_t in_cycle = (slot + slots - start_of_cycle(&walk->generator, cycle)) % slots;
      const uint32_t before_wrap = SHK_MIN(count, slots - in_cycle);
      /* In address order, for the hardware prefetcher. */
      visit(walk, cycle * slots, piece->bytes + (before_wrap * walk->element_size),
            count - before_wrap);
      visit(walk, (cycle * slots) + in_cycle, piece->bytes, before_wrap);
    }
  }
}

static walk_t plan_walk(const shk_pattern_t *pattern, uint32_t rank, uint64_t first, size_t count) {
  return (walk_t){.generator = shk_generator_make(pattern),
                  .kernels = shk_kernels(),
                  .element_size = shk_type_size(pattern->type),
                  .rank = rank,
                  .first = first,
                  .end = first + count};
}

static void run_walk(walk_t *walk) {
  static _Thread_local piece_t piece;
  if (walk->end - walk->first < walk->generator.slots) {
    walk_by_offset(walk, &piece);
  } else {
    walk_by_slot(walk, &piece);
  }
}

void shk_pattern_fill(const shk_pattern_t *pattern, uint32_t rank, uint64_t first, size_t count,
                      void *elements) {
  walk_t walk = plan_walk(pattern, rank, first, count);
  walk.to_fill = elements;
  run_walk(&walk);
}

shk_mismatch_t shk_pattern_verify(const shk_pattern_t *pattern, uint32_t rank, uint64_t first,
                                  size_t count, const void *elements) {
  walk_t walk = plan_walk(pattern, rank, first, count);
  walk.to_verify = elements;
  run_walk(&walk);
  return walk.mismatch;
}

uint32_t shk_pattern_span(const shk_pattern_t *pattern) {
  const shk_generator_t generator = shk_generator_make(pattern);
  return generator.ignores_inputs ? 0 : generator.rank_groups;
}
