#include "core/diagnosis/reach.h"

#include <stdlib.h>

#include "core/diagnosis/groups.h"

enum { STRIKES = 2, MOST_LINK_BATCHES = 4, CROSSINGS = 3 };

void shk_reach_note(shk_inquiry_t *inquiry, const shk_reading_t *reading) {
  for (int side = 0; side < 2; side++) {
    shk_node_state_t *node = &inquiry->nodes[reading->node[side]];
    if (reading->outcome == SHK_READING_DONE) {
      node->strikes = 0;
      node->good_partner = reading->node[1 - side];
    } else if (reading->outcome == SHK_READING_FAILED) {
      node->strikes++;
    }
  }
}

static bool is_working(const shk_inquiry_t *inquiry, uint32_t node) {
  return node != SHK_NO_NODE && inquiry->nodes[node].standing == SHK_STANDING_CLEAR &&
         inquiry->diagnosis->measured[node];
}

static bool is_doubted(const shk_inquiry_t *inquiry, uint32_t node) {
  return inquiry->criteria->doubted != NULL && inquiry->criteria->doubted[node];
}

/* Its last good partner comes first: that one may be on its side of a break. */
static uint32_t choose_witness(const shk_inquiry_t *inquiry, uint32_t node,
                               const shk_conclusion_t *charge) {
  uint32_t witness = inquiry->nodes[node].good_partner;
  if (charge->witness_count == 0 && is_working(inquiry, witness) &&
      shk_batch_can_seat(inquiry, witness)) {
    return witness;
  }
  witness = shk_batch_find_partner(inquiry, node, 0, is_working);
  if (charge->witness_count > 0 && witness == charge->witnesses[0]) {
    witness = shk_batch_find_partner(inquiry, node, 1, is_working);
  }
  return witness;
}

typedef struct {
  uint32_t node;
  uint32_t attempts;
  const shk_reading_t *reading;
  shk_conclusion_t charge;
} hearing_t;

static void weigh(shk_inquiry_t *inquiry, hearing_t *hearing) {
  const shk_reading_t *reading = hearing->reading;
  shk_node_state_t *node = &inquiry->nodes[hearing->node];
  hearing->attempts++;
  if (reading->outcome != SHK_READING_FAILED) {
    node->standing = SHK_STANDING_CLEAR;
    shk_reach_note(inquiry, reading);
    return;
  }
  shk_conclusion_add_witness(&hearing->charge, reading->node[1]);
  shk_conclusion_cite(&hearing->charge, reading);
  if (hearing->attempts == 2 || is_doubted(inquiry, hearing->node)) {
    shk_inquiry_retract(inquiry, &hearing->node, 1);
    shk_inquiry_conclude(inquiry, &hearing->charge);
  }
}

/* One batch of the hearings that have had so many attempts. Returns whether there was any. */
static bool hear(shk_inquiry_t *inquiry, hearing_t *hearings, uint32_t count, uint32_t attempts) {
  shk_batch_begin(inquiry);
  for (uint32_t i = 0; i < count; i++) {
    hearing_t *hearing = &hearings[i];
    hearing->reading = NULL;
    if (hearing->attempts == attempts &&
        inquiry->nodes[hearing->node].standing == SHK_STANDING_SUSPECT) {
      hearing->reading = shk_batch_add(inquiry, hearing->node,
                                       choose_witness(inquiry, hearing->node, &hearing->charge));
    }
  }
  if (inquiry->batch_count == 0 ||
      !shk_batch_measure(inquiry, attempts == 0 ? SHK_PROBE_RECHECK : SHK_PROBE_CONFIRM)) {
    return false;
  }
  for (uint32_t i = 0; i < count; i++) {
    if (hearings[i].reading != NULL) {
      weigh(inquiry, &hearings[i]);
    }
  }
  return true;
}

