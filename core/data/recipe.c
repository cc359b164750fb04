#include "core/data/recipe.h"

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
  uint32_t members; /* of the cohort that decides it */
  uint32_t place;   /* of the rank in its own cohort */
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

static uint64_t with_sign(const shk_recipe_t *recipe, uint64_t magnitude, uint64_t random) {
  return recipe->is_signed && (random & 1U) != 0 ? 0 - magnitude : magnitude;
}

/* Members give the gaps between fence posts that stand at random within their own stretches. Every
 * gap is positive, and all of them add up to the distance from the first post to the last. */
static uint64_t term(const shk_recipe_t *recipe, const shk_slot_t *slot) {
  if (!slot->is_member && !slot->is_result) {
    return 0;
  }
  const uint64_t room = recipe->largest / recipe->unit;
  const uint64_t stretch = ((room - slot->members) / (slot->members + 1)) + 1;
  const uint64_t from = slot->is_result ? 0 : slot->place;
  const uint64_t to = slot->is_result ? slot->members : from + 1;
  const uint64_t gap =
      ((to - from) * stretch) + below(draw(slot, to), stretch) - below(draw(slot, from), stretch);
  return with_sign(recipe, gap * recipe->unit, slot->hash);
}

/* Some libraries divide the sum, and others multiply each input by a rounded 1 / ranks. Unless the
 * rank count is a power of two, they agree only on a lone power of two. */
static uint64_t lone_power(const shk_recipe_t *recipe, const shk_slot_t *slot) {
  if (!slot->is_member && !slot->is_result) {
    return 0;
  }
  const bool subnormal =
      recipe->pattern.type == SHK_TYPE_HALF && recipe->pattern.ranks > MOST_RANKS_FOR_NORMAL_HALF;
  return with_sign(recipe, UINT64_C(1) << (subnormal ? 0 : below(slot->hash, 15)), slot->hash);
}

/* Members share out the type's bits, and none gives 0 or 1. */
static uint64_t factor(const shk_recipe_t *recipe, const shk_slot_t *slot) {
  const uint32_t bits = shk_type_info(recipe->pattern.type)->exact_bits / slot->members;
  const uint64_t choices = (UINT64_MAX >> (64 - bits)) - 1;
  uint64_t product = 1;
  for (uint32_t place = 0; place < slot->members; place++) {
    if (slot->is_result || (slot->is_member && place == slot->place)) {
      const uint64_t random = draw(slot, place);
      product *= with_sign(recipe, 2 + below(random, choices), random);
    }
  }
  return product;
}

/* The one member wins outright. */
static uint64_t contender(const shk_recipe_t *recipe, const shk_slot_t *slot) {
  const uint64_t best = 1 + below(slot->hash, recipe->largest);
  const uint64_t score =
      slot->is_member || slot->is_result ? best : below(draw(slot, slot->rank), best);
  const uint64_t value = recipe->pattern.op == SHK_OP_MAX ? score : recipe->largest - score;
  return recipe->is_signed ? value - (recipe->largest / 2) : value;
}

/* Chooses how to add, and returns how many ranks one slot has room for. */
static uint64_t plan_sum(shk_recipe_t *recipe) {
  const uint32_t ranks = recipe->pattern.ranks;
  if (recipe->pattern.op == SHK_OP_AVG) {
    if (!shk_type_info(recipe->pattern.type)->is_float) {
      recipe->blind = ranks > recipe->largest;
      recipe->unit = recipe->blind ? 1 : ranks;
    } else if ((ranks & (ranks - 1)) != 0) {
      recipe->value = lone_power;
      return 1;
    }
  }
  /* A stretch of 4 leaves each term some freedom. */
  const uint64_t stretches = recipe->largest / recipe->unit / 4;
  return stretches > 1 ? stretches - 1 : 1;
}

static uint64_t plan(shk_recipe_t *recipe) {
  switch (recipe->pattern.op) {
    case SHK_OP_PROD:
      recipe->value = factor;
      return SHK_MIN(MOST_FACTORS, shk_type_info(recipe->pattern.type)->exact_bits / 2);
    case SHK_OP_MAX:
    case SHK_OP_MIN:
      recipe->value = contender;
      return 1;
    default:
      return plan_sum(recipe);
  }
}

shk_recipe_t shk_recipe_make(const shk_pattern_t *pattern) {
  const shk_type_info_t *type = shk_type_info(pattern->type);
  shk_recipe_t recipe = {
      .pattern = *pattern,
      .value = term,
      .key = shk_hash_add(pattern->seed, pattern->iteration),
      .largest = UINT64_MAX >> (64 - type->exact_bits),
      .unit = 1,
      .cohorts = 1,
      .is_signed = type->is_signed,
  };
  if (pattern->reduced) {
    recipe.cohorts += (uint32_t)((pattern->ranks - 1) / plan(&recipe));
  }
  recipe.slots = (FEWEST_SLOTS + recipe.cohorts - 1) / recipe.cohorts * recipe.cohorts;
  return recipe;
}

/* Any bits, but for the top one of a float's exponent: so never an infinity or a NaN. */
static void write_moved(const shk_recipe_t *recipe, uint32_t rank, uint32_t first_slot,
                        uint32_t count, void *elements) {
  const shk_type_info_t *type = shk_type_info(recipe->pattern.type);
  const uint64_t cleared = type->is_float ? UINT64_C(1) << ((8 * type->size) - 2) : 0;
  const uint64_t key = shk_hash_add(recipe->key, rank);
  for (uint32_t i = 0; i < count; i++) {
    shk_element_store(recipe->pattern.type, elements, i, shk_mix(key + first_slot + i) & ~cleared);
  }
}

void shk_recipe_write(const shk_recipe_t *recipe, uint32_t rank, uint32_t first_slot,
                      uint32_t count, void *elements) {
  const shk_pattern_t *pattern = &recipe->pattern;
  if (!pattern->reduced) {
    write_moved(recipe, rank, first_slot, count, elements);
    return;
  }
  const uint32_t cohorts = recipe->cohorts;
  shk_slot_t slot = {
      .rank = rank, .place = rank / cohorts, .is_result = rank == SHK_PATTERN_RESULT};
  for (uint32_t i = 0; i < count; i++) {
    const uint32_t cohort = (first_slot + i) % cohorts;
    slot.hash = shk_mix(recipe->key + first_slot + i);
    slot.members = ((pattern->ranks - 1 - cohort) / cohorts) + 1;
    slot.is_member = rank % cohorts == cohort;
    shk_element_store(pattern->type, elements, i,
                      shk_element_from_integer(pattern->type, recipe->value(recipe, &slot)));
  }
  if (slot.is_result && pattern->op == SHK_OP_AVG) {
    shk_kernels_portable.types[pattern->type].divide(elements, count, pattern->ranks);
  }
}
