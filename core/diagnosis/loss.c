#include "core/diagnosis/loss.h"

#include <stdlib.h>

#include "core/diagnosis/retest.h"

enum {
  /* A busy machine stalls a trip now and then. */
  STALLS_OF_A_CONTROL = 2,
  STALLS_OF_A_WITNESS = 3, /* in all its meetings with the node */
  DECISIVE_CONTROLS = 2,
  CHANCES_FOR_AN_END = 6,
};

static bool is_loss(const shk_conclusion_t *conclusion) {
  return conclusion->lossy && conclusion->proof != SHK_PROOF_NONE;
}

static const shk_conclusion_t *find_loss(const shk_inquiry_t *inquiry) {
  for (size_t i = 0; i < inquiry->diagnosis->count; i++) {
    if (is_loss(&inquiry->diagnosis->conclusions[i])) {
      return &inquiry->diagnosis->conclusions[i];
    }
  }
  return NULL;
}

static uint32_t partner_in(const shk_reading_t *reading, uint32_t node) {
  if (reading->node[0] != node && reading->node[1] != node) {
    return SHK_NO_NODE;
  }
  return reading->node[reading->node[0] == node ? 1 : 0];
}

static uint32_t stalls_between(const shk_inquiry_t *inquiry, uint32_t node, uint32_t partner) {
  uint32_t stalls = 0;
  for (size_t i = 0; i < inquiry->stalled.count; i++) {
    const shk_reading_t *reading = &inquiry->stalled.items[i];
    stalls += partner_in(reading, node) == partner ? reading->stalls : 0;
  }
  return stalls;
}

/* Of the stalls that no other conclusion explains. */
static void gather_witnesses(const shk_inquiry_t *inquiry, uint32_t node,
                             shk_conclusion_t *charge) {
  for (size_t i = 0; i < inquiry->stalled.count; i++) {
    const shk_reading_t *reading = &inquiry->stalled.items[i];
    const uint32_t partner = partner_in(reading, node);
    if (partner != SHK_NO_NODE && shk_inquiry_both_clear(inquiry, reading) &&
        stalls_between(inquiry, node, partner) >= STALLS_OF_A_WITNESS) {
      shk_conclusion_add_witness(charge, partner);
    }
  }
}

static uint32_t count_witnesses(const shk_inquiry_t *inquiry, uint32_t node) {
  shk_conclusion_t tally = {0};
  gather_witnesses(inquiry, node, &tally);
  return tally.partners;
}

static void meet_others(shk_inquiry_t *inquiry, const uint32_t ends[2], uint32_t turn) {
  shk_batch_begin(inquiry);
  inquiry->nodes[ends[0]].standing = inquiry->nodes[ends[1]].standing = SHK_STANDING_SUSPECT;
  for (uint32_t i = 0; i < 2; i++) {
    const uint32_t node = ends[(turn + i) % 2]; /* in turn, as there may be just one other */
    (void)shk_batch_add(inquiry, node,
                        shk_batch_find_partner(inquiry, node, turn, shk_inquiry_is_clear));
  }
  inquiry->nodes[ends[0]].standing = inquiry->nodes[ends[1]].standing = SHK_STANDING_CLEAR;
  (void)shk_batch_measure(inquiry, SHK_PROBE_CONFIRM);
}

/* The end that stalls with more partners than the other does, or SHK_NO_NODE. */
static uint32_t find_lossy_end(shk_inquiry_t *inquiry, const uint32_t ends[2]) {
  for (uint32_t turn = 0;; turn++) {
    const uint32_t first = count_witnesses(inquiry, ends[0]);
    const uint32_t second = count_witnesses(inquiry, ends[1]);
    if (first != second) {
      return ends[first > second ? 0 : 1];
    }
    if (turn == CHANCES_FOR_AN_END) {
      return SHK_NO_NODE;
    }
    meet_others(inquiry, ends, turn);
  }
}

static void blame_an_end(shk_inquiry_t *inquiry, const shk_conclusion_t *link) {
  const shk_reading_t pair = {.node = {link->nodes[0], link->nodes[1]}};
  uint32_t node =
      shk_inquiry_both_clear(inquiry, &pair) ? find_lossy_end(inquiry, pair.node) : SHK_NO_NODE;
  if (node == SHK_NO_NODE) {
    return;
  }
  shk_conclusion_t charge = {.culprit = SHK_CULPRIT_NODE,
                             .proof = link->proof,
                             .nodes = &node,
                             .node_count = 1,
                             .lossy = true,
                             .measured = link->measured,
                             .incident = link->incident};
  gather_witnesses(inquiry, node, &charge);
  shk_inquiry_retract(inquiry, &node, 1);
  shk_inquiry_conclude(inquiry, &charge);
}

/* From the last, since blaming a node takes its links out of the list. */
static void blame_ends(shk_inquiry_t *inquiry) {
  const shk_diagnosis_t *diagnosis = inquiry->diagnosis;
  for (size_t left = diagnosis->count; left > 0; left = SHK_MIN(left - 1, diagnosis->count)) {
    const shk_conclusion_t *conclusion = &diagnosis->conclusions[left - 1];
    if (is_loss(conclusion) && conclusion->culprit == SHK_CULPRIT_LINK) {
      blame_an_end(inquiry, conclusion);
    }
  }
}