/* Blames or clears each suspect. */
static void try_suspects(shk_inquiry_t *inquiry, uint32_t count) {
  hearing_t *hearings = shk_inquiry_allocate(inquiry, count, sizeof *hearings);
  if (hearings == NULL) {
    return;
  }
  for (uint32_t node = 0, i = 0; node < inquiry->node_count && i < count; node++) {
    if (inquiry->nodes[node].standing == SHK_STANDING_SUSPECT) {
      hearing_t *hearing = &hearings[i++];
      hearing->node = node;
      hearing->charge = (shk_conclusion_t){.culprit = SHK_CULPRIT_NODE,
                                           .symptom = SHK_SYMPTOM_UNREACHABLE,
                                           .proof = SHK_PROOF_ALONE,
                                           .nodes = &hearing->node,
                                           .node_count = 1};
    }
  }
  for (uint32_t attempts = 0; attempts < 2;) {
    attempts += hear(inquiry, hearings, count, attempts) ? 0 : 1;
  }
  for (uint32_t i = 0; i < count; i++) {
    shk_node_state_t *node = &inquiry->nodes[hearings[i].node];
    node->standing = node->standing == SHK_STANDING_SUSPECT ? SHK_STANDING_CLEAR : node->standing;
  }
  free(hearings);
}

static uint32_t suspect(shk_inquiry_t *inquiry, uint32_t node) {
  if (!shk_inquiry_is_clear(inquiry, node)) {
    return 0;
  }
  inquiry->nodes[node].standing = SHK_STANDING_SUSPECT;
  return 1;
}

void shk_reach_examine_nodes(shk_inquiry_t *inquiry) {
  uint32_t count = 0;
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    if (inquiry->nodes[node].strikes >= (is_doubted(inquiry, node) ? 1 : STRIKES)) {
      count += suspect(inquiry, node);
    }
  }
  if (count > 0) {
    try_suspects(inquiry, count);
  }
}

static void conclude_group(shk_inquiry_t *inquiry, shk_culprit_t culprit, shk_group_t group,
                           bool ambiguous) {
  shk_conclusion_t conclusion = {.culprit = culprit,
                                 .symptom = SHK_SYMPTOM_UNREACHABLE,
                                 .proof = SHK_PROOF_SIDE_BY_SIDE,
                                 .nodes = group.nodes,
                                 .node_count = group.count,
                                 .ambiguous = ambiguous};
  shk_conclusion_cite(&conclusion, &inquiry->batch[0]);
  for (size_t i = 0; i < inquiry->batch_count && culprit == SHK_CULPRIT_GROUP; i++) {
    shk_conclusion_add_witness(&conclusion, inquiry->batch[i].node[1]);
  }
  shk_inquiry_retract(inquiry, group.nodes, group.count);
  shk_inquiry_conclude(inquiry, &conclusion);
}

static bool batch_fails(shk_inquiry_t *inquiry) {
  bool failed = inquiry->batch_count > 0 && shk_batch_measure(inquiry, SHK_PROBE_CONFIRM);
  for (size_t i = 0; i < inquiry->batch_count; i++) {
    failed = failed && inquiry->batch[i].outcome == SHK_READING_FAILED;
  }
  return failed;
}

bool shk_reach_is_hopeless(shk_inquiry_t *inquiry) {
  shk_group_t all = {.nodes = shk_inquiry_allocate(inquiry, inquiry->node_count, sizeof(uint32_t))};
  if (all.nodes == NULL) {
    return false;
  }
  shk_batch_begin(inquiry);
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    if (shk_inquiry_is_clear(inquiry, node)) {
      all.nodes[all.count++] = node;
      if (all.count % 2 == 0) {
        (void)shk_batch_add(inquiry, all.nodes[all.count - 2], node);
      }
    }
  }
  const bool hopeless = all.count > 2 && batch_fails(inquiry);
  if (hopeless) {
    conclude_group(inquiry, SHK_CULPRIT_ALL, all, false);
  }
  free(all.nodes);
  return hopeless;
}

/* What a blamed node did before its cable was pulled shows nothing, so those are measured anew. */
static void join_what_works(shk_inquiry_t *inquiry) {
  for (size_t i = 0; i < inquiry->survey.count; i++) {
    const shk_reading_t *reading = &inquiry->survey.items[i];
    if (reading->outcome == SHK_READING_DONE && shk_inquiry_both_clear(inquiry, reading)) {
      shk_groups_join(inquiry, reading);
    }
  }
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    const shk_reading_t last = {.node = {node, inquiry->nodes[node].good_partner}};
    if (last.node[1] != SHK_NO_NODE && shk_inquiry_both_clear(inquiry, &last)) {
      shk_groups_join(inquiry, &last);
    }
  }
}

