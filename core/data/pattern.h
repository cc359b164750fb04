/* Inputs for collectives, and the exact results that they must give.
 *
 * An element is a function of seed, iteration, rank and offset. Reducing all ranks' elements gives
 * the same bits in any order and at any rank count up to SHK_MAX_RANKS, since no partial result is
 * ever rounded or overflows; the result is predicted in constant time. Where a type is too narrow
 * for every rank to change every element, the ranks take turns along the buffer. */
#ifndef CORE_DATA_PATTERN_H
#define CORE_DATA_PATTERN_H

#include "core/data/element.h"

SHK_BEGIN_DECLS

/* In place of a rank: the reduction over all of them. */
#define SHK_PATTERN_RESULT UINT32_MAX

typedef struct {
  shk_type_t type;
  bool reduced; /* false for data that is only moved, which is then any finite value */
  shk_op_t op;
  uint32_t ranks;
  uint64_t seed;
  uint64_t iteration;
} shk_pattern_t;

/* Counts and offsets are in elements. */
typedef struct {
  uint64_t count; /* the others mean nothing while this is 0 */
  uint64_t offset;
  uint64_t expected_bits;
  uint64_t actual_bits;
} shk_mismatch_t;

/* Writes the rank's elements from offset `first` on. */
void shk_pattern_fill(const shk_pattern_t *pattern, uint32_t rank, uint64_t first, size_t count,
                      void *elements);

/* Compares bits, so a NaN fails. Tells how many differ, and describes the first; its offset counts
 * from `elements`. */
shk_mismatch_t shk_pattern_verify(const shk_pattern_t *pattern, uint32_t rank, uint64_t first,
                                  size_t count, const void *elements);

/* How many elements, from offset 0, it takes for the loss of any one rank to change the result.
 * 0 if none will do: an average of 8-bit integers over more ranks than the type can count is 0. */
uint32_t shk_pattern_span(const shk_pattern_t *pattern);

SHK_END_DECLS

#endif
