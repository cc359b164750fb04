#include "core/analysis/locate/node_summary.h"

#include <stdlib.h>

#include "core/analysis/locate/scores.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

/* Every node's scores, one node after another. */
typedef struct {
  size_t first;
  size_t count;
  float best;
} span_t;

typedef struct {
  span_t *spans;
  float *scores;
  float *better;  /* for each node and side that has readings */
  float *medians; /* likewise */
  size_t summaries;
} table_t;

static bool counts(const shk_diagnosis_state_t *state, const shk_reading_t *reading) {
  return reading->outcome != SHK_READING_MISSED && shk_pair_is_clear(state, reading);
}

static void lay_out(const shk_diagnosis_state_t *state, span_t *spans) {
  for (size_t i = 0; i < state->survey.count; i++) {
    spans[state->survey.items[i].node[0]].count++;
    spans[state->survey.items[i].node[1]].count++;
  }
  for (uint32_t node = 1; node < state->node_count; node++) {
    spans[node].first = spans[node - 1].first + spans[node - 1].count;
  }
}

static void gather(const shk_diagnosis_state_t *state, shk_symptom_t symptom, int receiving,
                   table_t *table, shk_node_profile_t *nodes) {
  for (uint32_t node = 0; node < state->node_count; node++) {
    table->spans[node].count = 0;
  }
  for (size_t i = 0; i < state->survey.count; i++) {
    const shk_reading_t *reading = &state->survey.items[i];
    if (!counts(state, reading)) {
      continue;
    }
    const float both_ways = shk_worse_score(symptom, reading);
    for (int end = 0; end < 2; end++) {
      span_t *span = &table->spans[reading->node[end]];
      table->scores[span->first + span->count++] = shk_score(symptom, reading, end ^ receiving);
      if (both_ways >= span->best) {
        span->best = both_ways;
        nodes[reading->node[end]].best_partner = reading->node[1 - end];
      }
    }
  }
}

static void summarise(uint32_t node_count, int receiving, table_t *table,
                      shk_node_profile_t *nodes) {
  for (uint32_t node = 0; node < node_count; node++) {
    float *scores = table->scores + table->spans[node].first;
    const size_t count = table->spans[node].count;
    if (count > 0) {
      nodes[node].median[receiving] = shk_median(scores, count);
      table->medians[table->summaries] = nodes[node].median[receiving];
      table->better[table->summaries++] = shk_quantile(scores, count, SHK_QUANTILE_OF_BETTER_PEERS);
    }
  }
}

shk_profile_t shk_profile_make(shk_diagnosis_state_t *state, shk_symptom_t symptom) {
  const size_t node_count = state->node_count;
  table_t table = {
      .spans = shk_diagnosis_allocate(state, node_count, sizeof *table.spans),
      .scores = shk_diagnosis_allocate(state, 2 * state->survey.count, sizeof(float)),
      .better = shk_diagnosis_allocate(state, 2 * node_count, sizeof(float)),
      .medians = shk_diagnosis_allocate(state, 2 * node_count, sizeof(float)),
  };
  shk_profile_t profile = {0};
  if (table.spans != NULL && table.scores != NULL && table.better != NULL &&
      table.medians != NULL) {
    profile.nodes = shk_diagnosis_allocate(state, node_count, sizeof *profile.nodes);
  }
  if (profile.nodes != NULL) {
    for (size_t node = 0; node < node_count; node++) {
      profile.nodes[node].best_partner = SHK_NO_NODE;
    }
    lay_out(state, table.spans);
    for (int receiving = 0; receiving < shk_symptom_sides(symptom); receiving++) {
      gather(state, symptom, receiving, &table, profile.nodes);
      summarise(state->node_count, receiving, &table, profile.nodes);
    }
    profile.reference = shk_median(table.better, table.summaries);
    profile.typical = shk_median(table.medians, table.summaries);
  }
  free(table.spans);
  free(table.scores);
  free(table.better);
  free(table.medians);
  return profile;
}
