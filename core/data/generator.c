#include "core/data/generator.h"

#include "core/base/random.h"
#include "core/data/kernels.h"

enum {
  FEWEST_SLOTS = 16384,
  MOST_FACTORS = 4,
  MOST_RANKS_FOR_NORMAL_HALF = 1 << 14, /* past this, 1 / ranks is subnormal */
};

/* One slot, as one rank sees it. */
struct shk_slot {
  uint64_t hash;
  uint32_t rank;
  uint32_t members;  /* of the group that determines it */
  uint32_t position; /* of the rank in its own group */
  bool is_member;
  bool is_result;
};

static uint64_t draw(const shk_slot_t *slot, uint64_t index) {
  return shk_mix(slot->hash + index + 1);
}

/* From 0 to bound - 1. */
static uint64_t below(uint64_t random, uint64_t bound) {
  return (uint64_t)(((__uint128_t)random * bound) >> 64U);
}

static uint64_t with_sign(const shk_generator_t *generator, uint64_t magnitude, uint64_t random) {
  return generator->is_signed && (random & 1U) != 0 ? 0 - magnitude : magnitude;
}

/* Point i is at a random offset within the i-th of equal intervals, and member i gives the distance
 * from point i to point i + 1. So every term is positive, and their sum is the distance from the
 * first point to the last. */
static uint64_t term(const shk_generator_t *generator, const shk_slot_t *slot) {
  if (!slot->is_member && !slot->is_result) {
    return 0;
  }
  const uint64_t room = generator->largest / generator->unit;
  const uint64_t interval = ((room - slot->members) / (slot->members + 1)) + 1;
  const uint64_t from = slot->is_result ? 0 : slot->position;
  const uint64_t to = slot->is_result ? slot->members : from + 1;
  const uint64_t gap = ((to - from) * interval) + below(draw(slot, to), interval) -
                       below(draw(slot, from), interval);
  return with_sign(generator, gap * generator->unit, slot->hash);
}

/* Some libraries divide the sum, and others multiply each input by a rounded 1 / ranks. Unless the
 * rank count is a power of two, they agree only on a lone power of two. */
static uint64_t lone_power(const shk_generator_t *generator, const shk_slot_t *slot) {
  if (!slot->is_member && !slot->is_result) {
    return 0;
  }
  const bool subnormal = generator->pattern.type == SHK_TYPE_HALF &&
                         generator->pattern.ranks > MOST_RANKS_FOR_NORMAL_HALF;
  return with_sign(generator, UINT64_C(1) << (subnormal ? 0 : below(slot->hash, 15)), slot->hash);
}

/* The members divide the type's bits among them, and none gives 0 or 1. */
static uint64_t factor(const shk_generator_t *generator, const shk_slot_t *slot) {
  const uint32_t bits = shk_type_info(generator->pattern.type)->exact_bits / slot->members;
  const uint64_t choices = (UINT64_MAX >> (64 - bits)) - 1;
  uint64_t product = 1;
  for (uint32_t position = 0; position < slot->members; position++) {
    if (slot->is_result || (slot->is_member && position == slot->position)) {
      const uint64_t random = draw(slot, position);
      product *= with_sign(generator, 2 + below(random, choices), random);
    }
  }
  return product;
}

/* For max and min: the group's only member gives the extreme value. */
static uint64_t extreme_value(const shk_generator_t *generator, const shk_slot_t *slot) {
  const uint64_t best = 1 + below(slot->hash, generator->largest);
  const uint64_t score =
      slot->is_member || slot->is_result ? best : below(draw(slot, slot->rank), best);
  const uint64_t value = generator->pattern.op == SHK_OP_MAX ? score : generator->largest - score;
  return generator->is_signed ? value - (generator->largest / 2) : value;
}

/* Chooses how to add, and returns how many ranks one slot has room for. */
static uint64_t plan_sum(shk_generator_t *generator) {
  const uint32_t ranks = generator->pattern.ranks;
  if (generator->pattern.op == SHK_OP_AVG) {
    if (!shk_type_info(generator->pattern.type)->is_float) {
      generator->ignores_inputs = ranks > generator->largest;
      generator->unit = generator->ignores_inputs ? 1 : ranks;
    } else if ((ranks & (ranks - 1)) != 0) {
      generator->value = lone_power;
      return 1;
    }
  }
  /* An interval of at least 4 lets each term vary. */
  const uint64_t intervals = generator->largest / generator->unit / 4;
  return intervals > 1 ? intervals - 1 : 1;
}

static uint64_t plan(shk_generator_t *generator) {
  switch (generator->pattern.op) {
    case SHK_OP_PROD:
      generator->value = factor;
      return SHK_MIN(MOST_FACTORS, shk_type_info(generator->pattern.type)->exact_bits / 2);
    case SHK_OP_MAX:
    case SHK_OP_MIN:
      generator->value = extreme_value;
      return 1;
    default:
      return plan_sum(generator);
  }
}

shk_generator_t shk_generator_make(const shk_pattern_t *pattern) {
  const shk_type_info_t *type = shk_type_info(pattern->type);
  shk_generator_t generator = {
      .pattern = *pattern,
      .value = term,
      .key = shk_hash_add(pattern->seed, pattern->iteration),
      .largest = UINT64_MAX >> (64 - type->exact_bits),
      .unit = 1,
      .rank_groups = 1,
      .is_signed = type->is_signed,
  };
  if (pattern->reduced) {
    generator.rank_groups += (uint32_t)((pattern->ranks - 1) / plan(&generator));
  }
  generator.slots =
      (FEWEST_SLOTS + generator.rank_groups - 1) / generator.rank_groups * generator.rank_groups;
  return generator;
}

/* Any bits, but for the top one of a float's exponent: so never an infinity or a NaN. */
static void write_moved(const shk_generator_t *generator, uint32_t rank, uint32_t first_slot,
                        uint32_t count, void *elements) {
  const shk_type_info_t *type = shk_type_info(generator->pattern.type);
  const uint64_t cleared = type->is_float ? UINT64_C(1) << ((8 * type->size) - 2) : 0;
  const uint64_t key = shk_hash_add(generator->key, rank);
  for (uint32_t i = 0; i < count; i++) {
    shk_element_store(generator->pattern.type, elements, i,
                      shk_mix(key + first_slot + i) & ~cleared);
  }
}

void shk_generator_write(const shk_generator_t *generator, uint32_t rank, uint32_t first_slot,
                         uint32_t count, void *elements) {
  const shk_pattern_t *pattern = &generator->pattern;
  if (!pattern->reduced) {
    write_moved(generator, rank, first_slot, count, elements);
    return;
  }
  const uint32_t rank_groups = generator->rank_groups;
  shk_slot_t slot = {
      .rank = rank, .position = rank / rank_groups, .is_result = rank == SHK_PATTERN_RESULT};
  for (uint32_t i = 0; i < count; i++) {
    const uint32_t rank_group = (first_slot + i) % rank_groups;
    slot.hash = shk_mix(generator->key + first_slot + i);
    slot.members = ((pattern->ranks - 1 - rank_group) / rank_groups) + 1;
    slot.is_member = rank % rank_groups == rank_group;
    shk_element_store(pattern->type, elements, i,
                      shk_element_from_integer(pattern->type, generator->value(generator, &slot)));
  }
  if (slot.is_result && pattern->op == SHK_OP_AVG) {
    shk_kernels_portable.types[pattern->type].divide(elements, count, pattern->ranks);
  }
}