static bool is_smooth(const shk_reading_t *reading) {
  return reading->outcome == SHK_READING_DONE && reading->stalls == 0;
}

static void join_neighbours(shk_inquiry_t *inquiry, shk_standing_t standing) {
  for (uint32_t turn = 0; turn < 2; turn++) {
    shk_groups_seat_neighbours(inquiry, standing, turn);
    (void)shk_batch_measure(inquiry, SHK_PROBE_RECHECK);
    for (size_t i = 0; i < inquiry->batch_count; i++) {
      if (is_smooth(&inquiry->batch[i])) {
        shk_groups_join(inquiry, &inquiry->batch[i]);
      }
    }
  }
}

/* Each of the other groups meets a node of this one. Returns whether any has joined it. */
static bool join_to_group(shk_inquiry_t *inquiry, const shk_groups_t *list, uint32_t host) {
  const shk_group_t group = list->groups[host];
  bool joined = false;
  shk_batch_begin(inquiry);
  for (uint32_t i = host + 1, member = 0; i < list->count && member < group.count; i++) {
    (void)shk_batch_add(inquiry, group.nodes[member++], list->groups[i].nodes[0]);
  }
  (void)shk_batch_measure(inquiry, SHK_PROBE_RECHECK);
  for (size_t i = 0; i < inquiry->batch_count; i++) {
    if (is_smooth(&inquiry->batch[i])) {
      shk_groups_join(inquiry, &inquiry->batch[i]);
      joined = true;
    }
  }
  return joined;
}

/* Neighbours alone leave the healthy nodes on the two sides of a bad switch apart, and the bad
 * one's might then be the largest group. */
static void join_across(shk_inquiry_t *inquiry) {
  for (uint32_t host = 0; host < CROSSINGS;) {
    shk_groups_t list = shk_groups_list(inquiry);
    const bool worthwhile = list.count > 2 && host + 1 < list.count;
    host += worthwhile && join_to_group(inquiry, &list, host) ? 0 : 1;
    shk_groups_free(&list);
  }
}

/* A node that was blamed for failing with the far side may well work with this one. */
static void join_blamed_to_groups(shk_inquiry_t *inquiry, const shk_groups_t *list) {
  for (uint32_t i = 0; i < list->count && i < CROSSINGS; i++) {
    shk_batch_begin(inquiry);
    for (uint32_t node = 0, member = 0; node < inquiry->node_count; node++) {
      if (inquiry->nodes[node].standing == SHK_STANDING_BLAMED && member < list->groups[i].count &&
          !shk_groups_together(inquiry, node, list->groups[i].nodes[0])) {
        (void)shk_batch_add(inquiry, node, list->groups[i].nodes[member++]);
      }
    }
    (void)shk_batch_measure(inquiry, SHK_PROBE_RECHECK);
    for (size_t k = 0; k < inquiry->batch_count; k++) {
      if (is_smooth(&inquiry->batch[k])) {
        shk_groups_join(inquiry, &inquiry->batch[k]);
        shk_inquiry_retract(inquiry, inquiry->batch[k].node, 1);
        inquiry->nodes[inquiry->batch[k].node[0]].standing = SHK_STANDING_CLEAR;
      }
    }
  }
}

static void try_crossings(shk_inquiry_t *inquiry, shk_group_t group, shk_group_t largest) {
  shk_batch_begin(inquiry);
  for (uint32_t i = 0; i < CROSSINGS && i < group.count; i++) {
    (void)shk_batch_add(inquiry, group.nodes[i], largest.nodes[i]);
  }
  if (!batch_fails(inquiry)) {
    return;
  }
  conclude_group(inquiry, SHK_CULPRIT_GROUP, group, group.count == largest.count);
  /* The larger side may have been the one that was blamed, node by node. */
  shk_inquiry_retract(inquiry, largest.nodes, largest.count);
  for (uint32_t i = 0; i < largest.count; i++) {
    inquiry->nodes[largest.nodes[i]].standing = SHK_STANDING_CLEAR;
    inquiry->nodes[largest.nodes[i]].strikes = 0;
  }
}

