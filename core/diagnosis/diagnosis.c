#include "core/diagnosis/diagnosis.h"

#include <stdlib.h>

#include "core/diagnosis/integrity.h"
#include "core/diagnosis/loss.h"
#include "core/diagnosis/reach.h"
#include "core/diagnosis/slowness.h"

/* In so many rounds, any two working nodes of up to four have met. */
enum { ROUNDS_WITHOUT_CONTACT = 3 };

static void survey_pairs(shk_inquiry_t *inquiry, const shk_pair_t *pairs, uint32_t count) {
  shk_batch_begin(inquiry);
  for (uint32_t i = 0; i < count; i++) {
    const shk_reading_t pair = {.node = {pairs[i].node[0], pairs[i].node[1]}};
    if (shk_inquiry_both_clear(inquiry, &pair)) {
      (void)shk_batch_add(inquiry, pair.node[0], pair.node[1]);
    }
  }
  (void)shk_batch_measure(inquiry, SHK_PROBE_SURVEY);
  for (size_t i = 0; i < inquiry->batch_count; i++) {
    const shk_reading_t *reading = &inquiry->batch[i];
    if (reading->outcome != SHK_READING_MISSED) {
      shk_inquiry_keep(inquiry, &inquiry->survey, reading);
      shk_reach_note(inquiry, reading);
    }
    inquiry->diagnosis->pairs_done += reading->outcome == SHK_READING_DONE ? 1 : 0;
  }
}

static void survey(shk_inquiry_t *inquiry, const shk_schedule_t *schedule, bool serial) {
  shk_pair_t *pairs = shk_inquiry_allocate(inquiry, schedule->nodes / 2, sizeof *pairs);
  const uint32_t rounds = shk_schedule_rounds(schedule);
  bool sought_groups = false;
  for (uint32_t round = 0; round < rounds && pairs != NULL && !inquiry->stopped; round++) {
    const uint32_t count = shk_schedule_round(schedule, round, pairs);
    const uint32_t at_once = serial ? 1 : count;
    for (uint32_t first = 0; first < count; first += at_once) {
      survey_pairs(inquiry, pairs + first, at_once);
    }
    if (!sought_groups && shk_reach_suggests_a_break(inquiry)) {
      shk_reach_examine_groups(inquiry);
      sought_groups = true;
    }
    if (inquiry->diagnosis->pairs_done > 0) {
      shk_reach_examine_nodes(inquiry);
    } else if (round + 1 == SHK_MIN(rounds, (uint32_t)ROUNDS_WITHOUT_CONTACT) &&
               shk_reach_is_hopeless(inquiry)) {
      break;
    }
  }
  free(pairs);
}

/* What explains most goes first. Latency follows bandwidth, since a narrow link lengthens it too.
 */
static void follow_up(shk_inquiry_t *inquiry) {
  shk_reach_examine_groups(inquiry);
  shk_yardstick_t bandwidth = shk_slow_nodes_examine(inquiry, SHK_SYMPTOM_BANDWIDTH);
  shk_slow_switches_examine(inquiry, &bandwidth);
  const shk_yardstick_t latency = shk_slow_nodes_examine(inquiry, SHK_SYMPTOM_LATENCY);
  shk_reach_examine_links(inquiry);
  if (bandwidth.reference == 0) { /* only the retries have worked */
    bandwidth = shk_slow_nodes_examine(inquiry, SHK_SYMPTOM_BANDWIDTH);
  }
  shk_slow_links_examine(inquiry, &bandwidth);
  shk_slow_links_examine(inquiry, &latency);
  shk_loss_examine(inquiry, &latency);
  shk_slow_cluster_examine(inquiry, &bandwidth);
  shk_slow_cluster_examine(inquiry, &latency);
  shk_integrity_examine(inquiry);
  shk_inquiry_drop_idle_notes(inquiry);
}

/* Leaf by leaf, and then those that the topology lacks. */
static void order_nodes(shk_inquiry_t *inquiry) {
  const shk_switches_t *switches = inquiry->criteria->switches;
  uint32_t *order = inquiry->order;
  uint32_t placed = 0;
  for (uint32_t i = 0; switches != NULL && i < switches->count; i++) {
    for (uint32_t k = 0; k < switches->items[i].host_count; k++) {
      const uint32_t node = switches->items[i].hosts[k];
      if (!inquiry->nodes[node].set_aside) {
        inquiry->nodes[node].set_aside = true;
        order[placed++] = node;
      }
    }
  }
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    if (!inquiry->nodes[node].set_aside) {
      order[placed++] = node;
    }
    inquiry->nodes[node] = (shk_node_state_t){.good_partner = SHK_NO_NODE};
  }
}

shk_status_t shk_diagnose(const shk_schedule_t *schedule, bool serial,
                          const shk_criteria_t *criteria, const shk_prober_t *prober,
                          shk_diagnosis_t *out) {
  *out = (shk_diagnosis_t){0};
  const uint32_t count = schedule->nodes;
  shk_inquiry_t inquiry = {
      .node_count = count, .criteria = criteria, .prober = prober, .diagnosis = out};
  inquiry.nodes = shk_inquiry_allocate(&inquiry, count, sizeof *inquiry.nodes);
  inquiry.batch = shk_inquiry_allocate(&inquiry, count / 2, sizeof *inquiry.batch);
  out->measured = shk_inquiry_allocate(&inquiry, count, sizeof *out->measured);
  inquiry.order = shk_inquiry_allocate(&inquiry, count, sizeof *inquiry.order);
  if (count >= 2 && inquiry.nodes != NULL && inquiry.batch != NULL && out->measured != NULL &&
      inquiry.order != NULL) {
    order_nodes(&inquiry);
    survey(&inquiry, schedule, serial);
    follow_up(&inquiry);
  }
  out->finished = !inquiry.stopped;
  free(inquiry.nodes);
  free(inquiry.order);
  free(inquiry.batch);
  free(inquiry.survey.items);
  free(inquiry.garbled.items);
  free(inquiry.stalled.items);
  return inquiry.out_of_memory ? SHK_ERR_NO_MEMORY : SHK_OK;
}

void shk_diagnosis_free(shk_diagnosis_t *diagnosis) {
  for (size_t i = 0; i < diagnosis->count; i++) {
    free(diagnosis->conclusions[i].nodes);
  }
  free(diagnosis->conclusions);
  free(diagnosis->measured);
  *diagnosis = (shk_diagnosis_t){0};
}
