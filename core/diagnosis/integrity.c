#include "core/diagnosis/integrity.h"

#include <math.h>
#include <stdlib.h>

enum { FOLLOW_UPS = 3, PLAIN_AFTER = 4 };

/* Below this chance, clean meetings among the accused were no luck. */
#define NO_COINCIDENCE 0.01

static int by_nodes(const void *left, const void *right) {
  const uint32_t *a = ((const shk_reading_t *)left)->node;
  const uint32_t *b = ((const shk_reading_t *)right)->node;
  const int end = a[0] == b[0] ? 1 : 0;
  return (a[end] > b[end]) - (a[end] < b[end]);
}

/* Leaves one reading for each pair, with the lower node first. */
static void merge_repeats(shk_readings_t *garbled) {
  for (size_t i = 0; i < garbled->count; i++) {
    const shk_reading_t was = garbled->items[i];
    const int lower = was.node[0] < was.node[1] ? 0 : 1;
    garbled->items[i] = (shk_reading_t){.node = {was.node[lower], was.node[1 - lower]},
                                        .incident = was.incident,
                                        .garbled = {was.garbled[lower], was.garbled[1 - lower]}};
  }
  qsort(garbled->items, garbled->count, sizeof *garbled->items, by_nodes);
  size_t kept = 0;
  for (size_t i = 1; i < garbled->count; i++) {
    shk_reading_t *last = &garbled->items[kept];
    const shk_reading_t *next = &garbled->items[i];
    if (by_nodes(last, next) == 0) {
      last->garbled[0] = last->garbled[0] || next->garbled[0];
      last->garbled[1] = last->garbled[1] || next->garbled[1];
      last->incident = SHK_MAX(last->incident, next->incident);
    } else {
      garbled->items[++kept] = *next;
    }
  }
  garbled->count = kept + 1;
}

/* Sets each node's strikes to the number of partners that it has had wrong data with. Returns the
 * node with the most. */
static uint32_t count_strikes(shk_inquiry_t *inquiry) {
  shk_node_state_t *nodes = inquiry->nodes;
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    nodes[node].strikes = 0;
  }
  uint32_t worst = 0;
  for (size_t i = 0; i < inquiry->garbled.count; i++) {
    for (int end = 0; end < 2; end++) {
      const uint32_t node = inquiry->garbled.items[i].node[end];
      nodes[node].strikes++;
      worst = nodes[node].strikes > nodes[worst].strikes ? node : worst;
    }
  }
  return worst;
}

static bool is_bystander(const shk_inquiry_t *inquiry, uint32_t node) {
  return inquiry->nodes[node].standing != SHK_STANDING_BLAMED &&
         inquiry->nodes[node].strikes < PLAIN_AFTER;
}

/* Where neither end of a pair is plainly the cause, both meet other nodes. */
static void follow_up(shk_inquiry_t *inquiry, uint32_t turn) {
  (void)count_strikes(inquiry);
  shk_batch_begin(inquiry);
  for (size_t i = 0; i < inquiry->garbled.count; i++) {
    const uint32_t *ends = inquiry->garbled.items[i].node;
    const uint32_t node = ends[turn % 2];
    if (is_bystander(inquiry, ends[0]) && is_bystander(inquiry, ends[1]) &&
        shk_batch_can_seat(inquiry, node)) {
      (void)shk_batch_add(inquiry, node,
                          shk_batch_find_partner(inquiry, node, turn / 2, is_bystander));
    }
  }
  (void)shk_batch_measure(inquiry, SHK_PROBE_CONFIRM);
  merge_repeats(&inquiry->garbled);
}

/* Takes the node's readings out of the garbled ones, as evidence. */
static shk_conclusion_t take_evidence(shk_readings_t *garbled, uint32_t node) {
  shk_conclusion_t charge = {.symptom = SHK_SYMPTOM_CORRUPT, .proof = SHK_PROOF_SIDE_BY_SIDE};
  size_t left = 0;
  for (size_t i = 0; i < garbled->count; i++) {
    const shk_reading_t reading = garbled->items[i];
    if (reading.node[0] != node && reading.node[1] != node) {
      garbled->items[left++] = reading;
      continue;
    }
    const int own = reading.node[0] == node ? 0 : 1;
    charge.sending = charge.sending || reading.garbled[own];
    charge.receiving = charge.receiving || reading.garbled[1 - own];
    charge.incident = charge.incident == 0 ? reading.incident : charge.incident;
    shk_conclusion_add_witness(&charge, reading.node[1 - own]);
  }
  charge.partners = (uint32_t)(garbled->count - left);
  garbled->count = left;
  return charge;
}