static bool any_failed(const shk_readings_t *readings) {
  for (size_t i = 0; i < readings->count; i++) {
    if (readings->items[i].outcome == SHK_READING_FAILED) {
      return true;
    }
  }
  return false;
}

bool shk_reach_suggests_a_break(const shk_inquiry_t *inquiry) {
  uint32_t failing = 0;
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    failing += inquiry->nodes[node].strikes > 0 && shk_inquiry_is_clear(inquiry, node) ? 1 : 0;
  }
  return failing >= 4;
}

void shk_reach_examine_groups(shk_inquiry_t *inquiry) {
  const bool loses_packets = inquiry->stalled.count >= STRIKES;
  if (!loses_packets && !any_failed(&inquiry->survey)) {
    return;
  }
  shk_groups_reset(inquiry);
  if (!loses_packets) { /* or the survey's short meetings may have worked by luck */
    join_what_works(inquiry);
  }
  join_neighbours(inquiry, SHK_STANDING_CLEAR);
  join_neighbours(inquiry, SHK_STANDING_BLAMED);
  if (loses_packets) {
    join_across(inquiry);
  }
  shk_groups_t list = shk_groups_list(inquiry);
  if (list.count >= 2) {
    join_blamed_to_groups(inquiry, &list);
    shk_groups_free(&list);
    list = shk_groups_list(inquiry);
  }
  for (uint32_t i = 1; i < list.count; i++) {
    try_crossings(inquiry, list.groups[i], list.groups[0]);
  }
  shk_groups_free(&list);
}

static void conclude_links(shk_inquiry_t *inquiry, shk_readings_t *retried) {
  for (size_t i = 0; i < retried->count; i++) {
    shk_reading_t *reading = &retried->items[i];
    const bool failed = reading->outcome == SHK_READING_FAILED;
    shk_conclusion_t link = {.culprit = SHK_CULPRIT_LINK,
                             .symptom = SHK_SYMPTOM_UNREACHABLE,
                             .proof = failed ? SHK_PROOF_ALONE : SHK_PROOF_NONE,
                             .nodes = reading->node,
                             .node_count = 2};
    shk_conclusion_cite(&link, reading);
    if (shk_inquiry_both_clear(inquiry, reading)) {
      shk_inquiry_conclude(inquiry, &link);
    }
  }
}

/* A pair that fails again is a link only if both its ends still work with others. One that works
 * this time may have been too slow for the survey, and is judged with the rest. Returns whether any
 * failed. */
static bool retry_batch(shk_inquiry_t *inquiry) {
  shk_readings_t retried = {0};
  uint32_t suspects = 0;
  (void)shk_batch_measure(inquiry, SHK_PROBE_CONFIRM);
  for (size_t i = 0; i < inquiry->batch_count; i++) {
    const shk_reading_t *reading = &inquiry->batch[i];
    shk_inquiry_keep(inquiry, &retried, reading);
    if (reading->outcome == SHK_READING_FAILED) {
      suspects += suspect(inquiry, reading->node[0]) + suspect(inquiry, reading->node[1]);
    } else if (reading->outcome == SHK_READING_DONE) {
      shk_inquiry_keep(inquiry, &inquiry->survey, reading);
      inquiry->diagnosis->pairs_done++;
    }
  }
  try_suspects(inquiry, suspects);
  conclude_links(inquiry, &retried);
  free(retried.items);
  return suspects > 0;
}

/* Only batches that fail count towards the limit, so what is passed over never hides in a pass. */
void shk_reach_examine_links(shk_inquiry_t *inquiry) {
  for (int failures = 0; !inquiry->stopped; failures += retry_batch(inquiry) ? 1 : 0) {
    shk_batch_begin(inquiry);
    for (size_t i = 0; i < inquiry->survey.count; i++) {
      shk_reading_t *reading = &inquiry->survey.items[i];
      if (reading->outcome != SHK_READING_FAILED || !shk_inquiry_both_clear(inquiry, reading)) {
        continue;
      }
      if (failures == MOST_LINK_BATCHES) {
        inquiry->diagnosis->passed_over++;
      } else if (shk_batch_add(inquiry, reading->node[0], reading->node[1]) != NULL) {
        reading->outcome = SHK_READING_MISSED; /* dealt with */
      }
    }
    if (inquiry->batch_count == 0) {
      return;
    }
  }
}
