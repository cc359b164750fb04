#include <stdlib.h>

#include "core/diagnosis/groups.h"
#include "core/diagnosis/retest.h"
#include "core/diagnosis/slowness.h"
#include "core/diagnosis/statistics.h"

static bool both_suspect(const shk_inquiry_t *inquiry, const shk_reading_t *reading) {
  return inquiry->nodes[reading->node[0]].standing == SHK_STANDING_SUSPECT &&
         inquiry->nodes[reading->node[1]].standing == SHK_STANDING_SUSPECT;
}

static void join_fast(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                      const shk_reading_t *readings, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (both_suspect(inquiry, &readings[i]) && shk_reading_is_good(yardstick, &readings[i])) {
      shk_groups_join(inquiry, &readings[i]);
    }
  }
}

/* A sampled survey seldom pairs two nodes of one switch, so suspects also meet their neighbours:
 * twice, since one noisy reading would otherwise split a switch in two. */
static shk_groups_t find_groups(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  shk_groups_reset(inquiry);
  join_fast(inquiry, yardstick, inquiry->survey.items, inquiry->survey.count);
  for (uint32_t turn = 0; turn < 4; turn++) {
    shk_groups_seat_neighbours(inquiry, SHK_STANDING_SUSPECT, turn % 2);
    if (shk_batch_measure(inquiry, SHK_PROBE_RECHECK)) {
      join_fast(inquiry, yardstick, inquiry->batch, inquiry->batch_count);
    }
  }
  return shk_groups_list(inquiry);
}

static void set_standing(shk_inquiry_t *inquiry, shk_group_t group, shk_standing_t standing) {
  for (uint32_t i = 0; i < group.count; i++) {
    inquiry->nodes[group.nodes[i]].standing = standing;
  }
}

/* Measures the batch, and gives its median score on each side. */
static bool measure_medians(shk_inquiry_t *inquiry, shk_symptom_t symptom, float medians[2]) {
  float *scores = shk_inquiry_allocate(inquiry, inquiry->batch_count, sizeof *scores);
  size_t count = 0;
  if (scores != NULL && shk_batch_measure(inquiry, SHK_PROBE_CONFIRM)) {
    for (int side = 0; side < 2; side++) {
      count = 0;
      for (size_t i = 0; i < inquiry->batch_count; i++) {
        if (inquiry->batch[i].outcome != SHK_READING_MISSED) {
          scores[count++] = shk_score(symptom, &inquiry->batch[i], side);
        }
      }
      medians[side] = shk_median(scores, count);
    }
  }
  free(scores);
  return count > 0;
}

/* Pairs `load` members with clear nodes, far from them in number so as not to share a switch. */
static void seat_crossings(shk_inquiry_t *inquiry, shk_group_t group, uint32_t load,
                           uint32_t repeat, shk_conclusion_t *charge) {
  shk_batch_begin(inquiry);
  for (uint32_t i = 0; i < load; i++) {
    const uint32_t around =
        (uint32_t)((((uint64_t)i * inquiry->node_count / load) + repeat) % inquiry->node_count);
    const shk_reading_t *seat =
        shk_batch_add(inquiry, group.nodes[(i + repeat) % group.count],
                      shk_batch_find_partner(inquiry, around, 0, shk_inquiry_is_clear));
    if (seat != NULL) {
      shk_conclusion_add_witness(charge, seat->node[1]);
    }
  }
}

/* As many pairs again that cross nothing suspect: within the group, then among the rest. */
static void seat_controls(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                          shk_group_t group, size_t load) {
  shk_batch_begin(inquiry);
  for (uint32_t i = 0; i + 1 < group.count && inquiry->batch_count < load; i += 2) {
    (void)shk_batch_add(inquiry, group.nodes[i], group.nodes[i + 1]);
  }
  bool seated = true;
  while (seated && inquiry->batch_count < load) {
    seated = shk_batch_add_control(inquiry, yardstick) != NULL;
  }
}

