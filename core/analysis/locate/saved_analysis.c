#include "core/analysis/locate/saved_analysis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"
#include "core/base/random.h"

enum {
  MOST_NOTES = 10,
  MANY_DIPS = 10,
  STRAY_DIPS = 2,
  ENOUGH_VALUES = 50000,
  SUBSAMPLE_SIZE = 512
};

/* Counts the sample for each part that it leaves or enters or, with `samples`, stores its index
 * there. */
static void bucket_samples(const shk_analysis_t *analysis, size_t *places, uint32_t *samples) {
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    const uint32_t parts[2] = {analysis->nodes[sample->from].part,
                               analysis->nodes[sample->to].part};
    for (int end = 0; end < 2 && analysis->shares[i] > 0 && parts[0] != parts[1]; end++) {
      if (parts[end] != SHK_NO_NODE && samples != NULL) {
        samples[places[parts[end]]++] = (uint32_t)i;
      } else if (parts[end] != SHK_NO_NODE) {
        places[parts[end]]++;
      }
    }
  }
}

bool shk_samples_by_part_make(shk_analysis_t *analysis, uint32_t part_count,
                              shk_samples_by_part_t *samples_by_part) {
  *samples_by_part = (shk_samples_by_part_t){
      .ends = shk_diagnosis_allocate(analysis->state, (size_t)part_count + 1, sizeof(size_t)),
      .samples =
          shk_diagnosis_allocate(analysis->state, 2 * analysis->series->count, sizeof(uint32_t))};
  if (samples_by_part->ends == NULL || samples_by_part->samples == NULL) {
    return false;
  }
  bucket_samples(analysis, samples_by_part->ends + 1, NULL);
  for (uint32_t part = 1; part < part_count; part++) {
    samples_by_part->ends[part] += samples_by_part->ends[part - 1];
  }
  bucket_samples(analysis, samples_by_part->ends, samples_by_part->samples);
  return true;
}

void shk_samples_by_part_free(shk_samples_by_part_t *samples_by_part) {
  free(samples_by_part->ends);
  free(samples_by_part->samples);
}

/* One of each `stride` items; not always the first, since rows come in cycles. */
static size_t pick(size_t index, size_t stride) {
  return stride == 1 ? index : (index * stride) + (shk_mix(index) % stride);
}

size_t shk_analysis_subsample(shk_analysis_t *analysis, size_t count) {
  const size_t stride = (count / ENOUGH_VALUES) + 1;
  for (size_t i = 0; i < count / stride; i++) {
    analysis->scratch[i] = analysis->scratch[pick(i, stride)];
  }
  return count / stride;
}

static uint32_t count_once(const shk_analysis_t *analysis, shk_analysis_node_t *node) {
  const bool fresh = node->last_query != analysis->query_count;
  node->last_query = analysis->query_count;
  return fresh ? 1 : 0;
}

shk_sample_counts_t shk_samples_by_part_gather(shk_analysis_t *analysis,
                                               const shk_samples_by_part_t *samples_by_part,
                                               shk_sample_query_t query) {
  shk_sample_counts_t counts = {0};
  analysis->query_count++;
  const size_t first = query.part == 0 ? 0 : samples_by_part->ends[query.part - 1];
  const size_t count = samples_by_part->ends[query.part] - first;
  const size_t stride = query.subsample ? (count / SUBSAMPLE_SIZE) + 1 : 1;
  for (size_t i = 0; i < count / stride; i++) {
    const uint32_t index = samples_by_part->samples[first + pick(i, stride)];
    const shk_sample_t *sample = &analysis->series->samples[index];
    const bool out = analysis->nodes[sample->from].part == query.part;
    shk_analysis_node_t *partner = &analysis->nodes[out ? sample->to : sample->from];
    if (query.way != (out ? SHK_WAY_IN : SHK_WAY_OUT) && analysis->shares[index] > 0 &&
        !(query.without_suspects && partner->suspect)) {
      analysis->scratch[counts.count++] = query.as_scores ? sample->score : analysis->shares[index];
      counts.partners += count_once(analysis, partner);
      counts.members += count_once(analysis, &analysis->nodes[out ? sample->from : sample->to]);
    }
  }
  return counts;
}

shk_way_t shk_analysis_ways(const shk_analysis_t *analysis) {
  return analysis->series->symptom == SHK_SYMPTOM_BANDWIDTH ? SHK_WAY_COUNT : SHK_WAY_OUT;
}

static int ascending(const void *left, const void *right) {
  const float a = *(const float *)left;
  const float b = *(const float *)right;
  return (a > b) - (a < b);
}