/* Nodes behind a corrupting switch send wrong data to most others, and never to each other. */
static bool are_clean_together(const shk_inquiry_t *inquiry, const bool *accused) {
  double inside = 0;
  double across = 0;
  double garbled_across = 0;
  for (size_t i = 0; i < inquiry->survey.count; i++) {
    const shk_reading_t *reading = &inquiry->survey.items[i];
    const bool garbled = reading->garbled[0] || reading->garbled[1];
    if (accused[reading->node[0]] && accused[reading->node[1]]) {
      if (garbled) {
        return false;
      }
      inside += reading->outcome == SHK_READING_DONE ? 1 : 0;
    } else if (accused[reading->node[0]] || accused[reading->node[1]]) {
      across++;
      garbled_across += garbled ? 1 : 0;
    }
  }
  return across > 0 && pow(1 - (garbled_across / across), inside) < NO_COINCIDENCE;
}

static void regroup(shk_inquiry_t *inquiry, uint32_t *blamed, uint32_t count) {
  bool *accused = shk_inquiry_allocate(inquiry, inquiry->node_count, sizeof *accused);
  if (accused == NULL) {
    return;
  }
  for (uint32_t i = 0; i < count; i++) {
    accused[blamed[i]] = true;
  }
  if (are_clean_together(inquiry, accused)) {
    shk_conclusion_t charge = inquiry->diagnosis->conclusions[inquiry->diagnosis->count - 1];
    charge.culprit = SHK_CULPRIT_GROUP;
    charge.nodes = blamed;
    charge.node_count = count;
    charge.ambiguous = 2 * count >= inquiry->node_count;
    shk_inquiry_retract(inquiry, blamed, count);
    shk_inquiry_conclude(inquiry, &charge);
  }
  free(accused);
}

/* Wrong bytes can also break a transfer or slow it, so corruption replaces other charges. */
static void blame_nodes(shk_inquiry_t *inquiry) {
  uint32_t *blamed = shk_inquiry_allocate(inquiry, inquiry->node_count, sizeof *blamed);
  if (blamed == NULL) {
    return;
  }
  uint32_t count = 0;
  for (uint32_t node = count_strikes(inquiry); inquiry->nodes[node].strikes >= 2;
       node = count_strikes(inquiry)) {
    shk_conclusion_t charge = take_evidence(&inquiry->garbled, node);
    blamed[count] = node;
    charge.nodes = &blamed[count++];
    charge.node_count = 1;
    shk_inquiry_retract(inquiry, charge.nodes, 1);
    shk_inquiry_conclude(inquiry, &charge);
  }
  if (count >= 2 && !inquiry->out_of_memory) {
    regroup(inquiry, blamed, count);
  }
  free(blamed);
}

void shk_integrity_examine(shk_inquiry_t *inquiry) {
  if (inquiry->garbled.count == 0) {
    return;
  }
  merge_repeats(&inquiry->garbled);
  for (uint32_t turn = 0; turn < 2 * FOLLOW_UPS && inquiry->node_count > 2; turn++) {
    follow_up(inquiry, turn);
  }
  blame_nodes(inquiry);
  while (inquiry->garbled.count > 0) {
    shk_reading_t reading = inquiry->garbled.items[0];
    shk_conclusion_t charge = take_evidence(&inquiry->garbled, reading.node[0]);
    charge.culprit = SHK_CULPRIT_LINK;
    charge.ambiguous = inquiry->stopped && inquiry->node_count > 2;
    charge.nodes = reading.node;
    charge.node_count = 2;
    shk_inquiry_conclude(inquiry, &charge);
  }
}
