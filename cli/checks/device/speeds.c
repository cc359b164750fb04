/* Finds devices that are slower than their peers, or that slow down during a burn (a sag). */
#include <string.h>

#include "cli/checks/device/phase.h"
#include "cli/console.h"
#include "core/analysis/thresholds.h"
#include "core/base/array.h"
#include "core/base/map.h"
#include "core/base/random.h"

/* A hash that is equal for comparable speeds. It leaves out a memtest's size, which follows the
 * free memory. */
static uint64_t kind_of(const shk_device_info_t *info, shk_device_check_t check,
                        const shk_device_figure_t *figure) {
  uint64_t kind = shk_hash_text(shk_hash_add(check, info->processors), info->name);
  kind = shk_hash_text(kind, figure->metric);
  return check == SHK_DEVICE_MEMTEST ? kind : shk_hash_text(kind, figure->size);
}

static shk_speed_t *find(const shk_device_run_t *phase, const shk_device_node_t *node,
                         uint32_t device, uint64_t kind) {
  for (size_t i = node->first_speed; i < node->first_speed + node->speed_count; i++) {
    if (phase->speeds[i].kind == kind && phase->labels[i].device == device) {
      return &phase->speeds[i];
    }
  }
  return NULL;
}

static void set_tolerances(const shk_device_run_t *phase, const shk_speed_label_t *label,
                           const shk_device_figure_t *figure, shk_speed_t *speed) {
  const bool is_gpu = shk_device_node_has_gpus(label->node);
  const float slow = (float)(is_gpu ? SHK_TOLERANCE_GPU : SHK_TOLERANCE_CPU);
  const float sag = (float)(is_gpu ? SHK_TOLERANCE_GPU_SAG : SHK_TOLERANCE_CPU_SAG);
  const bool is_shared = !is_gpu && label->node->turns > 1;
  const bool is_drill = phase->run->settings->drill.fault == SHK_DRILL_SLOW;
  if (!figure->is_erratic && figure->peer < 0 && (!is_shared || is_drill)) {
    speed->tolerance = is_shared ? (float)SHK_TOLERANCE_SHARED_CPUS : slow;
    speed->sag_tolerance = label->check == SHK_DEVICE_BURN && !is_shared ? sag : 0;
  }
}

/* A node's speeds are adjacent, since they come in one reply. */
static shk_speed_t *add(shk_device_run_t *phase, shk_device_node_t *node,
                        const shk_device_result_t *result, const shk_device_figure_t *figure,
                        uint64_t kind) {
  const size_t index = phase->speed_count;
  shk_speed_t *speeds =
      shk_array_reserve(phase->speeds, &phase->speed_capacity, index + 1, sizeof *speeds);
  phase->speeds = speeds != NULL ? speeds : phase->speeds;
  shk_speed_label_t *labels =
      shk_array_reserve(phase->labels, &phase->label_capacity, index + 1, sizeof *labels);
  phase->labels = labels != NULL ? labels : phase->labels;
  if (speeds == NULL || labels == NULL) {
    shk_check_give_up(phase->check, "out of memory");
    return NULL;
  }
  labels[index] =
      (shk_speed_label_t){.node = node,
                          .device = result->device,
                          .check = result->check,
                          .unit = strcmp(figure->unit, "GB/s") == 0 ? "GB/s" : "GFLOP/s"};
  shk_format(labels[index].metric, sizeof labels[index].metric, "%s", figure->metric);
  speeds[index] = (shk_speed_t){
      .kind = kind, .device = ((uint64_t)(node - phase->nodes) * SHK_MAX_DEVICES) + result->device};
  set_tolerances(phase, &labels[index], figure, &speeds[index]);
  node->first_speed = node->speed_count++ == 0 ? index : node->first_speed;
  return &speeds[phase->speed_count++];
}

bool shk_speeds_is_contended(const shk_device_info_t *info, const shk_device_figure_t *figure) {
  return figure->contention > SHK_CONTENDED_SHARE ||
         figure->contention * info->processors > SHK_CONTENDED_CORES;
}

/* A GPU is compared from its best NUMA node, and shown with its slowest link. */
static void merge(const shk_device_info_t *info, const shk_device_figure_t *figure,
                  shk_speed_reading_t *reading) {
  const bool is_faster = figure->value > reading->value;
  if (reading->value == 0 || is_faster == (figure->peer < 0)) {
    *reading = (shk_speed_reading_t){.value = (float)figure->value,
                                     .early = (float)figure->early,
                                     .late = (float)figure->late,
                                     .contended = shk_speeds_is_contended(info, figure)};
  }
}

