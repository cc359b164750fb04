#include "core/diagnosis/retest.h"

#include <math.h>

#include "core/base/random.h"

enum { FAILURES_THAT_CONVICT = 2 };

const shk_reading_t *shk_batch_add_control(shk_inquiry_t *inquiry,
                                           const shk_yardstick_t *yardstick) {
  const shk_readings_t *survey = &inquiry->survey;
  const uint64_t start = shk_hash_add(inquiry->batch_number, inquiry->batch_count);
  for (size_t i = 0; i < survey->count; i++) {
    const shk_reading_t *past = &survey->items[((start % survey->count) + i) % survey->count];
    if (shk_inquiry_both_clear(inquiry, past) && shk_reading_is_good(yardstick, past)) {
      const shk_reading_t *seat = shk_batch_add(inquiry, past->node[0], past->node[1]);
      if (seat != NULL) {
        return seat;
      }
    }
  }
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    if (shk_inquiry_is_clear(inquiry, node) && shk_batch_can_seat(inquiry, node)) {
      return shk_batch_add(inquiry, node,
                           shk_batch_find_partner(inquiry, node, 0, shk_inquiry_is_clear));
    }
  }
  return NULL;
}

size_t shk_controls_measure(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick, int pairs,
                            float *scores) {
  size_t count = 0;
  for (int i = 0; i < pairs; i++) {
    shk_batch_begin(inquiry);
    const shk_reading_t *reading = shk_batch_add_control(inquiry, yardstick);
    if (reading != NULL && shk_batch_measure(inquiry, SHK_PROBE_CONFIRM) &&
        reading->outcome == SHK_READING_DONE) {
      scores[count++] = fmaxf(shk_score(yardstick->symptom, reading, 0),
                              shk_score(yardstick->symptom, reading, 1));
    }
  }
  return count;
}

static bool is_open(const shk_case_t *accused) {
  return accused->failures < FAILURES_THAT_CONVICT &&
         (accused->trials[0].state == SHK_TRIAL_OPEN || accused->trials[1].state == SHK_TRIAL_OPEN);
}

static bool is_grouped(const shk_inquiry_t *inquiry, uint32_t node) {
  return inquiry->nodes[node].standing == SHK_STANDING_GROUPED;
}

/* A node behind a bad switch is well only with the others there. So besides its nearest healthy
 * neighbours it meets the partner that it did best with, and nodes known to be behind one. */
static uint32_t choose_partner(const shk_inquiry_t *inquiry, uint32_t node, uint32_t repeat) {
  uint32_t partner = SHK_NO_NODE;
  if (repeat == SHK_MOST_WITNESSES) {
    partner = inquiry->nodes[node].good_partner;
  } else if (repeat == SHK_MOST_WITNESSES + 1 || repeat == SHK_MOST_WITNESSES + 2) {
    partner = shk_batch_find_partner(inquiry, node, repeat % 2, is_grouped);
  }
  if (shk_batch_can_seat(inquiry, partner) &&
      (shk_inquiry_is_clear(inquiry, partner) || is_grouped(inquiry, partner))) {
    return partner;
  }
  return shk_batch_find_partner(inquiry, node, repeat % SHK_MOST_WITNESSES, shk_inquiry_is_clear);
}

static void seat_cases(shk_inquiry_t *inquiry, shk_case_t *cases, size_t count, uint32_t repeat) {
  for (size_t i = 0; i < count; i++) {
    const uint32_t *ends = cases[i].ends;
    cases[i].seat = NULL;
    if (is_open(&cases[i])) {
      const bool is_link = ends[1] != SHK_NO_NODE;
      cases[i].seat = shk_batch_add(inquiry, ends[0],
                                    is_link ? ends[1] : choose_partner(inquiry, ends[0], repeat));
    }
  }
}

/* Returns whether the case still needs a control to be compared with. */
static bool take_reading(const shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                         shk_case_t *accused) {
  accused->reading = accused->seat == NULL ? (shk_reading_t){0} : *accused->seat;
  const shk_reading_t *reading = &accused->reading;
  if (reading->outcome == SHK_READING_MISSED) {
    return false;
  }
  const bool fair = accused->ends[1] != SHK_NO_NODE || !is_grouped(inquiry, reading->node[1]);
  if (fair) {
    shk_conclusion_add_witness(&accused->charge, reading->node[1]);
  }
  if (fair && reading->outcome == SHK_READING_FAILED) {
    /* Stalls with just one partner may be that partner's. */
    const bool repeats = accused->ends[1] == SHK_NO_NODE && accused->failures > 0 &&
                         reading->stalls > 0 && reading->node[1] == accused->failed_with;
    accused->failures += repeats ? 0 : 1;
    accused->failed_with = reading->node[1];
    shk_conclusion_cite(&accused->charge, reading);
  } else if (fair && reading->incident != 0 && !accused->charge.lossy) {
    accused->charge.incident = reading->incident;
  }
  for (int side = 0; side < 2; side++) {
    shk_trial_clear_if_good(&accused->trials[side], yardstick,
                            shk_score(yardstick->symptom, reading, side));
  }
  return is_open(accused);
}

