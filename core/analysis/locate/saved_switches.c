/* What a topology adds: each pair's distance, and the switches as suspects. */
#include <math.h>
#include <stdlib.h>

#include "core/analysis/locate/saved_analysis.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

/* A distance is the level of two nodes' lowest common switch, or else one of these two. */
enum { LEVELS = 16 };
enum { APART = LEVELS, UNPLACED, DISTANCES };

/* For each level and node, the highest switch up to that level which is above the node. */
typedef struct {
  uint32_t *owners;
  uint32_t levels;
  uint32_t node_count;
} tree_t;

static uint32_t *owners_at(const tree_t *tree, uint32_t level) {
  return tree->owners + ((size_t)level * tree->node_count);
}

static tree_t make_tree(shk_diagnosis_state_t *state) {
  const shk_switches_t *switches = state->criteria->switches;
  tree_t tree = {.node_count = state->node_count};
  if (switches == NULL || switches->count == 0) {
    return tree;
  }
  const uint32_t levels = SHK_MIN(switches->items[switches->count - 1].level + 1, (uint32_t)LEVELS);
  tree.owners = shk_diagnosis_allocate(state, (size_t)levels * tree.node_count, sizeof(uint32_t));
  for (uint32_t next = 0; tree.owners != NULL && tree.levels < levels; tree.levels++) {
    uint32_t *owners = owners_at(&tree, tree.levels);
    for (uint32_t node = 0; node < tree.node_count; node++) {
      owners[node] = tree.levels == 0 ? SHK_NO_NODE : owners_at(&tree, tree.levels - 1)[node];
    }
    for (; next < switches->count && switches->items[next].level == tree.levels; next++) {
      for (uint32_t i = 0; i < switches->items[next].host_count; i++) {
        owners[switches->items[next].hosts[i]] = next;
      }
    }
  }
  return tree;
}

static uint32_t distance_of(const tree_t *tree, const shk_sample_t *sample) {
  if (tree->levels == 0 || tree->owners[sample->from] == SHK_NO_NODE ||
      tree->owners[sample->to] == SHK_NO_NODE) {
    return UNPLACED;
  }
  for (uint32_t level = 0; level < tree->levels; level++) {
    if (owners_at(tree, level)[sample->from] == owners_at(tree, level)[sample->to]) {
      return level;
    }
  }
  return APART;
}

/* Gathers the scores at one distance. *many says whether they join more than two switches. */
static size_t gather_at(shk_analysis_t *analysis, const tree_t *tree, uint32_t distance,
                        bool *many) {
  const bool crosses = distance > 0 && distance < UNPLACED;
  const uint32_t *owners = crosses ? owners_at(tree, SHK_MIN(distance, tree->levels) - 1) : NULL;
  uint32_t first[2] = {0, 0};
  size_t count = 0;
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    if (analysis->shares[i] <= 0 || distance_of(tree, sample) != distance) {
      continue;
    }
    if (owners != NULL) {
      const uint32_t low = SHK_MIN(owners[sample->from], owners[sample->to]);
      const uint32_t high = SHK_MAX(owners[sample->from], owners[sample->to]);
      *many = *many || (count > 0 && (low != first[0] || high != first[1]));
      first[0] = low;
      first[1] = high;
    }
    analysis->scratch[count++] = sample->score;
  }
  return count;
}

/* Each distance's reference is its own best score. The exception is one that is well below the
 * nearer pairs' and joins only two switches: that is a single path, which may be at fault. */
static bool find_references(shk_analysis_t *analysis, const tree_t *tree, double *references) {
  bool narrow = false;
  double nearer = 0;
  for (uint32_t distance = 0; distance < DISTANCES; distance++) {
    bool many = false;
    if (distance >= tree->levels && distance < (tree->levels == 0 ? UNPLACED : APART)) {
      continue;
    }
    const size_t count = gather_at(analysis, tree, distance, &many);
    const double own = shk_quantile(analysis->scratch, shk_analysis_subsample(analysis, count),
                                    SHK_QUANTILE_AT_BEST);
    const bool steep = count > 0 && own < nearer * analysis->step;
    const bool borrowed = distance == UNPLACED ? nearer > 0 : steep && (!many || own <= 0);
    narrow = narrow || (steep && !borrowed);
    references[distance] = count == 0 || borrowed ? nearer : own;
    nearer = references[distance];
  }
  for (uint32_t distance = UNPLACED; distance > 0; distance--) {
    references[distance - 1] = fmax(references[distance - 1], references[distance]);
  }
  return narrow;
}