void shk_speeds_take(shk_device_run_t *phase, shk_device_node_t *node,
                     const shk_device_result_t *result) {
  const shk_device_info_t *info = &node->offer.list.devices[result->device];
  for (uint32_t i = 0; i < result->figure_count && phase->pass != SHK_PASS_LOAD; i++) {
    const shk_device_figure_t *figure = &result->figures[i];
    const uint64_t kind = kind_of(info, result->check, figure);
    shk_speed_t *speed = find(phase, node, result->device, kind);
    if (speed == NULL && phase->pass == SHK_PASS_FIRST && !figure->is_missing) {
      speed = add(phase, node, result, figure, kind);
    }
    if (speed != NULL && !figure->is_missing) {
      merge(info, figure, phase->pass == SHK_PASS_FIRST ? &speed->first : &speed->again);
    }
  }
}

/* Reruns all of a node's devices, so that power and heat are as in the first run. */
static bool rerun(void *context, shk_speed_t *speeds, size_t count) {
  shk_device_run_t *phase = context;
  for (uint32_t i = 0; i < phase->node_count; i++) {
    phase->nodes[i].pending_checks = 0;
  }
  for (size_t i = 0; i < count; i++) {
    phase->labels[i].node->pending_checks |=
        speeds[i].wanted ? 1U << (uint32_t)phase->labels[i].check : 0;
  }
  shk_console_progress("devices: measuring the suspects again");
  return shk_device_run_checks(phase, SHK_STEP_DEVICE_RUN);
}

static shk_device_status_t *status_of(const shk_speed_label_t *label) {
  return &label->node->devices[label->device];
}

static void record_fault(const shk_device_run_t *phase, const shk_speed_t *speed,
                         const shk_speed_label_t *label) {
  shk_device_status_t *status = status_of(label);
  const bool sags = speed->verdict == SHK_SPEED_SAGGING;
  status->has_fault = true;
  status->problem =
      (shk_device_fault_t){.outcome = SHK_DEVICE_MEASURED,
                           .fault = SHK_FAULT_SLOW,
                           .check = label->check,
                           .unit = label->unit,
                           .measured = speed->measured,
                           .expected = speed->expected,
                           .reference_host = phase->labels[speed->reference_peer].node->host};
  shk_format(status->problem.message, sizeof status->problem.message,
             "%s in %s %s: %.6g %s, %s %.6g; confirmed by reruns", sags ? "sags" : "slow",
             shk_device_check_name(label->check), label->metric, speed->measured, label->unit,
             sags ? "at the start" : "its peers", speed->expected);
}

static void conclude(const shk_device_run_t *phase, shk_speed_verdict_t verdict) {
  uint64_t noted = UINT64_MAX;
  for (size_t i = 0; i < phase->speed_count; i++) {
    const shk_speed_t *speed = &phase->speeds[i];
    const shk_speed_label_t *label = &phase->labels[i];
    if (speed->verdict != verdict || status_of(label)->has_fault || label->node->is_drill_peer) {
      continue;
    }
    if (verdict != SHK_SPEED_UNSURE) {
      record_fault(phase, speed, label);
    } else if (speed->device != noted) {
      noted = speed->device;
      shk_result_note(&phase->run->result,
                      "%s %s %u looked slow in %s (%.6g %s against %.6g), but reruns were too "
                      "noisy or contended to tell",
                      shk_device_node_name(phase, label->node), shk_device_node_noun(label->node),
                      label->device, shk_device_check_name(label->check), speed->measured,
                      label->unit, speed->expected);
    }
  }
}

/* One short reading may catch a passing process, so most of a node's must be contended. */
static void note_contention(const shk_device_run_t *phase) {
  const shk_device_node_t *first = NULL;
  uint32_t nodes = 0;
  for (uint32_t i = 0; i < phase->node_count; i++) {
    const shk_device_node_t *node = &phase->nodes[i];
    size_t contended = 0;
    for (size_t k = 0; k < node->speed_count; k++) {
      contended += phase->speeds[node->first_speed + k].first.contended ? 1 : 0;
    }
    if (2 * contended > node->speed_count && !node->is_drill_peer && nodes++ == 0) {
      first = node;
    }
  }
  if (first != NULL) {
    shk_result_note(&phase->run->result,
                    "other work took part of the CPUs of %s%s; the figures there "
                    "may be low, and are not held against them",
                    shk_device_node_name(phase, first), nodes > 1 ? " and of other nodes" : "");
  }
}

void shk_speeds_judge(shk_device_run_t *phase) {
  for (size_t i = 0; i < phase->speed_count; i++) {
    phase->speeds[i].tolerance =
        status_of(&phase->labels[i])->has_fault ? 0 : phase->speeds[i].tolerance;
  }
  if (shk_peers_judge(phase->speeds, phase->speed_count, rerun, phase) != SHK_OK) {
    shk_check_give_up(phase->check, "out of memory");
    return;
  }
  conclude(phase, SHK_SPEED_SAGGING);
  conclude(phase, SHK_SPEED_SLOW);
  conclude(phase, SHK_SPEED_UNSURE);
  note_contention(phase);
}
