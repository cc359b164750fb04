/* Nodes that are fast among themselves and slow with the rest, where no topology says why. */
#include <math.h>
#include <stdlib.h>

#include "core/analysis/locate/groups.h"
#include "core/analysis/locate/saved_analysis.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

typedef struct {
  float median; /* its median in its worse direction; 0 if it has no samples */
  uint32_t good_inside;
  uint32_t poor_inside;
} member_t;

typedef struct {
  shk_analysis_t *analysis;
  member_t *members;
  double reference;
  uint32_t clear_count;
} search_t;

static void profile(search_t *search, const shk_samples_by_part_t *samples_by_part, float *better) {
  shk_analysis_t *analysis = search->analysis;
  size_t measured = 0;
  for (uint32_t node = 0; node < analysis->state->node_count; node++) {
    float *median = &search->members[node].median;
    for (shk_way_t way = SHK_WAY_BOTH; way < shk_analysis_ways(analysis); way++) {
      const shk_sample_counts_t seen = shk_samples_by_part_gather(
          analysis, samples_by_part,
          (shk_sample_query_t){.part = node, .way = way, .subsample = true});
      if (way == SHK_WAY_BOTH && seen.count > 0) {
        *median = shk_median(analysis->scratch, seen.count);
        better[measured++] =
            shk_quantile(analysis->scratch, seen.count, SHK_QUANTILE_OF_BETTER_PEERS);
      } else if (seen.partners >= 2) {
        *median = fminf(*median, shk_median(analysis->scratch, seen.count));
      }
    }
  }
  search->reference = shk_median(better, measured);
}

static uint32_t find_suspects(search_t *search) {
  shk_analysis_t *analysis = search->analysis;
  const uint32_t count = analysis->state->node_count;
  for (uint32_t node = 0; node < count; node++) {
    analysis->nodes[node].part = node;
  }
  shk_samples_by_part_t samples_by_part;
  float *better = shk_diagnosis_allocate(analysis->state, count, sizeof *better);
  if (shk_samples_by_part_make(analysis, count, &samples_by_part) && better != NULL) {
    profile(search, &samples_by_part, better);
  }
  shk_samples_by_part_free(&samples_by_part);
  free(better);
  uint32_t suspects = 0;
  for (uint32_t node = 0; node < count; node++) {
    const float median = search->members[node].median;
    analysis->nodes[node].suspect =
        median > 0 && median < search->reference * pow(analysis->tolerance, SHK_SUSPECT_FROM);
    suspects += analysis->nodes[node].suspect ? 1 : 0;
    search->clear_count += median > 0 && !analysis->nodes[node].suspect ? 1 : 0;
  }
  return suspects;
}

/* Nearer to a healthy pair than to what the two usually score. */
static bool is_good(const search_t *search, size_t index) {
  const shk_sample_t *sample = &search->analysis->series->samples[index];
  const double median =
      fmaxf(search->members[sample->from].median, search->members[sample->to].median);
  const double share = search->analysis->shares[index];
  return share > search->reference * search->analysis->tolerance &&
         share * share > median * search->reference;
}

static bool is_among_suspects(const shk_analysis_t *analysis, size_t index) {
  const shk_sample_t *sample = &analysis->series->samples[index];
  return analysis->shares[index] > 0 && analysis->nodes[sample->from].suspect &&
         analysis->nodes[sample->to].suspect;
}

/* Sampled pairs seldom connect all the nodes of a switch. If no two suspects were slow together,
 * those about as slow as the pair that was fast together are put in its group. */
static void join_the_alike(search_t *search, uint32_t first_member) {
  shk_analysis_t *analysis = search->analysis;
  for (uint32_t node = 0; node < analysis->state->node_count; node++) {
    const double ratio =
        (double)search->members[node].median / search->members[first_member].median;
    if (analysis->nodes[node].suspect && fmin(ratio, 1 / ratio) > analysis->step) {
      shk_groups_join(analysis->state, &(shk_reading_t){.node = {first_member, node}});
    }
  }
}