bool shk_analysis_normalise(shk_analysis_t *analysis) {
  tree_t tree = make_tree(analysis->state);
  double references[DISTANCES] = {0};
  const bool narrow = find_references(analysis, &tree, references);
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    const double reference = references[distance_of(&tree, sample)];
    if (analysis->shares[i] > 0 && sample->score > 0) {
      analysis->shares[i] = reference > 0 ? (float)(sample->score / reference) : 1;
    }
    if (analysis->shares[i] > 0 && (sample->score <= 0 || analysis->shares[i] < SHK_FAILED_SHARE)) {
      analysis->shares[i] = SHK_FAILED_SHARE;
    }
  }
  free(tree.owners);
  return narrow;
}

void shk_analysis_keep_near(shk_analysis_t *analysis) {
  tree_t tree = make_tree(analysis->state);
  for (size_t i = 0; i < analysis->series->count; i++) {
    if (distance_of(&tree, &analysis->series->samples[i]) != 0) {
      analysis->shares[i] = 0;
    }
  }
  free(tree.owners);
}

static void mark(shk_analysis_t *analysis, const shk_switch_t *item, bool suspect) {
  for (uint32_t i = 0; i < item->host_count; i++) {
    analysis->nodes[item->hosts[i]].suspect = suspect;
  }
}

static bool looks_slow(shk_analysis_t *analysis, const shk_samples_by_part_t *samples_by_part,
                       uint32_t part, uint32_t *crossed) {
  bool slow = false;
  for (shk_way_t way = SHK_WAY_BOTH; way < shk_analysis_ways(analysis); way++) {
    const shk_sample_counts_t seen = shk_samples_by_part_gather(
        analysis, samples_by_part,
        (shk_sample_query_t){.part = part, .way = way, .subsample = true});
    *crossed += way == SHK_WAY_BOTH && seen.count > 0 ? 1 : 0;
    slow = slow || (seen.partners >= 2 &&
                    shk_quantile(analysis->scratch, seen.count, SHK_QUANTILE_AT_BEST) <
                        pow(analysis->tolerance, SHK_SAVED_SWITCH_SUSPECT_FROM));
  }
  return slow;
}

/* Returns whether there are just two sides, of which the larger then has to serve as the peers. */
static bool find_suspects(shk_analysis_t *analysis, const shk_samples_by_part_t *samples_by_part,
                          uint32_t *suspects) {
  const shk_switches_t *switches = analysis->state->criteria->switches;
  const shk_switch_t *largest = NULL;
  uint32_t crossed = 0;
  for (uint32_t part = 0; part < switches->count; part++) {
    const shk_switch_t *item = &switches->items[part];
    if (looks_slow(analysis, samples_by_part, part, &crossed)) {
      mark(analysis, item, true);
      largest = largest == NULL || item->host_count > largest->host_count ? item : largest;
      (*suspects)++;
    }
  }
  const bool two_sides = crossed == 2 && *suspects == 2;
  if (two_sides && largest != NULL) {
    mark(analysis, largest, false);
  }
  return two_sides;
}

static void examine_level(shk_analysis_t *analysis, const shk_samples_by_part_t *samples_by_part,
                          uint32_t level) {
  const shk_switches_t *switches = analysis->state->criteria->switches;
  uint32_t suspects = 0;
  const bool two_sides = find_suspects(analysis, samples_by_part, &suspects);
  if (suspects == 0) {
    return;
  }
  shk_peer_statistics_t peers = shk_peer_statistics(analysis);
  const shk_outlier_test_t outlier_test = {.samples_by_part = samples_by_part,
                                           .peers = &peers,
                                           .tolerance = analysis->tolerance,
                                           .part_count = switches->count,
                                           .fewest_members = 2};
  for (uint32_t part = 0; part < switches->count; part++) {
    const shk_switch_t *item = &switches->items[part];
    shk_conclusion_t candidate;
    double share = 0;
    if (item->level == level && analysis->nodes[item->hosts[0]].suspect &&
        shk_outlier_test_run(analysis, &outlier_test, part, &candidate, &share)) {
      candidate.ambiguous = two_sides;
      shk_analysis_conclude_group(analysis, part, &candidate);
    }
  }
  free(peers.dips);
  shk_analysis_set_aside(analysis);
}

/* From the top, so that a spine is not taken for each of its leaves. */
void shk_analysis_switches(shk_analysis_t *analysis) {
  tree_t tree = make_tree(analysis->state);
  for (uint32_t above = tree.levels; above > 0; above--) {
    for (uint32_t node = 0; node < tree.node_count; node++) {
      analysis->nodes[node].part = owners_at(&tree, above - 1)[node];
      analysis->nodes[node].suspect = false;
    }
    shk_samples_by_part_t samples_by_part;
    if (shk_samples_by_part_make(analysis, analysis->state->criteria->switches->count,
                                 &samples_by_part)) {
      examine_level(analysis, &samples_by_part, above - 1);
    }
    shk_samples_by_part_free(&samples_by_part);
  }
  free(tree.owners);
}
