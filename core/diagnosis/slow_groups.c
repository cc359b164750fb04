#include <stdlib.h>
#include <string.h>

#include "core/diagnosis/crossings.h"
#include "core/diagnosis/slowness.h"

enum { FIRST_TURNS = 4, TURNS_WITH_GROUPS = 10, OFFERS = 3 };

static bool both_suspect(const shk_inquiry_t *inquiry, const shk_reading_t *reading) {
  return inquiry->nodes[reading->node[0]].standing == SHK_STANDING_SUSPECT &&
         inquiry->nodes[reading->node[1]].standing == SHK_STANDING_SUSPECT;
}

static bool join_in_survey(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  bool joined = false;
  for (size_t i = 0; i < inquiry->survey.count; i++) {
    const shk_reading_t *reading = &inquiry->survey.items[i];
    if (both_suspect(inquiry, reading) && shk_reading_is_good(yardstick, reading)) {
      shk_groups_join(inquiry, reading);
      joined = true;
    }
  }
  return joined;
}

/* For retests: they are few, so a lower bar lets in no slow node by chance. */
static bool is_fast_enough(const shk_yardstick_t *yardstick, const shk_reading_t *reading) {
  return reading->outcome == SHK_READING_DONE &&
         !shk_score_is_suspect(yardstick, shk_worse_score(yardstick->symptom, reading));
}

static bool join_neighbours(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                            uint32_t turn) {
  bool joined = false;
  shk_groups_seat_neighbours(inquiry, SHK_STANDING_SUSPECT, turn);
  (void)shk_batch_measure(inquiry, SHK_PROBE_RECHECK);
  for (size_t i = 0; i < inquiry->batch_count; i++) {
    if (is_fast_enough(yardstick, &inquiry->batch[i])) {
      shk_groups_join(inquiry, &inquiry->batch[i]);
      joined = true;
    }
  }
  return joined;
}

/* A sampled survey seldom pairs two nodes of one switch, so suspects also meet their neighbours.
 * Where there are groups it takes more turns, or a bad node or a dip would split one in two. */
static shk_groups_t find_groups(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  shk_groups_reset(inquiry);
  bool any = join_in_survey(inquiry, yardstick);
  for (uint32_t turn = 0; turn < (any ? TURNS_WITH_GROUPS : FIRST_TURNS); turn++) {
    any = join_neighbours(inquiry, yardstick, turn) || any;
  }
  return shk_groups_list(inquiry);
}

static void set_standing(shk_inquiry_t *inquiry, shk_group_t group, shk_standing_t standing) {
  for (uint32_t i = 0; i < group.count; i++) {
    inquiry->nodes[group.nodes[i]].standing = standing;
  }
}

/* A switch that has lost one of its uplinks carries a single pair as well as ever. Where there is a
 * topology, the trial under load is left to the stage that can compare switches. */
static shk_conclusion_t try_group(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                                  shk_group_t group) {
  shk_conclusion_t charge = {.culprit = SHK_CULPRIT_GROUP,
                             .symptom = yardstick->symptom,
                             .nodes = group.nodes,
                             .node_count = group.count};
  const shk_crossing_t alone = {.group = group, .load = 1, .allowance = 1};
  const shk_crossing_t loaded = {
      .group = group, .load = group.count, .allowance = (float)inquiry->criteria->oversubscription};
  if (shk_crossing_try(inquiry, yardstick, &alone, &charge)) {
    charge.proof = SHK_PROOF_ALONE;
  } else if (yardstick->symptom == SHK_SYMPTOM_BANDWIDTH && inquiry->criteria->switches == NULL &&
             shk_crossing_try(inquiry, yardstick, &loaded, &charge)) {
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

bool shk_slow_groups_examine(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  shk_groups_t list = find_groups(inquiry, yardstick);
  /* When nearly everyone is in some group, the largest has to stand for the healthy. */
  const bool divided = list.count > 0 && count_clear(inquiry) < 2;
  bool found = false;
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
    found = found || charge.proof != SHK_PROOF_NONE;
  }
  shk_groups_free(&list);
  return found;
}

/* Each suspect that has not yet had its meetings with the group meets one of its nodes. */
static bool offer_places(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                         shk_conclusion_t *group, uint32_t *offered) {
  shk_batch_begin(inquiry);
  for (uint32_t node = 0, seats = 0; node < inquiry->node_count && seats < group->node_count;
       node++) {
    if (inquiry->nodes[node].standing == SHK_STANDING_SUSPECT && offered[node] < OFFERS) {
      offered[node]++;
      (void)shk_batch_add(inquiry, node, group->nodes[seats++]);
    }
  }
  if (inquiry->batch_count == 0 || !shk_batch_measure(inquiry, SHK_PROBE_RECHECK)) {
    return false;
  }
  for (size_t i = 0; i < inquiry->batch_count; i++) {
    if (is_fast_enough(yardstick, &inquiry->batch[i])) {
      shk_inquiry_enlarge(inquiry, group, inquiry->batch[i].node[0]);
    }
  }
  return true;
}

void shk_slow_groups_adopt(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  uint32_t *offered = shk_inquiry_allocate(inquiry, inquiry->node_count, sizeof *offered);
  for (size_t i = 0; i < inquiry->diagnosis->count && offered != NULL; i++) {
    shk_conclusion_t *group = &inquiry->diagnosis->conclusions[i];
    bool offering = group->culprit == SHK_CULPRIT_GROUP && group->proof != SHK_PROOF_NONE &&
                    group->symptom == yardstick->symptom;
    memset(offered, 0, inquiry->node_count * sizeof *offered);
    while (offering) {
      offering = offer_places(inquiry, yardstick, group, offered);
    }
  }
  free(offered);
}
