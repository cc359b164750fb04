/* The slow samples that no node or switch explains: a link if they repeat, and else a note. */
#include <math.h>
#include <stdlib.h>

#include "core/analysis/locate/groups.h"
#include "core/analysis/locate/saved_analysis.h"
#include "core/analysis/locate/scores.h"
#include "core/analysis/thresholds.h"

enum { FEWEST_AT_A_HUB = 3, LINKS_ALWAYS_BELIEVED = 4 };

/* Side i is what the pair's lower (0) or higher (1) node sent. A latency has only side 0. */
typedef struct {
  uint32_t key;
  uint32_t slow[2];
  bool good[2];
  float share; /* the best of its slow samples */
  float score;
} pair_t;

typedef struct {
  shk_analysis_t *analysis;
  pair_t *pairs;
  size_t count;
  uint32_t *degrees; /* for each node, its pairs that were slow repeatedly */
  shk_peer_statistics_t peers;
  double line;
} search_t;

static uint32_t end_of(const pair_t *pair, int end) {
  return end == 0 ? pair->key >> 16U : pair->key & UINT16_MAX;
}

static uint32_t key_of(const shk_sample_t *sample) {
  return ((uint32_t)SHK_MIN(sample->from, sample->to) << 16U) |
         (uint32_t)SHK_MAX(sample->from, sample->to);
}

static int by_key(const void *left, const void *right) {
  const uint32_t a = ((const pair_t *)left)->key;
  const uint32_t b = ((const pair_t *)right)->key;
  return (a > b) - (a < b);
}

static int worst_first(const void *left, const void *right) {
  const float a = ((const pair_t *)left)->share;
  const float b = ((const pair_t *)right)->share;
  return a < b || a > b ? (a > b) - (a < b) : by_key(left, right);
}

static uint32_t repeats_of(const pair_t *pair) {
  return (pair->good[0] ? 0 : pair->slow[0]) + (pair->good[1] ? 0 : pair->slow[1]);
}

static bool is_slow(const search_t *search, size_t index) {
  return search->analysis->shares[index] > 0 && search->analysis->shares[index] < search->line;
}

static pair_t *find_pair(const search_t *search, size_t index) {
  const pair_t wanted = {.key = key_of(&search->analysis->series->samples[index])};
  return search->analysis->shares[index] > 0
             ? bsearch(&wanted, search->pairs, search->count, sizeof wanted, by_key)
             : NULL;
}

static bool list_pairs(search_t *search) {
  const shk_sample_series_t *series = search->analysis->series;
  size_t count = 0;
  for (size_t i = 0; i < series->count; i++) {
    count += is_slow(search, i) ? 1 : 0;
  }
  search->pairs = shk_diagnosis_allocate(search->analysis->state, count, sizeof *search->pairs);
  if (search->pairs == NULL || count == 0) {
    return false;
  }
  size_t listed = 0;
  for (size_t i = 0; i < series->count && listed < count; i++) {
    if (is_slow(search, i)) {
      search->pairs[listed++].key = key_of(&series->samples[i]);
    }
  }
  qsort(search->pairs, count, sizeof *search->pairs, by_key);
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || search->pairs[i].key != search->pairs[search->count - 1].key) {
      search->pairs[search->count++] = search->pairs[i];
    }
  }
  return true;
}

static void tally(search_t *search) {
  const shk_analysis_t *analysis = search->analysis;
  const double good = sqrt(search->line * search->peers.quartiles[1]);
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    const int side =
        analysis->series->symptom == SHK_SYMPTOM_BANDWIDTH && sample->from > sample->to;
    pair_t *pair = find_pair(search, i);
    if (pair == NULL) {
      continue;
    }
    pair->good[side] = pair->good[side] || analysis->shares[i] > good;
    pair->slow[side] += is_slow(search, i) ? 1 : 0;
    if (is_slow(search, i) && analysis->shares[i] > pair->share) {
      pair->share = analysis->shares[i];
      pair->score = sample->score;
    }
  }
}

/* Takes the pairs that are repeatedly slow out of the peers, whose dips then show only chance. */
static void set_repeats_aside(search_t *search) {
  shk_analysis_t *analysis = search->analysis;
  size_t repeated = 0;
  for (size_t i = 0; i < search->count; i++) {
    if (repeats_of(&search->pairs[i]) >= 2) {
      search->degrees[end_of(&search->pairs[i], 0)]++;
      search->degrees[end_of(&search->pairs[i], 1)]++;
      repeated++;
    }
  }
  for (size_t i = 0; repeated > 0 && i < analysis->series->count; i++) {
    const pair_t *pair = is_slow(search, i) ? find_pair(search, i) : NULL;
    if (pair != NULL && repeats_of(pair) >= 2) {
      analysis->shares[i] = 0;
    }
  }
  if (repeated > 0) {
    free(search->peers.dips);
    search->peers = shk_peer_statistics(analysis);
  }
}

