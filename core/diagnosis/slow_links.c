#include <stdlib.h>

#include "core/diagnosis/crossings.h"
#include "core/diagnosis/retest.h"
#include "core/diagnosis/slowness.h"

enum { RECHECK_BATCHES = 8, MOST_TRIALS = 16, WORTH_RECHECKING_AGAIN = 4, FURTHER_BATCHES = 4 };

static bool looks_slow(const shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                       const shk_reading_t *reading) {
  const float worse = shk_worse_score(yardstick->symptom, reading);
  return reading->outcome == SHK_READING_DONE && shk_score_is_suspect(yardstick, worse) &&
         shk_inquiry_both_clear(inquiry, reading);
}

static int worst_first(const void *left, const void *right, void *context) {
  const shk_symptom_t symptom = *(const shk_symptom_t *)context;
  const float a = shk_worse_score(symptom, left);
  const float b = shk_worse_score(symptom, right);
  return (a > b) - (a < b);
}

static void sort_worst_first(shk_readings_t *readings, shk_symptom_t symptom) {
  if (readings->count > 1) {
    qsort_r(readings->items, readings->count, sizeof *readings->items, worst_first, &symptom);
  }
}

/* Most slow readings are lone dips, and one good reading is enough to show it, whatever else is
 * running. So they are first measured again in bulk. Moves those that stay slow to `persistent`. */
static void recheck(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                    shk_readings_t *waiting, shk_readings_t *persistent) {
  shk_batch_begin(inquiry);
  size_t left = 0;
  for (size_t i = 0; i < waiting->count; i++) {
    const shk_reading_t reading = waiting->items[i];
    if (shk_batch_add(inquiry, reading.node[0], reading.node[1]) == NULL) {
      waiting->items[left++] = reading;
    }
  }
  waiting->count = left;
  (void)shk_batch_measure(inquiry, SHK_PROBE_RECHECK);
  for (size_t i = 0; i < inquiry->batch_count; i++) {
    if (inquiry->batch[i].outcome == SHK_READING_FAILED ||
        looks_slow(inquiry, yardstick, &inquiry->batch[i])) {
      shk_inquiry_keep(inquiry, persistent, &inquiry->batch[i]);
    }
  }
}

/* The first rechecks were as crowded as the survey. What is left has the machines more to itself.
 */
static void recheck_again(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                          shk_readings_t *persistent) {
  shk_readings_t still = {0};
  recheck(inquiry, yardstick, persistent, &still);
  for (size_t i = 0; i < still.count; i++) {
    shk_inquiry_keep(inquiry, persistent, &still.items[i]);
  }
  free(still.items);
}

/* A node that slowed down late in the survey looks like a few slow links. */
static bool an_end_is_to_blame(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                               const shk_case_t *link) {
  bool blamed = false;
  for (int end = 0; end < 2; end++) {
    inquiry->nodes[link->ends[end]].standing = SHK_STANDING_SUSPECT;
  }
  for (int end = 0; end < 2; end++) {
    shk_case_t node = {.ends = {link->ends[end], SHK_NO_NODE}};
    for (int side = 0; side < shk_symptom_sides(yardstick->symptom); side++) {
      node.trials[side].state = SHK_TRIAL_OPEN;
    }
    shk_retest(inquiry, yardstick, &node, 1);
    if (shk_case_is_proven(&node) && node.charge.partners >= 2) {
      shk_inquiry_retract(inquiry, node.ends, 1);
      shk_case_close(inquiry, yardstick, &node);
      blamed = true;
    }
  }
  for (int end = 0; end < 2; end++) {
    shk_node_state_t *node = &inquiry->nodes[link->ends[end]];
    node->standing = node->standing == SHK_STANDING_SUSPECT ? SHK_STANDING_CLEAR : node->standing;
  }
  return blamed;
}

