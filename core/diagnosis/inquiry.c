#include "core/diagnosis/inquiry.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"

static void *stop_if_null(shk_inquiry_t *inquiry, void *memory) {
  if (memory == NULL) {
    inquiry->stopped = true;
    inquiry->out_of_memory = true;
  }
  return memory;
}

void *shk_inquiry_allocate(shk_inquiry_t *inquiry, size_t count, size_t size) {
  return stop_if_null(inquiry, calloc(SHK_MAX(count, 1U), size));
}

void shk_inquiry_keep(shk_inquiry_t *inquiry, shk_readings_t *list, const shk_reading_t *reading) {
  shk_reading_t *grown = stop_if_null(
      inquiry, shk_array_reserve(list->items, &list->capacity, list->count + 1, sizeof *grown));
  if (grown != NULL) {
    list->items = grown;
    list->items[list->count++] = *reading;
  }
}

static bool is_present(const shk_inquiry_t *inquiry, uint32_t node) {
  return inquiry->prober->is_present(inquiry->prober->context, node);
}

bool shk_inquiry_is_clear(const shk_inquiry_t *inquiry, uint32_t node) {
  return inquiry->nodes[node].standing == SHK_STANDING_CLEAR && is_present(inquiry, node);
}

bool shk_inquiry_both_clear(const shk_inquiry_t *inquiry, const shk_reading_t *reading) {
  return shk_inquiry_is_clear(inquiry, reading->node[0]) &&
         shk_inquiry_is_clear(inquiry, reading->node[1]);
}

void shk_batch_begin(shk_inquiry_t *inquiry) {
  inquiry->batch_count = 0;
  inquiry->batch_number++;
}

bool shk_batch_can_seat(const shk_inquiry_t *inquiry, uint32_t node) {
  return node != SHK_NO_NODE && inquiry->nodes[node].seated_in != inquiry->batch_number &&
         is_present(inquiry, node);
}

const shk_reading_t *shk_batch_add(shk_inquiry_t *inquiry, uint32_t first, uint32_t second) {
  if (first == second || !shk_batch_can_seat(inquiry, first) ||
      !shk_batch_can_seat(inquiry, second)) {
    return NULL;
  }
  inquiry->nodes[first].seated_in = inquiry->batch_number;
  inquiry->nodes[second].seated_in = inquiry->batch_number;
  shk_reading_t *reading = &inquiry->batch[inquiry->batch_count++];
  *reading = (shk_reading_t){.node = {first, second}};
  return reading;
}

bool shk_batch_measure(shk_inquiry_t *inquiry, shk_probe_t purpose) {
  if (inquiry->stopped || inquiry->batch_count == 0) {
    return !inquiry->stopped;
  }
  const shk_prober_t *prober = inquiry->prober;
  if (!prober->measure(prober->context, purpose, inquiry->batch, inquiry->batch_count)) {
    inquiry->stopped = true;
  }
  for (size_t i = 0; i < inquiry->batch_count; i++) {
    const shk_reading_t *reading = &inquiry->batch[i];
    if (reading->garbled[0] || reading->garbled[1]) {
      shk_inquiry_keep(inquiry, &inquiry->garbled, reading);
    }
    if (reading->stalls > 0) {
      shk_inquiry_keep(inquiry, &inquiry->stalled, reading);
    }
    if (reading->outcome == SHK_READING_DONE) {
      inquiry->diagnosis->measured[reading->node[0]] = true;
      inquiry->diagnosis->measured[reading->node[1]] = true;
    }
  }
  return !inquiry->stopped;
}

uint32_t shk_batch_find_partner(const shk_inquiry_t *inquiry, uint32_t node, uint32_t turn,
                                shk_node_test_fn *test) {
  for (int lap = 0; lap < 2; lap++) {
    uint32_t found = 0;
    for (uint32_t step = 2; step < 2 * inquiry->node_count; step++) {
      /* Below node 0 this wraps round to a number that is out of range. */
      const uint32_t other = step % 2 == 0 ? node + (step / 2) : node - (step / 2);
      if (other < inquiry->node_count && shk_batch_can_seat(inquiry, other) &&
          test(inquiry, other) && found++ == turn) {
        return other;
      }
    }
    if (found == 0) {
      break;
    }
    turn %= found;
  }
  return SHK_NO_NODE;
}

