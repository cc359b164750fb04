#include "core/diagnosis/crossings.h"

#include <stdlib.h>

#include "core/diagnosis/retest.h"
#include "core/diagnosis/statistics.h"

/* Measures the batch, and gives its median score on each side. */
static bool measure_medians(shk_inquiry_t *inquiry, shk_symptom_t symptom, float medians[2]) {
  float *scores = shk_inquiry_allocate(inquiry, inquiry->batch_count, sizeof *scores);
  size_t count = 0;
  const bool loaded = inquiry->batch_count > 1 && symptom == SHK_SYMPTOM_BANDWIDTH;
  if (scores != NULL && shk_batch_measure(inquiry, loaded ? SHK_PROBE_LOAD : SHK_PROBE_CONFIRM)) {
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

static void set_aside(shk_inquiry_t *inquiry, shk_group_t group, bool aside) {
  for (uint32_t i = 0; i < group.count; i++) {
    inquiry->nodes[group.nodes[i]].set_aside = aside;
  }
}

static bool is_outsider(const shk_inquiry_t *inquiry, uint32_t node) {
  return !inquiry->nodes[node].set_aside && shk_inquiry_is_clear(inquiry, node);
}

/* The outsiders are spread over the cluster, so that no other switch bears the load. */
static void seat_crossings(shk_inquiry_t *inquiry, shk_group_t group, uint32_t load,
                           uint32_t repeat) {
  uint32_t outsiders = 0;
  set_aside(inquiry, group, true);
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    outsiders += is_outsider(inquiry, node) ? 1 : 0;
  }
  shk_batch_begin(inquiry);
  uint32_t seated = 0;
  uint32_t passed = 0;
  for (uint32_t i = 0; i < inquiry->node_count && seated < load; i++) {
    const uint32_t turned = (i + (repeat * (inquiry->node_count / SHK_TRIAL_MOST_REPEATS + 1)));
    const uint32_t node = inquiry->order[turned % inquiry->node_count];
    if (is_outsider(inquiry, node) && (uint64_t)passed++ * load >= (uint64_t)seated * outsiders) {
      (void)shk_batch_add(inquiry, group.nodes[(seated++ + repeat) % group.count], node);
    }
  }
  set_aside(inquiry, group, false);
}

bool shk_crossing_measure(shk_inquiry_t *inquiry, shk_symptom_t symptom, shk_group_t group,
                          uint32_t load, uint32_t repeat, float medians[2]) {
  seat_crossings(inquiry, group, load, repeat);
  return measure_medians(inquiry, symptom, medians);
}

/* As many pairs again that cross nothing in doubt: within the group, then among the rest. */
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

static bool is_open(const shk_trial_t trials[2]) {
  return trials[0].state == SHK_TRIAL_OPEN || trials[1].state == SHK_TRIAL_OPEN;
}

static bool repeat_once(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                        const shk_crossing_t *crossing, uint32_t repeat, shk_trial_t trials[2],
                        shk_conclusion_t *charge) {
  float subject[2] = {0};
  float control[2] = {0};
  if (!shk_crossing_measure(inquiry, yardstick->symptom, crossing->group, crossing->load, repeat,
                            subject)) {
    return false;
  }
  const size_t load = inquiry->batch_count;
  shk_conclusion_add_witness(charge, inquiry->batch[0].node[1]);
  for (int side = 0; side < 2; side++) {
    shk_trial_clear_if_good(&trials[side], yardstick, subject[side] * crossing->allowance);
  }
  if (crossing->peer == NULL) {
    seat_controls(inquiry, yardstick, crossing->group, load);
  } else {
    seat_crossings(inquiry, *crossing->peer, (uint32_t)load, repeat);
  }
  if (!is_open(trials) || !measure_medians(inquiry, yardstick->symptom, control)) {
    return false;
  }
  for (int side = 0; side < 2; side++) {
    shk_trial_add(&trials[side], yardstick, subject[side], control[side] / crossing->allowance);
  }
  return is_open(trials);
}

bool shk_crossing_try(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                      const shk_crossing_t *crossing, shk_conclusion_t *charge) {
  /* The user's floor is for a pair alone. */
  shk_yardstick_t own = *yardstick;
  own.expected = crossing->load == 1 ? own.expected : 0;
  shk_trial_t trials[2] = {{.state = SHK_TRIAL_OPEN}, {.state = SHK_TRIAL_OPEN}};
  uint32_t repeat = 0;
  while (repeat_once(inquiry, &own, crossing, repeat, trials, charge)) {
    repeat++;
  }
  charge->sending = trials[0].state == SHK_TRIAL_CONFIRMED;
  charge->receiving = trials[1].state == SHK_TRIAL_CONFIRMED;
  shk_trial_report(&trials[charge->sending ? 0 : 1], &own, charge);
  return charge->sending || charge->receiving;
}