static void join(search_t *search) {
  shk_analysis_t *analysis = search->analysis;
  uint32_t first_member = SHK_NO_NODE;
  bool all_good = true;
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    if (is_among_suspects(analysis, i) && is_good(search, i)) {
      shk_groups_join(analysis->state, &(shk_reading_t){.node = {sample->from, sample->to}});
      first_member = sample->from;
    } else if (is_among_suspects(analysis, i)) {
      all_good = false;
    }
  }
  if (all_good && first_member != SHK_NO_NODE) {
    join_the_alike(search, first_member);
  }
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    if (is_among_suspects(analysis, i) &&
        shk_groups_together(analysis->state, sample->from, sample->to)) {
      member_t *member = &search->members[sample->from];
      *(is_good(search, i) ? &member->good_inside : &member->poor_inside) += 1;
    }
  }
}

/* Two nodes that each send slowly to most may still be joined by one lucky sample. */
static bool is_fast_inside(const search_t *search, const shk_node_group_t *group) {
  uint64_t good = 0;
  uint64_t poor = 0;
  for (uint32_t i = 0; i < group->count; i++) {
    good += search->members[group->nodes[i]].good_inside;
    poor += search->members[group->nodes[i]].poor_inside;
  }
  return good > 2 * poor;
}

/* Makes the real groups the parts, the largest first, and returns how many there are. */
static uint32_t make_groups_parts(search_t *search) {
  shk_analysis_t *analysis = search->analysis;
  for (uint32_t node = 0; node < analysis->state->node_count; node++) {
    analysis->nodes[node].part = SHK_NO_NODE;
  }
  shk_node_groups_t list = shk_groups_list(analysis->state);
  uint32_t count = 0;
  for (uint32_t i = 0; i < list.count; i++) {
    if (is_fast_inside(search, &list.groups[i])) {
      for (uint32_t k = 0; k < list.groups[i].count; k++) {
        analysis->nodes[list.groups[i].nodes[k]].part = count;
        analysis->nodes[list.groups[i].nodes[k]].in_fast_group = true;
      }
      count++;
    }
  }
  shk_groups_free(&list);
  return count;
}

static void try_groups(shk_analysis_t *analysis, const shk_samples_by_part_t *samples_by_part,
                       uint32_t first, uint32_t count) {
  shk_peer_statistics_t peers = shk_peer_statistics(analysis);
  const shk_outlier_test_t outlier_test = {.samples_by_part = samples_by_part,
                                           .peers = &peers,
                                           .tolerance = fmin(analysis->step, analysis->tolerance),
                                           .part_count = analysis->state->node_count,
                                           .fewest_members = 2};
  for (uint32_t part = first; part < count; part++) {
    const size_t crossings =
        shk_samples_by_part_gather(analysis, samples_by_part, (shk_sample_query_t){.part = part})
            .count;
    const double median = shk_median(analysis->scratch, crossings);
    if (median > 0 && (analysis->detour <= 0 || median < analysis->detour)) {
      analysis->detour = median;
    }
    shk_conclusion_t candidate;
    double share = 0;
    if (shk_outlier_test_run(analysis, &outlier_test, part, &candidate, &share)) {
      shk_analysis_conclude_group(analysis, part, &candidate);
    }
  }
  free(peers.dips);
}

static void examine(search_t *search) {
  shk_analysis_t *analysis = search->analysis;
  join(search);
  const uint32_t count = make_groups_parts(search);
  /* Of two sides and nothing else, the larger has to serve as the peers. */
  const bool two_sides = count == 2 && search->clear_count < 2;
  for (uint32_t node = 0; two_sides && node < analysis->state->node_count; node++) {
    analysis->nodes[node].suspect =
        analysis->nodes[node].suspect && analysis->nodes[node].part != 0;
  }
  shk_samples_by_part_t samples_by_part = {0};
  if (count > 0 && shk_samples_by_part_make(analysis, count, &samples_by_part)) {
    try_groups(analysis, &samples_by_part, two_sides ? 1 : 0, count);
  }
  shk_samples_by_part_free(&samples_by_part);
}

void shk_analysis_groups(shk_analysis_t *analysis) {
  search_t search = {.analysis = analysis};
  search.members =
      shk_diagnosis_allocate(analysis->state, analysis->state->node_count, sizeof *search.members);
  shk_groups_reset(analysis->state);
  if (search.members != NULL && find_suspects(&search) >= 2) {
    examine(&search);
  }
  free(search.members);
}
