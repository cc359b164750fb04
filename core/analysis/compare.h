/* Which node's facts differ from its peers'?
 *
 * Each node gives a value to a group: one fact, among the nodes that should agree on it. Once all
 * have, each value can be compared with the most common one of its group. */
#ifndef CORE_ANALYSIS_COMPARE_H
#define CORE_ANALYSIS_COMPARE_H

#include "core/base/map.h"

SHK_BEGIN_DECLS

/* The most common value of a group. A tie goes to the greater, so that order does not matter. */
typedef struct {
  uint64_t value;
  uint32_t node;  /* one that gave it */
  uint32_t count; /* of the nodes that gave it */
  uint32_t peers; /* all the nodes of the group */
} shk_usual_t;

/* Start from {0}. */
typedef struct {
  shk_map_t groups; /* each with its index in `usual` */
  shk_map_t values;
  shk_usual_t *usual;
  size_t capacity;
  bool out_of_memory;
} shk_votes_t;

void shk_votes_add(shk_votes_t *votes, uint64_t group, uint64_t value, uint32_t node);
void shk_votes_free(shk_votes_t *votes);

/* How many nodes gave that value, or one that is within `slack` of it. */
uint32_t shk_votes_count(const shk_votes_t *votes, uint64_t group, uint64_t value, uint64_t slack);

/* All zero for a group with no values. */
shk_usual_t shk_votes_usual(const shk_votes_t *votes, uint64_t group);

/* The value that more than half of the group gave, or else 0. */
uint64_t shk_votes_majority(const shk_votes_t *votes, uint64_t group);

/* Whether so many nodes, which differ from the rest in the same way, were built that way. */
bool shk_is_own_class(uint32_t alike, uint32_t peers, bool may_be_smaller_model);

typedef struct {
  uint64_t value;
  shk_usual_t usual; /* its count includes the values within the slack */
  bool differs;
  bool is_outlier; /* most peers agree, and the nodes with this value are no class of their own */
} shk_compared_t;

/* Values within `slack` of each other are the same. `is_size` is for an amount that is sold in
 * several sizes, such as GPUs or memory. */
shk_compared_t shk_compare(const shk_votes_t *votes, uint64_t group, uint64_t value, uint64_t slack,
                           bool is_size);

SHK_END_DECLS

#endif
