/* Nodes that are fast among themselves and slow with the rest, where no topology says why. */
#include <math.h>
#include <stdlib.h>

#include "core/diagnosis/groups.h"
#include "core/diagnosis/saved_study.h"
#include "core/diagnosis/statistics.h"

/* Still a healthy pair's score when half of all pairs cross a bad switch. */
#define BETTER_PARTNERS 0.75

typedef struct {
  float usual; /* its median in its worse direction; 0 if it has no samples */
  uint32_t good_inside;
  uint32_t poor_inside;
} member_t;

typedef struct {
  shk_study_t *study;
  member_t *members;
  double reference;
  uint32_t clear_count;
} search_t;

static void profile(search_t *search, const shk_dossiers_t *dossiers, float *better) {
  shk_study_t *study = search->study;
  size_t measured = 0;
  for (uint32_t node = 0; node < study->inquiry->node_count; node++) {
    float *usual = &search->members[node].usual;
    for (shk_way_t way = SHK_WAY_BOTH; way < shk_study_ways(study); way++) {
      const shk_gathering_t seen = shk_dossiers_gather(
          study, dossiers, (shk_query_t){.part = node, .way = way, .at_a_glance = true});
      if (way == SHK_WAY_BOTH && seen.count > 0) {
        *usual = shk_median(study->scratch, seen.count);
        better[measured++] = shk_quantile(study->scratch, seen.count, BETTER_PARTNERS);
      } else if (seen.partners >= 2) {
        *usual = fminf(*usual, shk_median(study->scratch, seen.count));
      }
    }
  }
  search->reference = shk_median(better, measured);
}

static uint32_t nominate(search_t *search) {
  shk_study_t *study = search->study;
  const uint32_t count = study->inquiry->node_count;
  for (uint32_t node = 0; node < count; node++) {
    study->nodes[node].part = node;
  }
  shk_dossiers_t dossiers;
  float *better = shk_inquiry_allocate(study->inquiry, count, sizeof *better);
  if (shk_dossiers_make(study, count, &dossiers) && better != NULL) {
    profile(search, &dossiers, better);
  }
  shk_dossiers_free(&dossiers);
  free(better);
  uint32_t suspects = 0;
  for (uint32_t node = 0; node < count; node++) {
    const float usual = search->members[node].usual;
    study->nodes[node].suspect =
        usual > 0 && usual < search->reference * pow(study->tolerance, 0.8);
    suspects += study->nodes[node].suspect ? 1 : 0;
    search->clear_count += usual > 0 && !study->nodes[node].suspect ? 1 : 0;
  }
  return suspects;
}

/* Nearer to a healthy pair than to what the two usually score. */
static bool is_good(const search_t *search, size_t index) {
  const shk_sample_t *sample = &search->study->series->samples[index];
  const double usual =
      fmaxf(search->members[sample->from].usual, search->members[sample->to].usual);
  const double share = search->study->shares[index];
  return share > search->reference * search->study->tolerance &&
         share * share > usual * search->reference;
}

static bool is_among_suspects(const shk_study_t *study, size_t index) {
  const shk_sample_t *sample = &study->series->samples[index];
  return study->shares[index] > 0 && study->nodes[sample->from].suspect &&
         study->nodes[sample->to].suspect;
}

/* Sampled pairs seldom join up all the nodes of a switch. If no two suspects were slow together,
 * those that are about as slow as the pair that was fast are taken to be with it. */
static void join_the_alike(search_t *search, uint32_t founder) {
  shk_study_t *study = search->study;
  for (uint32_t node = 0; node < study->inquiry->node_count; node++) {
    const double ratio = (double)search->members[node].usual / search->members[founder].usual;
    if (study->nodes[node].suspect && fmin(ratio, 1 / ratio) > study->step) {
      shk_groups_join(study->inquiry, &(shk_reading_t){.node = {founder, node}});
    }
  }
}