/* `allowance` is how many times slower the crossings are meant to be. */
static bool try_crossings(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                          shk_group_t group, uint32_t load, float allowance,
                          shk_conclusion_t *charge) {
  shk_trial_t trials[2] = {{.state = SHK_TRIAL_OPEN}, {.state = SHK_TRIAL_OPEN}};
  for (uint32_t repeat = 0; trials[0].state == SHK_TRIAL_OPEN || trials[1].state == SHK_TRIAL_OPEN;
       repeat++) {
    float subject[2] = {0};
    float control[2] = {0};
    seat_crossings(inquiry, group, load, repeat, charge);
    const size_t seated = inquiry->batch_count;
    if (!measure_medians(inquiry, yardstick->symptom, subject)) {
      break;
    }
    shk_trial_clear_if_good(&trials[0], yardstick, subject[0] * allowance);
    shk_trial_clear_if_good(&trials[1], yardstick, subject[1] * allowance);
    seat_controls(inquiry, yardstick, group, seated);
    if (SHK_MAX(trials[0].state, trials[1].state) == SHK_TRIAL_CLEARED ||
        !measure_medians(inquiry, yardstick->symptom, control)) {
      break;
    }
    shk_trial_add(&trials[0], yardstick, subject[0], control[0] / allowance);
    shk_trial_add(&trials[1], yardstick, subject[1], control[1] / allowance);
  }
  charge->sending = trials[0].state == SHK_TRIAL_CONFIRMED;
  charge->receiving = trials[1].state == SHK_TRIAL_CONFIRMED;
  shk_trial_report(&trials[charge->sending ? 0 : 1], yardstick, charge);
  return charge->sending || charge->receiving;
}

/* A switch that has lost one of its uplinks carries a single pair as well as ever. */
static shk_conclusion_t try_group(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                                  shk_group_t group) {
  shk_conclusion_t charge = {.culprit = SHK_CULPRIT_GROUP,
                             .symptom = yardstick->symptom,
                             .nodes = group.nodes,
                             .node_count = group.count};
  if (try_crossings(inquiry, yardstick, group, 1, 1, &charge)) {
    charge.proof = SHK_PROOF_ALONE;
  } else if (yardstick->symptom == SHK_SYMPTOM_BANDWIDTH &&
             try_crossings(inquiry, yardstick, group, group.count,
                           (float)inquiry->criteria->oversubscription, &charge)) {
    charge.proof = SHK_PROOF_UNDER_LOAD;
  }
  return charge;
}

static uint32_t count_clear(const shk_inquiry_t *inquiry) {
  uint32_t count = 0;
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    count += shk_inquiry_is_clear(inquiry, node) ? 1 : 0;
  }
  return count;
}

void shk_slow_groups_examine(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  shk_groups_t list = find_groups(inquiry, yardstick);
  /* When nearly everyone is in some group, the largest has to stand for the healthy. */
  const bool divided = list.count > 0 && count_clear(inquiry) < 2;
  if (divided) {
    set_standing(inquiry, list.groups[0], SHK_STANDING_CLEAR);
  }
  for (uint32_t i = divided ? 1 : 0; i < list.count; i++) {
    shk_conclusion_t charge = try_group(inquiry, yardstick, list.groups[i]);
    charge.ambiguous = divided || count_clear(inquiry) <= list.groups[i].count;
    set_standing(inquiry, list.groups[i], SHK_STANDING_CLEAR);
    if (charge.proof == SHK_PROOF_NONE) {
      continue;
    }
    /* Three or more switches that all slow down under load were built that way. */
    if (charge.proof == SHK_PROOF_UNDER_LOAD && divided && list.count > 2) {
      charge.proof = SHK_PROOF_NONE;
    }
    shk_inquiry_conclude(inquiry, &charge);
  }
  shk_groups_free(&list);
}
