#include "core/analysis/wrong_leaf.h"

#include <math.h>
#include <stdlib.h>

#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

#define NO_LEAF UINT32_MAX

enum { MOST_SAMPLES_OF_A_WAY = 1024 };

typedef struct {
  uint32_t leaf;
  uint32_t nearest_leaf; /* of the others */
  float to_nearest_ns;
  double to_own_ns; /* the sum */
  uint32_t own_count;
  double suspicion;
} node_t;

/* The samples that bear on one node, its listed leaf and one other. */
typedef enum { TO_LISTED, TO_OTHER, WITHIN_LISTED, WITHIN_OTHER, BETWEEN, WAY_COUNT } way_t;

/* About what two leaves of four give. With fewer, noise can look like a hop. */
static const size_t least_samples[WAY_COUNT] = {3, 4, 3, 6, 9};

typedef struct {
  float ns[WAY_COUNT][MOST_SAMPLES_OF_A_WAY];
  size_t counts[WAY_COUNT];
} ways_t;

static void count_sample(node_t *own, const node_t *partner, float ns) {
  if (own->leaf == partner->leaf) {
    own->to_own_ns += ns;
    own->own_count++;
  } else if (own->nearest_leaf == NO_LEAF || ns < own->to_nearest_ns) {
    own->nearest_leaf = partner->leaf;
    own->to_nearest_ns = ns;
  }
}

static void summarise(const shk_sample_t *samples, size_t count, node_t *nodes) {
  for (const shk_sample_t *sample = samples; sample < samples + count; sample++) {
    node_t *from = &nodes[sample->from];
    node_t *to = &nodes[sample->to];
    if (sample->score > 0 && from->leaf != NO_LEAF && to->leaf != NO_LEAF) {
      count_sample(from, to, 1e9F / sample->score);
      count_sample(to, from, 1e9F / sample->score);
    }
  }
}

/* The node that is furthest from its own leaf, for how near it is to another; or NULL. */
static node_t *next_suspect(node_t *nodes, uint32_t count) {
  node_t *worst = NULL;
  for (node_t *node = nodes; node < nodes + count; node++) {
    worst = node->suspicion > (worst == NULL ? 1 : worst->suspicion) ? node : worst;
  }
  return worst;
}

static way_t way_of(const node_t *suspect, const node_t *a, const node_t *b) {
  const int listed = (a->leaf == suspect->leaf) + (b->leaf == suspect->leaf);
  const int other = (a->leaf == suspect->nearest_leaf) + (b->leaf == suspect->nearest_leaf);
  if (listed + other < 2) {
    return WAY_COUNT;
  }
  if (a == suspect || b == suspect) {
    return other == 0 ? TO_LISTED : TO_OTHER;
  }
  if (other == 1) {
    return BETWEEN;
  }
  return other == 0 ? WITHIN_LISTED : WITHIN_OTHER;
}

/* False if there are too few. */
static bool gather(const shk_sample_t *samples, size_t count, const node_t *nodes,
                   const node_t *suspect, ways_t *ways) {
  for (size_t way = 0; way < WAY_COUNT; way++) {
    ways->counts[way] = 0;
  }
  for (const shk_sample_t *sample = samples; sample < samples + count; sample++) {
    const way_t way = way_of(suspect, &nodes[sample->from], &nodes[sample->to]);
    if (way != WAY_COUNT && sample->score > 0 && ways->counts[way] < MOST_SAMPLES_OF_A_WAY) {
      ways->ns[way][ways->counts[way]++] = 1e9F / sample->score;
    }
  }
  bool enough = true;
  for (size_t way = 0; way < WAY_COUNT; way++) {
    enough = enough && ways->counts[way] >= least_samples[way];
  }
  return enough;
}

static double quantile_of(ways_t *ways, way_t way, double fraction) {
  return shk_quantile(ways->ns[way], ways->counts[way], fraction);
}

/* Three in four: a neighbour may have been moved too, and a reading may have been delayed. */
static bool are_mostly_within(const ways_t *ways, way_t way, double low, double high) {
  size_t outside = 0;
  for (size_t i = 0; i < ways->counts[way]; i++) {
    outside += ways->ns[way][i] < low || ways->ns[way][i] > high ? 1 : 0;
  }
  return 4 * outside <= ways->counts[way];
}

/* A node that is merely slow is far from both leaves, and one that is fast is near to both. */
static bool is_on_other_leaf(ways_t *ways) {
  const double far = quantile_of(ways, BETWEEN, 0.5);
  const double near = quantile_of(ways, WITHIN_OTHER, 0.5);
  const double hop = far - fmax(near, quantile_of(ways, WITHIN_LISTED, 0.25));
  const double noise =
      fmax(far * shk_log_spread(ways->ns[BETWEEN], ways->counts[BETWEEN]),
           near * shk_log_spread(ways->ns[WITHIN_OTHER], ways->counts[WITHIN_OTHER]));
  return hop >= SHK_LEAST_SHARE_OF_A_HOP * far && hop >= SHK_SIGMAS_OF_A_HOP * noise &&
         are_mostly_within(ways, TO_OTHER, 0, near + (hop / 3)) &&
         are_mostly_within(ways, TO_LISTED, far - (hop / 3), HUGE_VAL);
}

static void place_nodes(const shk_switches_t *switches, node_t *nodes, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    nodes[i] = (node_t){.leaf = NO_LEAF, .nearest_leaf = NO_LEAF};
  }
  for (uint32_t leaf = 0; leaf < switches->count && switches->items[leaf].level == 0; leaf++) {
    for (uint32_t i = 0; i < switches->items[leaf].host_count; i++) {
      nodes[switches->items[leaf].hosts[i]].leaf = leaf;
    }
  }
}

bool shk_find_wrong_leaves(const shk_sample_t *samples, size_t count, uint32_t node_count,
                           const shk_switches_t *switches, shk_wrong_leaves_t *out) {
  out->count = 0;
  node_t *nodes = calloc((size_t)node_count + 1, sizeof *nodes);
  ways_t *ways = calloc(1, sizeof *ways);
  if (nodes == NULL || ways == NULL) {
    free(nodes);
    free(ways);
    return false;
  }
  place_nodes(switches, nodes, node_count);
  summarise(samples, count, nodes);
  for (node_t *node = nodes; node < nodes + node_count; node++) {
    if (node->own_count > 0 && node->nearest_leaf != NO_LEAF) {
      node->suspicion = node->to_own_ns / node->own_count / node->to_nearest_ns;
    }
  }
  node_t *suspect = next_suspect(nodes, node_count);
  for (size_t tried = 0; suspect != NULL && tried < SHK_MOST_WRONG_LEAVES; tried++) {
    if (gather(samples, count, nodes, suspect, ways) && is_on_other_leaf(ways)) {
      out->items[out->count++] =
          (shk_wrong_leaf_t){.node = (uint32_t)(suspect - nodes),
                             .listed_leaf = suspect->leaf,
                             .actual_leaf = suspect->nearest_leaf,
                             .to_listed_ns = quantile_of(ways, TO_LISTED, 0.5),
                             .to_actual_ns = quantile_of(ways, TO_OTHER, 0.5)};
    }
    suspect->suspicion = 0;
    suspect = next_suspect(nodes, node_count);
  }
  free(nodes);
  free(ways);
  return true;
}