static void change_standing(shk_inquiry_t *inquiry, const shk_conclusion_t *conclusion) {
  if (conclusion->proof == SHK_PROOF_NONE || conclusion->culprit == SHK_CULPRIT_LINK) {
    return;
  }
  for (uint32_t i = 0; i < conclusion->node_count; i++) {
    inquiry->nodes[conclusion->nodes[i]].standing =
        conclusion->culprit == SHK_CULPRIT_NODE ? SHK_STANDING_BLAMED : SHK_STANDING_GROUPED;
  }
}

void shk_inquiry_conclude(shk_inquiry_t *inquiry, const shk_conclusion_t *conclusion) {
  shk_diagnosis_t *diagnosis = inquiry->diagnosis;
  shk_conclusion_t *grown =
      stop_if_null(inquiry, shk_array_reserve(diagnosis->conclusions, &inquiry->conclusion_capacity,
                                              diagnosis->count + 1, sizeof *grown));
  if (grown == NULL) {
    return;
  }
  diagnosis->conclusions = grown;
  uint32_t *nodes = shk_inquiry_allocate(inquiry, conclusion->node_count, sizeof *nodes);
  if (nodes == NULL) {
    return;
  }
  memcpy(nodes, conclusion->nodes, conclusion->node_count * sizeof *nodes);
  grown[diagnosis->count] = *conclusion;
  grown[diagnosis->count++].nodes = nodes;
  change_standing(inquiry, conclusion);
}

void shk_inquiry_enlarge(shk_inquiry_t *inquiry, shk_conclusion_t *group, uint32_t node) {
  uint32_t *grown = stop_if_null(
      inquiry, reallocarray(group->nodes, (size_t)group->node_count + 1, sizeof *grown));
  if (grown != NULL) {
    group->nodes = grown;
    grown[group->node_count++] = node;
    inquiry->nodes[node].standing = SHK_STANDING_GROUPED;
  }
}

static bool is_about(const shk_conclusion_t *conclusion, const uint32_t *nodes, uint32_t count) {
  if (conclusion->culprit != SHK_CULPRIT_NODE && conclusion->culprit != SHK_CULPRIT_LINK) {
    return false;
  }
  for (uint32_t i = 0; i < count; i++) {
    if (nodes[i] == conclusion->nodes[0] ||
        nodes[i] == conclusion->nodes[conclusion->node_count - 1]) {
      return true;
    }
  }
  return false;
}

void shk_inquiry_retract(shk_inquiry_t *inquiry, const uint32_t *nodes, uint32_t count) {
  shk_diagnosis_t *diagnosis = inquiry->diagnosis;
  size_t kept = 0;
  for (size_t i = 0; i < diagnosis->count; i++) {
    if (is_about(&diagnosis->conclusions[i], nodes, count)) {
      free(diagnosis->conclusions[i].nodes);
    } else {
      diagnosis->conclusions[kept++] = diagnosis->conclusions[i];
    }
  }
  diagnosis->count = kept;
}

void shk_inquiry_drop_idle_notes(shk_inquiry_t *inquiry) {
  shk_diagnosis_t *diagnosis = inquiry->diagnosis;
  for (size_t i = 0; i < diagnosis->count; i++) {
    const shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    for (uint32_t k = 0; k < conclusion->node_count && conclusion->proof != SHK_PROOF_NONE; k++) {
      inquiry->nodes[conclusion->nodes[k]].set_aside = true;
    }
  }
  size_t kept = 0;
  for (size_t i = 0; i < diagnosis->count; i++) {
    const shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    if (conclusion->proof == SHK_PROOF_NONE &&
        (inquiry->stopped || inquiry->nodes[conclusion->nodes[0]].set_aside ||
         inquiry->nodes[conclusion->nodes[conclusion->node_count - 1]].set_aside)) {
      free(conclusion->nodes);
    } else {
      diagnosis->conclusions[kept++] = *conclusion;
    }
  }
  diagnosis->count = kept;
}

/* Where packets are lost, some meetings fail before they have a round trip to show for it. */
void shk_conclusion_cite(shk_conclusion_t *conclusion, const shk_reading_t *reading) {
  if (reading->stalls > 0) {
    conclusion->lossy = true;
    conclusion->measured = reading->latency_ns;
  }
  if (reading->stalls > 0 || !conclusion->lossy) {
    conclusion->incident = reading->incident;
  }
}

void shk_conclusion_add_witness(shk_conclusion_t *conclusion, uint32_t node) {
  for (uint32_t i = 0; i < conclusion->witness_count; i++) {
    if (conclusion->witnesses[i] == node) {
      return;
    }
  }
  if (conclusion->witness_count < SHK_MOST_WITNESSES) {
    conclusion->witnesses[conclusion->witness_count++] = node;
    conclusion->partners++;
  }
}