static void join(search_t *search) {
  shk_study_t *study = search->study;
  uint32_t founder = SHK_NO_NODE;
  bool all_good = true;
  for (size_t i = 0; i < study->series->count; i++) {
    const shk_sample_t *sample = &study->series->samples[i];
    if (is_among_suspects(study, i) && is_good(search, i)) {
      shk_groups_join(study->inquiry, &(shk_reading_t){.node = {sample->from, sample->to}});
      founder = sample->from;
    } else if (is_among_suspects(study, i)) {
      all_good = false;
    }
  }
  if (all_good && founder != SHK_NO_NODE) {
    join_the_alike(search, founder);
  }
  for (size_t i = 0; i < study->series->count; i++) {
    const shk_sample_t *sample = &study->series->samples[i];
    if (is_among_suspects(study, i) &&
        shk_groups_together(study->inquiry, sample->from, sample->to)) {
      member_t *member = &search->members[sample->from];
      *(is_good(search, i) ? &member->good_inside : &member->poor_inside) += 1;
    }
  }
}

/* Two nodes that each send slowly to most may still be joined by one lucky sample. */
static bool is_fast_inside(const search_t *search, const shk_group_t *group) {
  uint64_t good = 0;
  uint64_t poor = 0;
  for (uint32_t i = 0; i < group->count; i++) {
    good += search->members[group->nodes[i]].good_inside;
    poor += search->members[group->nodes[i]].poor_inside;
  }
  return good > 2 * poor;
}

/* Makes the real groups the parts, the largest first, and returns how many there are. */
static uint32_t seat_groups(search_t *search) {
  shk_study_t *study = search->study;
  for (uint32_t node = 0; node < study->inquiry->node_count; node++) {
    study->nodes[node].part = SHK_NO_NODE;
  }
  shk_groups_t list = shk_groups_list(study->inquiry);
  uint32_t count = 0;
  for (uint32_t i = 0; i < list.count; i++) {
    if (is_fast_inside(search, &list.groups[i])) {
      for (uint32_t k = 0; k < list.groups[i].count; k++) {
        study->nodes[list.groups[i].nodes[k]].part = count;
        study->nodes[list.groups[i].nodes[k]].has_company = true;
      }
      count++;
    }
  }
  shk_groups_free(&list);
  return count;
}

static void try_groups(shk_study_t *study, const shk_dossiers_t *dossiers, uint32_t first,
                       uint32_t count) {
  shk_peers_t peers = shk_peers_make(study);
  const shk_court_t court = {.dossiers = dossiers,
                             .peers = &peers,
                             .tolerance = fmin(study->step, study->tolerance),
                             .part_count = study->inquiry->node_count,
                             .fewest_members = 2};
  for (uint32_t part = first; part < count; part++) {
    const size_t crossings =
        shk_dossiers_gather(study, dossiers, (shk_query_t){.part = part}).count;
    const double usual = shk_median(study->scratch, crossings);
    if (usual > 0 && (study->detour <= 0 || usual < study->detour)) {
      study->detour = usual;
    }
    shk_conclusion_t charge;
    double share = 0;
    if (shk_court_try(study, &court, part, &charge, &share)) {
      shk_study_conclude_group(study, part, &charge);
    }
  }
  free(peers.dips);
}

static void examine(search_t *search) {
  shk_study_t *study = search->study;
  join(search);
  const uint32_t count = seat_groups(search);
  /* Of two sides and nothing else, the larger has to serve as the peers. */
  const bool two_sides = count == 2 && search->clear_count < 2;
  for (uint32_t node = 0; two_sides && node < study->inquiry->node_count; node++) {
    study->nodes[node].suspect = study->nodes[node].suspect && study->nodes[node].part != 0;
  }
  shk_dossiers_t dossiers = {0};
  if (count > 0 && shk_dossiers_make(study, count, &dossiers)) {
    try_groups(study, &dossiers, two_sides ? 1 : 0, count);
  }
  shk_dossiers_free(&dossiers);
}

void shk_study_groups(shk_study_t *study) {
  search_t search = {.study = study};
  search.members =
      shk_inquiry_allocate(study->inquiry, study->inquiry->node_count, sizeof *search.members);
  shk_groups_reset(study->inquiry);
  if (search.members != NULL && nominate(&search) >= 2) {
    examine(&search);
  }
  free(search.members);
}
