/* Generates the values of a pattern: a cycle of slots, each with an input for every rank and a
 * result.
 *
 * The ranks are divided into groups. One group determines each slot, and the other ranks give a
 * neutral value. */
#ifndef CORE_DATA_GENERATOR_H
#define CORE_DATA_GENERATOR_H

#include "core/data/pattern.h"

SHK_BEGIN_DECLS

typedef struct shk_generator shk_generator_t;
typedef struct shk_slot shk_slot_t;

struct shk_generator {
  shk_pattern_t pattern;
  uint64_t (*value)(const shk_generator_t *generator, const shk_slot_t *slot); /* as an integer */
  uint64_t key;     /* of seed and iteration */
  uint64_t largest; /* the type holds every integer up to this exactly */
  uint64_t unit;    /* of a sum: every term is a multiple of it */
  uint32_t rank_groups;
  uint32_t slots; /* a multiple of `rank_groups` */
  bool is_signed;
  bool ignores_inputs; /* the result does not depend on the inputs */
};

shk_generator_t shk_generator_make(const shk_pattern_t *pattern);

/* Writes the elements of consecutive slots, for a rank or for SHK_PATTERN_RESULT. */
void shk_generator_write(const shk_generator_t *generator, uint32_t rank, uint32_t first_slot,
                         uint32_t count, void *elements);

SHK_END_DECLS

#endif