static void try_link(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick,
                     shk_reading_t reading) {
  shk_case_t link = {.ends = {reading.node[0], reading.node[1]}};
  for (int side = 0; side < shk_symptom_sides(yardstick->symptom); side++) {
    const float score = shk_score(yardstick->symptom, &reading, side);
    if (shk_score_is_suspect(yardstick, score)) {
      link.trials[side].state = SHK_TRIAL_OPEN;
      link.surveyed = score;
    }
  }
  /* With one end a suspect, the pair cannot be chosen as its own control. */
  inquiry->nodes[link.ends[1]].standing = SHK_STANDING_SUSPECT;
  shk_retest(inquiry, yardstick, &link, 1);
  inquiry->nodes[link.ends[1]].standing = SHK_STANDING_CLEAR;
  if (!shk_case_is_proven(&link) || !an_end_is_to_blame(inquiry, yardstick, &link)) {
    shk_case_close(inquiry, yardstick, &link);
  }
}

/* In a ring, a slow switch shows only as the two links by which the ring enters and leaves it. */
static void try_stretches(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  shk_groups_reset(inquiry);
  for (size_t i = 0; i < inquiry->survey.count; i++) {
    const shk_reading_t *reading = &inquiry->survey.items[i];
    if (reading->outcome == SHK_READING_DONE && shk_inquiry_both_clear(inquiry, reading) &&
        !looks_slow(inquiry, yardstick, reading)) {
      shk_groups_join(inquiry, reading);
    }
  }
  shk_groups_t list = shk_groups_list(inquiry);
  for (uint32_t i = 1; i < list.count && i <= MOST_TRIALS; i++) {
    const shk_crossing_t alone = {.group = list.groups[i], .load = 1, .allowance = 1};
    shk_conclusion_t charge = {
        .culprit = SHK_CULPRIT_GROUP,
        .symptom = yardstick->symptom,
        .proof = SHK_PROOF_ALONE,
        .nodes = alone.group.nodes,
        .node_count = alone.group.count,
        .ambiguous = list.count == 2 && alone.group.count == list.groups[0].count};
    if (shk_crossing_try(inquiry, yardstick, &alone, &charge)) {
      shk_inquiry_conclude(inquiry, &charge);
    }
  }
  shk_groups_free(&list);
}

static bool is_explained(const shk_inquiry_t *inquiry, const shk_reading_t *reading) {
  const shk_diagnosis_t *diagnosis = inquiry->diagnosis;
  for (size_t i = 0; i < diagnosis->count; i++) {
    const shk_conclusion_t *known = &diagnosis->conclusions[i];
    if (known->culprit == SHK_CULPRIT_LINK && known->proof != SHK_PROOF_NONE &&
        known->nodes[0] == reading->node[0] && known->nodes[1] == reading->node[1]) {
      return true;
    }
  }
  return !shk_inquiry_both_clear(inquiry, reading);
}

void shk_slow_links_examine(shk_inquiry_t *inquiry, const shk_yardstick_t *yardstick) {
  shk_readings_t waiting = {0};
  shk_readings_t persistent = {0};
  for (size_t i = 0; i < inquiry->survey.count; i++) {
    if (looks_slow(inquiry, yardstick, &inquiry->survey.items[i])) {
      shk_inquiry_keep(inquiry, &waiting, &inquiry->survey.items[i]);
    }
  }
  sort_worst_first(&waiting, yardstick->symptom);
  /* A longer survey has more dips, and can spare more time for them. */
  const size_t batches =
      RECHECK_BATCHES + (inquiry->survey.count / 8 / ((size_t)inquiry->node_count + 1));
  for (size_t batch = 0; batch < batches && waiting.count > 0; batch++) {
    recheck(inquiry, yardstick, &waiting, &persistent);
  }
  inquiry->diagnosis->passed_over += waiting.count;

  for (int batch = 0; batch < FURTHER_BATCHES && persistent.count >= WORTH_RECHECKING_AGAIN;
       batch++) {
    recheck_again(inquiry, yardstick, &persistent);
  }
  if (persistent.count >= 2) {
    try_stretches(inquiry, yardstick);
  }
  sort_worst_first(&persistent, yardstick->symptom);
  for (size_t i = 0, trials = 0; i < persistent.count; i++) {
    if (is_explained(inquiry, &persistent.items[i])) {
      continue;
    }
    if (trials++ < MOST_TRIALS) {
      try_link(inquiry, yardstick, persistent.items[i]);
    } else {
      inquiry->diagnosis->passed_over++;
    }
  }
  free(waiting.items);
  free(persistent.items);
}
