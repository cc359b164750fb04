/* The values behind a pattern: a cycle of slots, each with an input for every rank and a result.
 *
 * The ranks are dealt into cohorts. One cohort decides each slot, and the other ranks give a value
 * that changes nothing. */
#ifndef CORE_DATA_RECIPE_H
#define CORE_DATA_RECIPE_H

#include "core/data/pattern.h"

SHK_BEGIN_DECLS

typedef struct shk_recipe shk_recipe_t;
typedef struct shk_slot shk_slot_t;

struct shk_recipe {
  shk_pattern_t pattern;
  uint64_t (*value)(const shk_recipe_t *recipe, const shk_slot_t *slot); /* as an integer */
  uint64_t key;                                                          /* of seed and iteration */
  uint64_t largest; /* whole number that the type holds along with all below it */
  uint64_t unit;    /* of a sum: every term is a multiple of it */
  uint32_t cohorts;
  uint32_t slots; /* a multiple of `cohorts` */
  bool is_signed;
  bool blind; /* the result does not depend on the inputs */
};

shk_recipe_t shk_recipe_make(const shk_pattern_t *pattern);

/* Writes the elements of consecutive slots, for a rank or for SHK_PATTERN_RESULT. */
void shk_recipe_write(const shk_recipe_t *recipe, uint32_t rank, uint32_t first_slot,
                      uint32_t count, void *elements);

SHK_END_DECLS

#endif