/* A control that loses packets would make anything look good. */
static bool is_spoilt(const shk_reading_t *control) {
  return control->outcome == SHK_READING_MISSED ||
         (control->outcome == SHK_READING_FAILED && control->stalls > 0);
}

/* With no other pair to go by, as with two nodes, each direction is the other's control. */
static void compare(const shk_yardstick_t *yardstick, shk_case_t *accused,
                    const shk_reading_t *control) {
  const shk_reading_t *reading = &accused->reading;
  if (reading->outcome == SHK_READING_MISSED || (control != NULL && is_spoilt(control))) {
    return;
  }
  for (int side = 0; side < 2; side++) {
    const float peer = control == NULL ? shk_score(yardstick->symptom, reading, 1 - side)
                                       : shk_score(yardstick->symptom, control, side);
    shk_trial_add(&accused->trials[side], yardstick, shk_score(yardstick->symptom, reading, side),
                  peer);
  }
}

/* Cases that share a batch share it with their control, so that all bear the same load. */
static bool repeat_once(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick, shk_case_t *cases,
                        size_t count, uint32_t repeat) {
  shk_batch_begin(inquiry);
  const shk_reading_t *control = count > 1 ? shk_batch_add_control(inquiry, yardstick) : NULL;
  const size_t controls = inquiry->batch_count;
  seat_cases(inquiry, cases, count, repeat);
  if (inquiry->batch_count == controls || !shk_batch_measure(inquiry, SHK_PROBE_CONFIRM)) {
    return false;
  }
  bool wants_control = false;
  for (size_t i = 0; i < count; i++) {
    wants_control = take_reading(inquiry, yardstick, &cases[i]) || wants_control;
  }
  if (wants_control && control == NULL) {
    shk_batch_begin(inquiry);
    control = shk_batch_add_control(inquiry, yardstick);
    if (!shk_batch_measure(inquiry, SHK_PROBE_CONFIRM)) {
      return false;
    }
  }
  for (size_t i = 0; i < count && wants_control; i++) {
    compare(yardstick, &cases[i], control);
  }
  return true;
}

void shk_retest(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick, shk_case_t *cases,
                size_t count) {
  for (size_t i = 0; i < count; i++) {
    cases[i].charge.proof = count == 1 ? SHK_PROOF_ALONE : SHK_PROOF_SIDE_BY_SIDE;
  }
  /* Some repeats may be missed, when a partner is lost. */
  uint32_t repeat = 0;
  while (repeat < 2 * SHK_TRIAL_MOST_REPEATS &&
         repeat_once(inquiry, yardstick, cases, count, repeat)) {
    repeat++;
  }
}

bool shk_case_is_proven(const shk_case_t *accused) {
  return accused->failures >= FAILURES_THAT_CONVICT ||
         accused->trials[0].state == SHK_TRIAL_CONFIRMED ||
         accused->trials[1].state == SHK_TRIAL_CONFIRMED;
}

void shk_case_close(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick, shk_case_t *accused) {
  const shk_trial_t *trials = accused->trials;
  const shk_trial_state_t gravest = SHK_MAX(trials[0].state, trials[1].state);
  if (gravest == SHK_TRIAL_CLEARED && !shk_case_is_proven(accused)) {
    return;
  }
  shk_conclusion_t *charge = &accused->charge;
  const bool is_link = accused->ends[1] != SHK_NO_NODE;
  charge->culprit = is_link ? SHK_CULPRIT_LINK : SHK_CULPRIT_NODE;
  charge->nodes = accused->ends;
  charge->node_count = is_link ? 2 : 1;
  charge->proof = shk_case_is_proven(accused) ? charge->proof : SHK_PROOF_NONE;
  charge->symptom = SHK_SYMPTOM_UNREACHABLE;
  if (accused->failures < FAILURES_THAT_CONVICT) {
    charge->symptom = yardstick->symptom;
    charge->lossy = charge->symptom == SHK_SYMPTOM_LATENCY && accused->reading.stalls > 0;
    charge->sending = trials[0].state == gravest;
    charge->receiving = trials[1].state == gravest || shk_symptom_sides(charge->symptom) == 1;
    shk_trial_report(&trials[charge->sending ? 0 : 1], yardstick, charge);
  }
  if (charge->proof == SHK_PROOF_NONE && charge->measured == 0) {
    charge->measured = shk_score_figure(yardstick->symptom, accused->surveyed);
  }
  shk_inquiry_conclude(inquiry, charge);
}
