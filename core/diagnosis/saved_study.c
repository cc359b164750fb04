#include "core/diagnosis/saved_study.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/diagnosis/statistics.h"

enum {
  MOST_NOTES = 10,
  MANY_DIPS = 10,
  STRAY_DIPS = 2,
  ENOUGH_VALUES = 50000,
  ENOUGH_AT_A_GLANCE = 512
};

/* How many false findings luck may be expected to give, in data that has lone dips at all. */
#define LUCK 0.005

/* A few samples that agree by chance do not show that there is no noise. */
#define LEAST_SCATTER 0.01

/* Counts the sample for each part that it leaves or enters, or with `samples` also files it. */
static void file_samples(const shk_study_t *study, size_t *places, uint32_t *samples) {
  for (size_t i = 0; i < study->series->count; i++) {
    const shk_sample_t *sample = &study->series->samples[i];
    const uint32_t parts[2] = {study->nodes[sample->from].part, study->nodes[sample->to].part};
    for (int end = 0; end < 2 && study->shares[i] > 0 && parts[0] != parts[1]; end++) {
      if (parts[end] != SHK_NO_NODE && samples != NULL) {
        samples[places[parts[end]]++] = (uint32_t)i;
      } else if (parts[end] != SHK_NO_NODE) {
        places[parts[end]]++;
      }
    }
  }
}

bool shk_dossiers_make(shk_study_t *study, uint32_t part_count, shk_dossiers_t *dossiers) {
  *dossiers = (shk_dossiers_t){
      .ends = shk_inquiry_allocate(study->inquiry, (size_t)part_count + 1, sizeof(size_t)),
      .samples = shk_inquiry_allocate(study->inquiry, 2 * study->series->count, sizeof(uint32_t))};
  if (dossiers->ends == NULL || dossiers->samples == NULL) {
    return false;
  }
  file_samples(study, dossiers->ends + 1, NULL);
  for (uint32_t part = 1; part < part_count; part++) {
    dossiers->ends[part] += dossiers->ends[part - 1];
  }
  file_samples(study, dossiers->ends, dossiers->samples);
  return true;
}

void shk_dossiers_free(shk_dossiers_t *dossiers) {
  free(dossiers->ends);
  free(dossiers->samples);
}

/* One of each `stride` items; not always the first, since rows come in cycles. */
static size_t pick(size_t index, size_t stride) {
  return stride == 1 ? index : (index * stride) + (shk_mix(index) % stride);
}

size_t shk_study_thin_out(shk_study_t *study, size_t count) {
  const size_t stride = (count / ENOUGH_VALUES) + 1;
  for (size_t i = 0; i < count / stride; i++) {
    study->scratch[i] = study->scratch[pick(i, stride)];
  }
  return count / stride;
}

static uint32_t count_once(const shk_study_t *study, shk_study_node_t *node) {
  const bool fresh = node->met_in != study->gatherings;
  node->met_in = study->gatherings;
  return fresh ? 1 : 0;
}

shk_gathering_t shk_dossiers_gather(shk_study_t *study, const shk_dossiers_t *dossiers,
                                    shk_query_t query) {
  shk_gathering_t gathering = {0};
  study->gatherings++;
  const size_t first = query.part == 0 ? 0 : dossiers->ends[query.part - 1];
  const size_t count = dossiers->ends[query.part] - first;
  const size_t stride = query.at_a_glance ? (count / ENOUGH_AT_A_GLANCE) + 1 : 1;
  for (size_t i = 0; i < count / stride; i++) {
    const uint32_t index = dossiers->samples[first + pick(i, stride)];
    const shk_sample_t *sample = &study->series->samples[index];
    const bool out = study->nodes[sample->from].part == query.part;
    shk_study_node_t *partner = &study->nodes[out ? sample->to : sample->from];
    if (query.way != (out ? SHK_WAY_IN : SHK_WAY_OUT) && study->shares[index] > 0 &&
        !(query.without_suspects && partner->suspect)) {
      study->scratch[gathering.count++] = query.as_scores ? sample->score : study->shares[index];
      gathering.partners += count_once(study, partner);
      gathering.members += count_once(study, &study->nodes[out ? sample->from : sample->to]);
    }
  }
  return gathering;
}

shk_way_t shk_study_ways(const shk_study_t *study) {
  return study->series->symptom == SHK_SYMPTOM_BANDWIDTH ? SHK_WAY_COUNT : SHK_WAY_OUT;
}

static int ascending(const void *left, const void *right) {
  const float a = *(const float *)left;
  const float b = *(const float *)right;
  return (a > b) - (a < b);
}

