/* Compares the devices with the baseline, while they can still be measured again. */
#include <string.h>

#include "cli/checks/device/phase.h"
#include "cli/console.h"
#include "core/analysis/baseline/comparison.h"

/* The index of the speed that matches the figure, or `speed_count`. */
static size_t find_speed(const shk_device_run_t *phase, const shk_figure_series_t *series,
                         const shk_figure_t *figure) {
  const char *node_name = phase->run->result.hosts[figure->host].node;
  size_t index = 0;
  for (; index < phase->speed_count; index++) {
    const shk_speed_label_t *label = &phase->labels[index];
    if (label->device == figure->part && !label->node->is_drill_peer && node_name != NULL &&
        strcmp(shk_device_node_name(phase, label->node), node_name) == 0 &&
        strcmp(shk_device_check_name(label->check), series->work.check) == 0 &&
        strcmp(label->metric, series->work.metric) == 0) {
      break;
    }
  }
  return index;
}

/* The phase has already made its findings, so a fault in a rerun is reported here. */
static void report_new_faults(shk_device_run_t *phase, const shk_device_node_t *node,
                              uint32_t were_usable) {
  for (uint32_t device = 0; device < node->listed.list.count; device++) {
    const shk_device_status_t *status = &node->devices[device];
    if ((were_usable >> device & 1U) != 0 && status->has_fault &&
        (shk_device_node_has_gpus(node) || status->problem.outcome == SHK_DEVICE_WRONG)) {
      shk_findings_add(phase, node, 1U << device, (int32_t)device, &status->problem);
    }
  }
}

/* Reruns all of the node's devices, so that power and heat are as in the first run. */
static double measure(void *context, const shk_figure_series_t *series, const shk_figure_t *figure,
                      uint32_t partner) {
  (void)partner;
  shk_device_run_t *phase = context;
  const size_t index = find_speed(phase, series, figure);
  if (index == phase->speed_count || phase->labels[index].node->devices[figure->part].has_fault) {
    return 0;
  }
  for (uint32_t i = 0; i < phase->node_count; i++) {
    phase->nodes[i].pending_checks = 0;
  }
  phase->labels[index].node->pending_checks = 1U << (uint32_t)phase->labels[index].check;
  phase->speeds[index].again = (shk_speed_reading_t){0};
  shk_console_progress("devices: measuring again what was faster in the baseline");
  const uint32_t were_usable = shk_device_node_usable(phase->labels[index].node);
  const bool finished = shk_device_run_checks(phase, SHK_STEP_DEVICE_RUN);
  report_new_faults(phase, phase->labels[index].node, were_usable);
  const shk_speed_reading_t *again = &phase->speeds[index].again;
  return finished && !again->contended ? again->value : 0;
}

static shk_value_t describe(void *context, const shk_figure_series_t *series,
                            const shk_figure_t *figure, shk_text_t *retest) {
  const shk_device_run_t *phase = context;
  const size_t index = find_speed(phase, series, figure);
  if (index == phase->speed_count) {
    return (shk_value_t){0};
  }
  const shk_speed_label_t *label = &phase->labels[index];
  return shk_findings_describe(phase, label->node, label->device, label->check, retest);
}

void shk_baseline_judge_devices(shk_device_run_t *phase) {
  shk_run_t *run = phase->run;
  if (run->comparison != NULL) {
    shk_comparison_judge(run->comparison, &run->result, SHK_FAMILY_DEVICES,
                         &(shk_remeasure_t){measure, describe, phase});
  }
}
