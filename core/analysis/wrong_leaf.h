/* Finds nodes whose latencies show them on another leaf than the topology says. */
#ifndef CORE_ANALYSIS_WRONG_LEAF_H
#define CORE_ANALYSIS_WRONG_LEAF_H

#include "core/analysis/locate/saved.h"

SHK_BEGIN_DECLS

enum { SHK_MOST_WRONG_LEAVES = 32 };

typedef struct {
  uint32_t node;
  uint32_t listed_leaf; /* indexes into the switches */
  uint32_t actual_leaf;
  double to_listed_ns; /* its median latency to the nodes of each */
  double to_actual_ns;
} shk_wrong_leaf_t;

typedef struct {
  shk_wrong_leaf_t items[SHK_MOST_WRONG_LEAVES];
  size_t count;
} shk_wrong_leaves_t;

/* The samples are latencies of one size, between nodes below `node_count`. A node is named only if
 * the way between the two leaves is clearly longer than that within them, and the node is both near
 * to the other leaf and far from its own. False for lack of memory. */
bool shk_find_wrong_leaves(const shk_sample_t *samples, size_t count, uint32_t node_count,
                           const shk_switches_t *switches, shk_wrong_leaves_t *out);

SHK_END_DECLS

#endif