/* The end that is in several such pairs whose other ends are in no other; or -1. */
static int hub_of(const search_t *search, const pair_t *pair) {
  for (int end = 0; end < 2 && repeats_of(pair) >= 2; end++) {
    if (search->degrees[end_of(pair, end)] >= (pair->score > 0 ? FEWEST_AT_A_HUB : 2) &&
        search->degrees[end_of(pair, 1 - end)] == 1) {
      return end;
    }
  }
  return -1;
}

/* By an earlier series, or as a hub. */
static bool is_concluded(const shk_diagnosis_state_t *state, size_t earlier, const uint32_t *ends) {
  for (size_t i = 0; i < earlier; i++) {
    const shk_conclusion_t *known = &state->diagnosis->conclusions[i];
    if (known->scope == SHK_BLAME_LINK && known->proof != SHK_PROOF_NONE &&
        known->nodes[0] == ends[0] && known->nodes[1] == ends[1]) {
      return true;
    }
  }
  return state->nodes[ends[0]].status == SHK_NODE_BLAMED ||
         state->nodes[ends[1]].status == SHK_NODE_BLAMED;
}

static void conclude(search_t *search, const pair_t *pair, bool believed) {
  shk_analysis_t *analysis = search->analysis;
  const int hub = hub_of(search, pair);
  const int first = hub < 0 ? 0 : hub;
  uint32_t ends[2] = {end_of(pair, first), end_of(pair, 1 - first)};
  const uint32_t partners = hub < 0 ? 1 : search->degrees[ends[0]];
  const bool proven =
      repeats_of(pair) >= 2 && believed &&
      shk_peers_rule_out_chance(analysis, &search->peers, pair->share,
                                (size_t)repeats_of(pair) * partners, analysis->series->count / 2);
  const shk_symptom_t symptom = analysis->series->symptom;
  const bool of_node = proven && hub >= 0;
  shk_conclusion_t candidate = {
      .scope = of_node ? SHK_BLAME_NODE : SHK_BLAME_LINK,
      .proof = proven ? SHK_PROOF_REPEATED : SHK_PROOF_NONE,
      .nodes = ends,
      .node_count = of_node ? 1 : 2,
      .sending = pair->slow[first] > 0,
      .receiving = pair->slow[1 - first] > 0,
      .measured = shk_score_figure(symptom, pair->score),
      .expected = shk_score_figure(symptom, pair->score * search->peers.quartiles[1] / pair->share),
      .partners = partners};
  shk_analysis_conclude(analysis, &candidate);
}

static void examine(search_t *search) {
  shk_diagnosis_state_t *state = search->analysis->state;
  tally(search);
  set_repeats_aside(search);
  size_t links = 0;
  for (size_t i = 0; i < search->count; i++) {
    links += repeats_of(&search->pairs[i]) >= 2 && hub_of(search, &search->pairs[i]) < 0 ? 1 : 0;
  }
  /* So many bad links are rather a pattern of the fabric, or of its load. */
  const bool believed = links <= SHK_MAX(state->node_count / 8, (size_t)LINKS_ALWAYS_BELIEVED);
  const size_t earlier = state->diagnosis->count;
  qsort(search->pairs, search->count, sizeof *search->pairs, worst_first);
  for (size_t i = 0; i < search->count && !state->out_of_memory; i++) {
    const uint32_t ends[2] = {end_of(&search->pairs[i], 0), end_of(&search->pairs[i], 1)};
    if (!is_concluded(state, earlier, ends)) {
      conclude(search, &search->pairs[i], believed);
    }
  }
}

/* A path out of a group is not a bad link, even where it is too slight to be a finding. */
static void set_detours_aside(shk_analysis_t *analysis) {
  for (size_t i = 0; analysis->detour > 0 && i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    if ((analysis->nodes[sample->from].in_fast_group ||
         analysis->nodes[sample->to].in_fast_group) &&
        !shk_groups_together(analysis->state, sample->from, sample->to) &&
        analysis->shares[i] > analysis->detour * analysis->tolerance) {
      analysis->shares[i] = 0;
    }
  }
}

void shk_analysis_links(shk_analysis_t *analysis) {
  shk_diagnosis_state_t *state = analysis->state;
  for (uint32_t node = 0; node < state->node_count; node++) {
    analysis->nodes[node].suspect = false;
  }
  set_detours_aside(analysis);
  search_t search = {.analysis = analysis, .peers = shk_peer_statistics(analysis)};
  /* Without a topology, a long latency may be the one measured path between two switches. */
  const bool may_be_far = analysis->series->symptom == SHK_SYMPTOM_LATENCY &&
                          state->criteria->switches == NULL &&
                          (analysis->sparse || analysis->detour > 0);
  search.line = search.peers.quartiles[1] * fmin(may_be_far ? analysis->step : analysis->tolerance,
                                                 exp(-SHK_SIGMAS_SAVED_LINK * search.peers.spread));
  search.line = fmax(search.line, 2 * SHK_FAILED_SHARE);
  search.degrees = shk_diagnosis_allocate(state, state->node_count, sizeof *search.degrees);
  if (search.degrees != NULL && list_pairs(&search)) {
    examine(&search);
  }
  free(search.degrees);
  free(search.pairs);
  free(search.peers.dips);
}
