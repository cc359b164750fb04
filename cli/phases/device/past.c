/* The devices against the baseline, while they can still be measured again. */
#include <string.h>

#include "cli/console.h"
#include "cli/phases/device/fleet.h"
#include "cli/run/retest.h"
#include "core/baseline/comparison.h"

/* The number of the speed that the figure is of, or `speed_count`. */
static size_t find_speed(const shk_fleet_t *fleet, const shk_figure_series_t *series,
                         const shk_figure_t *figure) {
  const char *node = fleet->run->result.hosts[figure->host].node;
  size_t index = 0;
  for (; index < fleet->speed_count; index++) {
    const shk_speed_label_t *label = &fleet->labels[index];
    if (label->device != figure->part || label->site->is_twin || node == NULL ||
        strcmp(shk_site_name(fleet, label->site), node) != 0) {
      continue;
    }
    char what[sizeof series->what];
    shk_format(what, sizeof what, "%s %s", shk_device_check_name(label->check), label->metric);
    if (strcmp(what, series->what) == 0) {
      break;
    }
  }
  return index;
}

/* The phase has made its findings, so what goes wrong in a rerun needs its own. */
static void report_new_charges(shk_fleet_t *fleet, const shk_site_t *site, uint32_t were_fit) {
  for (uint32_t device = 0; device < site->offer.list.count; device++) {
    const shk_unit_t *unit = &site->units[device];
    if ((were_fit >> device & 1U) != 0 && unit->charged &&
        (shk_site_has_gpus(site) || unit->charge.outcome == SHK_DEVICE_WRONG)) {
      shk_findings_add(fleet, site, 1U << device, (int32_t)device, &unit->charge);
    }
  }
}

/* All of the node's devices work again, so that power and heat are as they were. */
static double measure(void *context, const shk_figure_series_t *series, const shk_figure_t *figure,
                      uint32_t partner) {
  (void)partner;
  shk_fleet_t *fleet = context;
  const size_t index = find_speed(fleet, series, figure);
  if (index == fleet->speed_count || fleet->labels[index].site->units[figure->part].charged) {
    return 0;
  }
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    fleet->sites[i].due = 0;
  }
  fleet->labels[index].site->due = 1U << (uint32_t)fleet->labels[index].check;
  fleet->speeds[index].again = (shk_speed_reading_t){0};
  shk_console_progress("devices: measuring again what was faster in the baseline");
  const uint32_t were_fit = shk_site_fit_devices(fleet->labels[index].site);
  const bool finished = shk_fleet_work(fleet, SHK_STEP_DEVICE_RUN);
  report_new_charges(fleet, fleet->labels[index].site, were_fit);
  const shk_speed_reading_t *again = &fleet->speeds[index].again;
  return finished && !again->contended ? again->value : 0;
}

/* A level chooses its own sizes, so only `check` repeats those of `check`. */
static json_t *describe(void *context, const shk_figure_series_t *series,
                        const shk_figure_t *figure, shk_text_t *retest) {
  static const char *const of_check[] = {"level", "device", "duration", "numa", NULL};
  static const char *const of_all[] = {"launcher", "baseline", NULL};
  const shk_fleet_t *fleet = context;
  const shk_settings_t *settings = fleet->run->settings;
  const size_t index = find_speed(fleet, series, figure);
  if (index == fleet->speed_count) {
    return NULL;
  }
  const shk_speed_label_t *label = &fleet->labels[index];
  json_t *evidence = shk_findings_describe(fleet, label->site, label->device, label->check, retest);
  if (settings->command == SHK_COMMAND_CHECK) {
    shk_text_clear(retest);
    shk_text_add(retest, "shakedown check");
    shk_retest_carry(settings, of_check, retest);
  }
  shk_retest_carry(settings, of_all, retest);
  shk_retest_add_stage(settings, retest);
  return evidence;
}

void shk_past_judge_devices(shk_fleet_t *fleet) {
  shk_run_t *run = fleet->run;
  if (run->comparison != NULL) {
    shk_comparison_judge(run->comparison, &run->result, SHK_FAMILY_DEVICES,
                         &(shk_remeasure_t){measure, describe, fleet});
  }
}