/* Gathers the peers' shares that are below the line. */
static size_t gather_peers(shk_analysis_t *analysis, double line) {
  size_t count = 0;
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    if (analysis->shares[i] < line && analysis->shares[i] > 0 &&
        !analysis->nodes[sample->from].suspect && !analysis->nodes[sample->to].suspect) {
      analysis->scratch[count++] = analysis->shares[i];
    }
  }
  return count;
}

shk_peer_statistics_t shk_peer_statistics(shk_analysis_t *analysis) {
  shk_peer_statistics_t peers = {.count = gather_peers(analysis, INFINITY)};
  const size_t kept = shk_analysis_subsample(analysis, peers.count);
  for (int quarter = 0; quarter < 3; quarter++) {
    peers.quartiles[quarter] = shk_quantile(analysis->scratch, kept, (quarter + 1) / 4.0);
  }
  peers.best = shk_quantile(analysis->scratch, kept, SHK_QUANTILE_AT_BEST);
  peers.spread = fmax(shk_log_spread(analysis->scratch, kept), SHK_LEAST_SPREAD) *
                 (1 + (8.0 / (double)SHK_MAX(peers.count, 1U)));
  const size_t dip_count = gather_peers(analysis, peers.quartiles[1] * sqrt(analysis->tolerance));
  peers.dips = shk_diagnosis_allocate(analysis->state, dip_count, sizeof *peers.dips);
  if (peers.dips != NULL) {
    peers.dip_count = dip_count;
    memcpy(peers.dips, analysis->scratch, dip_count * sizeof *peers.dips);
    qsort(peers.dips, dip_count, sizeof *peers.dips, ascending);
  }
  return peers;
}

size_t shk_peers_as_low(const shk_analysis_t *analysis, const shk_peer_statistics_t *peers,
                        double share) {
  const double line = share / pow(analysis->tolerance, SHK_ALIKE_UP_TO);
  size_t low = 0;
  for (size_t high = peers->dip_count; low < high;) {
    const size_t middle = (low + high) / 2;
    if (peers->dips[middle] <= line) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool shk_peers_rule_out_chance(const shk_analysis_t *analysis, const shk_peer_statistics_t *peers,
                               double share, size_t samples, size_t candidates) {
  size_t low = shk_peers_as_low(analysis, peers, share);
  if (peers->dip_count >= MANY_DIPS) {
    low++; /* among many dips, one of them has to be the deepest */
  } else if (low <= STRAY_DIPS && share < peers->quartiles[1] * analysis->step) {
    low = 0; /* one or two stray dips do not give a rate */
  }
  const double chance = (double)low / (double)SHK_MAX(peers->count, 1U);
  return (double)candidates * pow(chance, (double)samples) < SHK_CHANCE_OF_SLOW;
}

void shk_analysis_conclude(shk_analysis_t *analysis, shk_conclusion_t *candidate) {
  candidate->saved = true;
  candidate->symptom =
      candidate->measured > 0 ? analysis->series->symptom : SHK_SYMPTOM_UNREACHABLE;
  if (candidate->symptom != SHK_SYMPTOM_BANDWIDTH) {
    candidate->sending = true;
    candidate->receiving = true;
  }
  if (candidate->proof == SHK_PROOF_NONE && analysis->notes++ >= MOST_NOTES) {
    analysis->state->diagnosis->passed_over++;
  } else {
    shk_diagnosis_conclude(analysis->state, candidate);
  }
}

void shk_analysis_conclude_group(shk_analysis_t *analysis, uint32_t part,
                                 shk_conclusion_t *candidate) {
  shk_diagnosis_state_t *state = analysis->state;
  candidate->scope = SHK_BLAME_GROUP;
  candidate->nodes = shk_diagnosis_allocate(state, state->node_count, sizeof *candidate->nodes);
  if (candidate->nodes == NULL) {
    return;
  }
  analysis->zones++;
  uint32_t others = 0;
  for (uint32_t node = 0; node < state->node_count; node++) {
    if (analysis->nodes[node].part == part) {
      analysis->nodes[node].zone = analysis->zones;
      candidate->nodes[candidate->node_count++] = node;
    } else {
      others++;
    }
  }
  candidate->ambiguous = candidate->ambiguous || others <= candidate->node_count;
  shk_analysis_conclude(analysis, candidate);
  free(candidate->nodes);
  candidate->nodes = NULL;
}

static bool is_explained(const shk_analysis_t *analysis, uint32_t node) {
  const shk_node_status_t status = analysis->state->nodes[node].status;
  return status == SHK_NODE_BLAMED || status == SHK_NODE_SUSPECT;
}

void shk_analysis_set_aside(shk_analysis_t *analysis) {
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    if (is_explained(analysis, sample->from) || is_explained(analysis, sample->to) ||
        analysis->nodes[sample->from].zone != analysis->nodes[sample->to].zone) {
      analysis->shares[i] = 0;
    }
  }
}