/* Gathers the peers' shares that are below the line. */
static size_t gather_peers(shk_study_t *study, double line) {
  size_t count = 0;
  for (size_t i = 0; i < study->series->count; i++) {
    const shk_sample_t *sample = &study->series->samples[i];
    if (study->shares[i] < line && study->shares[i] > 0 && !study->nodes[sample->from].suspect &&
        !study->nodes[sample->to].suspect) {
      study->scratch[count++] = study->shares[i];
    }
  }
  return count;
}

shk_peers_t shk_peers_make(shk_study_t *study) {
  shk_peers_t peers = {.count = gather_peers(study, INFINITY)};
  const size_t kept = shk_study_thin_out(study, peers.count);
  for (int quarter = 0; quarter < 3; quarter++) {
    peers.quartiles[quarter] = shk_quantile(study->scratch, kept, (quarter + 1) / 4.0);
  }
  peers.best = shk_quantile(study->scratch, kept, SHK_AT_BEST);
  peers.scatter = fmax(shk_log_scatter(study->scratch, kept), LEAST_SCATTER) *
                  (1 + (8.0 / (double)SHK_MAX(peers.count, 1U)));
  const size_t dip_count = gather_peers(study, peers.quartiles[1] * sqrt(study->tolerance));
  peers.dips = shk_inquiry_allocate(study->inquiry, dip_count, sizeof *peers.dips);
  if (peers.dips != NULL) {
    peers.dip_count = dip_count;
    memcpy(peers.dips, study->scratch, dip_count * sizeof *peers.dips);
    qsort(peers.dips, dip_count, sizeof *peers.dips, ascending);
  }
  return peers;
}

size_t shk_peers_as_low(const shk_study_t *study, const shk_peers_t *peers, double share) {
  const double line = share / pow(study->tolerance, 0.25);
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

bool shk_peers_rule_out_luck(const shk_study_t *study, const shk_peers_t *peers, double share,
                             size_t samples, size_t candidates) {
  size_t low = shk_peers_as_low(study, peers, share);
  if (peers->dip_count >= MANY_DIPS) {
    low++; /* among many dips, one of them has to be the deepest */
  } else if (low <= STRAY_DIPS && share < peers->quartiles[1] * study->step) {
    low = 0; /* a stray dip or two make no rate */
  }
  const double chance = (double)low / (double)SHK_MAX(peers->count, 1U);
  return (double)candidates * pow(chance, (double)samples) < LUCK;
}

void shk_study_conclude(shk_study_t *study, shk_conclusion_t *charge) {
  charge->saved = true;
  charge->symptom = charge->measured > 0 ? study->series->symptom : SHK_SYMPTOM_UNREACHABLE;
  if (charge->symptom != SHK_SYMPTOM_BANDWIDTH) {
    charge->sending = true;
    charge->receiving = true;
  }
  if (charge->proof == SHK_PROOF_NONE && study->notes++ >= MOST_NOTES) {
    study->inquiry->diagnosis->passed_over++;
  } else {
    shk_inquiry_conclude(study->inquiry, charge);
  }
}

void shk_study_conclude_group(shk_study_t *study, uint32_t part, shk_conclusion_t *charge) {
  shk_inquiry_t *inquiry = study->inquiry;
  charge->culprit = SHK_CULPRIT_GROUP;
  charge->nodes = shk_inquiry_allocate(inquiry, inquiry->node_count, sizeof *charge->nodes);
  if (charge->nodes == NULL) {
    return;
  }
  study->zones++;
  uint32_t others = 0;
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    if (study->nodes[node].part == part) {
      study->nodes[node].zone = study->zones;
      charge->nodes[charge->node_count++] = node;
    } else {
      others++;
    }
  }
  charge->ambiguous = charge->ambiguous || others <= charge->node_count;
  shk_study_conclude(study, charge);
  free(charge->nodes);
  charge->nodes = NULL;
}

static bool is_explained(const shk_study_t *study, uint32_t node) {
  const shk_standing_t standing = study->inquiry->nodes[node].standing;
  return standing == SHK_STANDING_BLAMED || standing == SHK_STANDING_SUSPECT;
}

void shk_study_set_aside(shk_study_t *study) {
  for (size_t i = 0; i < study->series->count; i++) {
    const shk_sample_t *sample = &study->series->samples[i];
    if (is_explained(study, sample->from) || is_explained(study, sample->to) ||
        study->nodes[sample->from].zone != study->nodes[sample->to].zone) {
      study->shares[i] = 0;
    }
  }
}
