/* Finds nodes with fewer usable GPUs than their PCI bus shows, than their peers have, or than
 * expected. */
#include <stdlib.h>
#include <string.h>

#include "cli/phases/device/phase.h"

/* Whether the inventory phase has already blamed the node; its finding says more. */
static bool is_known(const shk_device_run_t *phase, const shk_device_node_t *node) {
  const shk_result_t *result = &phase->run->result;
  return phase->run->stock != NULL && result->hosts[node->host].blame == SHK_HOST_FAULTY;
}

static uint32_t usable_gpus(const shk_device_node_t *node) {
  return shk_device_node_has_gpus(node) ? node->offer.list.count : 0;
}

/* The GPU count of most nodes, CPU-only ones aside; 0 if there is no majority. */
static uint32_t majority_gpus(const shk_device_run_t *phase) {
  uint64_t *counts = calloc((size_t)phase->node_count + 1, sizeof *counts);
  if (counts == NULL) {
    return 0;
  }
  for (uint32_t i = 0; i < phase->node_count; i++) {
    const shk_device_node_t *node = &phase->nodes[i];
    const bool is_for_cpus = node->offer.list.count > 0 && !shk_device_node_has_gpus(node);
    counts[i] = node->answered && !is_for_cpus ? usable_gpus(node) + 1 : 0;
  }
  const uint64_t majority = shk_majority(counts, phase->node_count);
  free(counts);
  return majority == 0 ? 0 : (uint32_t)majority - 1;
}

/* A node with half the majority's GPUs or fewer is taken to be built that way if its model differs,
 * or if another node has the same count. */
static bool is_of_another_kind(const shk_device_run_t *phase, const shk_device_node_t *node,
                               uint32_t majority) {
  const uint32_t usable = usable_gpus(node);
  if (usable > majority / 2) {
    return false;
  }
  bool has_peer = false;
  for (uint32_t i = 0; i < phase->node_count; i++) {
    const shk_device_node_t *other = &phase->nodes[i];
    if (other->host != node->host &&
        strcmp(other->offer.list.devices[0].name, node->offer.list.devices[0].name) == 0) {
      if (usable_gpus(other) == usable) {
        return true;
      }
      has_peer = has_peer || usable_gpus(other) == majority;
    }
  }
  return !has_peer;
}

static void blame(shk_device_run_t *phase, const shk_device_node_t *node, uint32_t expected) {
  shk_device_fault_t problem = {.fault = SHK_FAULT_MISMATCH,
                                .check = SHK_DEVICE_MEMTEST,
                                .unit = "GPUs",
                                .measured = usable_gpus(node),
                                .expected = expected,
                                .reference_host = node->host};
  shk_format(problem.message, sizeof problem.message, "has %u usable GPU%s, and should have %u%s%s",
             usable_gpus(node), shk_plural(usable_gpus(node)), expected,
             node->offer.trouble.text[0] != '\0' ? ": " : "", node->offer.trouble.text);
  shk_findings_add(phase, node, 0, -1, &problem);
}

/* Checks the GPU count of a node whose devices work. In `check`, the inventory does this. */
static void judge_alone(shk_device_run_t *phase, const shk_device_node_t *node, uint32_t majority) {
  const shk_settings_t *settings = phase->run->settings;
  const char *name = shk_device_node_name(phase, node);
  const uint32_t usable = usable_gpus(node);
  const bool falls_short = usable + node->offer.other_accelerators < settings->expect.gpus;
  if (falls_short && node->offer.is_masked) {
    shk_check_give_up(phase->check,
                      "%s: %u GPUs were expected, and it shows %u through a visibility mask", name,
                      settings->expect.gpus, usable);
  } else if (falls_short) {
    blame(phase, node, settings->expect.gpus);
  } else if (usable < majority) {
    shk_result_note(&phase->run->result, "%s: shows %u GPU%s, and most nodes %u", name, usable,
                    shk_plural(usable), majority);
  }
}

static void judge(shk_device_run_t *phase, const shk_device_node_t *node, uint32_t majority) {
  const shk_device_offer_t *offer = &node->offer;
  const char *name = shk_device_node_name(phase, node);
  const uint32_t usable = usable_gpus(node);
  const uint32_t expected = phase->run->settings->expect.gpus;
  const bool has_none = offer->list.count == 0;
  const bool offers_all = usable > 0 && !offer->is_masked;
  const bool has_mig = offer->list.devices[0].is_mig_instance;
  /* In `check`, the inventory knows better which nodes are of one kind. */
  const bool is_short = offers_all && !has_mig && phase->run->stock == NULL && usable < majority &&
                        !is_of_another_kind(phase, node, majority);
  if (has_mig && offers_all && usable < SHK_MAX(expected, offer->gpus_on_bus)) {
    shk_check_give_up(phase->check,
                      "%s: with MIG on, CUDA lists only %u instance%s; choose others with "
                      "CUDA_VISIBLE_DEVICES",
                      name, usable, shk_plural(usable));
  } else if (offers_all && usable < expected) {
    blame(phase, node, expected);
  } else if (usable < majority && (has_none || is_short)) {
    blame(phase, node, majority);
  } else if (offer->gpus_on_bus > usable && (has_none || offers_all)) {
    shk_check_give_up(phase->check,
                      "%s: %u of the %u GPUs on its PCI bus cannot be used (--device cpu tests "
                      "without them): %s",
                      name, offer->gpus_on_bus - usable, offer->gpus_on_bus,
                      has_none ? offer->trouble.text : "the CUDA driver does not list them");
  } else if (has_none) {
    shk_check_give_up(phase->check, "%s: %s", name, offer->trouble.text);
  } else if (phase->run->stock == NULL &&
             strcmp(phase->run->settings->devices.backend, "cpu") != 0) {
    judge_alone(phase, node, majority);
  }
}

void shk_gpu_counts_judge(shk_device_run_t *phase) {
  const uint32_t majority = majority_gpus(phase);
  uint64_t unsupported = 0;
  for (uint32_t i = 0; i < phase->node_count; i++) {
    const shk_device_node_t *node = &phase->nodes[i];
    unsupported += node->is_drill_peer ? 0 : node->offer.other_accelerators;
    if (node->answered && !node->is_drill_peer && !is_known(phase, node)) {
      judge(phase, node, majority);
    }
  }
  if (unsupported > 0) {
    shk_result_note(
        &phase->run->result,
        "accelerators that are not GPUs were not stressed: there is no back end for them");
  }
}