static uint32_t count_losses(const shk_inquiry_t *inquiry) {
  uint32_t count = 0;
  for (size_t i = 0; i < inquiry->diagnosis->count; i++) {
    count += is_loss(&inquiry->diagnosis->conclusions[i]) ? 1 : 0;
  }
  return count;
}

/* Keeps a node out of the controls. */
static void suspect(shk_inquiry_t *inquiry, uint32_t node) {
  shk_standing_t *standing = &inquiry->nodes[node].standing;
  *standing = *standing == SHK_STANDING_CLEAR ? SHK_STANDING_SUSPECT : *standing;
}

/* Measures pairs that nothing has been held against. Those that stall share no node, or one more
 * lossy node would pass for the whole cluster. If the pairs run out, the accused count too. */
static bool controls_stall(shk_inquiry_t *inquiry, const shk_yardstick_t *latency) {
  uint32_t stalled = 0;
  uint32_t smooth = 0;
  while (stalled < DECISIVE_CONTROLS && smooth < DECISIVE_CONTROLS) {
    shk_batch_begin(inquiry);
    const shk_reading_t *control = shk_batch_add_control(inquiry, latency);
    if (control == NULL || !shk_batch_measure(inquiry, SHK_PROBE_CONFIRM)) {
      return smooth == 0 && stalled + count_losses(inquiry) >= DECISIVE_CONTROLS;
    }
    if (control->stalls >= STALLS_OF_A_CONTROL) {
      stalled++;
      suspect(inquiry, control->node[0]);
      suspect(inquiry, control->node[1]);
    } else {
      smooth++;
    }
  }
  return stalled == DECISIVE_CONTROLS;
}

static bool others_lose_too(shk_inquiry_t *inquiry, const shk_yardstick_t *latency) {
  for (size_t i = 0; i < inquiry->diagnosis->count; i++) {
    const shk_conclusion_t *conclusion = &inquiry->diagnosis->conclusions[i];
    if (conclusion->culprit == SHK_CULPRIT_LINK && is_loss(conclusion)) {
      suspect(inquiry, conclusion->nodes[1]);
    }
  }
  const bool lose = controls_stall(inquiry, latency);
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    shk_standing_t *standing = &inquiry->nodes[node].standing;
    *standing = *standing == SHK_STANDING_SUSPECT ? SHK_STANDING_CLEAR : *standing;
  }
  return lose;
}

static void withdraw(shk_inquiry_t *inquiry, shk_conclusion_t *conclusion) {
  for (uint32_t i = 0; i < conclusion->node_count && conclusion->culprit != SHK_CULPRIT_LINK; i++) {
    inquiry->nodes[conclusion->nodes[i]].standing = SHK_STANDING_CLEAR;
  }
  conclusion->proof = SHK_PROOF_NONE;
}

static void withdraw_all(shk_inquiry_t *inquiry) {
  for (size_t i = 0; i < inquiry->diagnosis->count; i++) {
    if (is_loss(&inquiry->diagnosis->conclusions[i])) {
      withdraw(inquiry, &inquiry->diagnosis->conclusions[i]);
    }
  }
}

static void blame_all(shk_inquiry_t *inquiry, const shk_conclusion_t *example) {
  shk_conclusion_t all = {
      .culprit = SHK_CULPRIT_ALL,
      .proof = SHK_PROOF_SIDE_BY_SIDE,
      .nodes = shk_inquiry_allocate(inquiry, inquiry->node_count, sizeof *all.nodes),
      .lossy = true,
      .measured = example->measured,
      .incident = example->incident};
  if (all.nodes == NULL) {
    return;
  }
  withdraw_all(inquiry);
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    if (shk_inquiry_is_clear(inquiry, node)) {
      all.nodes[all.node_count++] = node;
    }
  }
  if (all.node_count > 0) {
    shk_inquiry_conclude(inquiry, &all);
  }
  free(all.nodes);
}

void shk_loss_examine(shk_inquiry_t *inquiry, const shk_yardstick_t *latency) {
  blame_ends(inquiry);
  const bool all_lose = find_loss(inquiry) != NULL && others_lose_too(inquiry, latency);
  if (inquiry->stopped) { /* too soon to tell the accused from the rest */
    withdraw_all(inquiry);
  } else if (all_lose) {
    blame_all(inquiry, find_loss(inquiry));
  }
  for (size_t i = 0; i < inquiry->diagnosis->count; i++) {
    shk_conclusion_t *conclusion = &inquiry->diagnosis->conclusions[i];
    if (is_loss(conclusion)) {
      const bool has_peers = conclusion->culprit != SHK_CULPRIT_ALL && inquiry->node_count > 2;
      conclusion->symptom = SHK_SYMPTOM_LATENCY;
      conclusion->sending = conclusion->receiving = true;
      conclusion->expected = has_peers ? inquiry->diagnosis->typical_latency_ns : 0;
    }
  }
}
