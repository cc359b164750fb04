/* Devices that are slower than their peers, or that sag. */
#include <string.h>

#include "cli/console.h"
#include "cli/phases/device/fleet.h"
#include "core/base/array.h"
#include "core/base/random.h"

/* Healthy GPUs under one power limit differ by up to a tenth, and lose as much as they warm up. A
 * CPU's turbo runs out by design. */
static const struct {
  float slow;
  float sag;
} tolerances[SHK_DEVICE_KIND_COUNT] = {
    [SHK_DEVICE_CUDA] = {0.85F, 0.8F},
    [SHK_DEVICE_CPU] = {0.75F, 0.5F},
};

/* Nodes that share their CPUs can differ only by noise, or by a drill. */
#define TOLERANCE_ON_A_SHARED_CPU 0.5F

/* One thread that is held up holds up the rest, however many cores there are. */
#define CONTENDED_SHARE 0.25
#define CONTENDED_CORES 0.5

/* Free memory, and so the size of a memtest, is never quite the same. */
static uint64_t kind_of(const shk_device_info_t *info, shk_device_check_t check,
                        const shk_device_figure_t *figure) {
  uint64_t kind = shk_digest_text(shk_hash_add(check, info->processors), info->name);
  kind = shk_digest_text(kind, figure->metric);
  return check == SHK_DEVICE_MEMTEST ? kind : shk_digest_text(kind, figure->size);
}

static shk_speed_t *find(const shk_fleet_t *fleet, const shk_site_t *site, uint32_t device,
                         uint64_t kind) {
  for (size_t i = site->first_speed; i < site->first_speed + site->speed_count; i++) {
    if (fleet->speeds[i].kind == kind && fleet->labels[i].device == device) {
      return &fleet->speeds[i];
    }
  }
  return NULL;
}

static void set_tolerances(const shk_fleet_t *fleet, const shk_speed_label_t *label,
                           const shk_device_figure_t *figure, shk_speed_t *speed) {
  const shk_device_kind_t kind = label->site->offer.list.devices[label->device].kind;
  const bool is_shared = kind == SHK_DEVICE_CPU && label->site->turns > 1;
  const bool is_drill = fleet->run->settings->drill.fault == SHK_DRILL_SLOW;
  if (!figure->is_erratic && figure->peer < 0 && (!is_shared || is_drill)) {
    speed->tolerance = is_shared ? TOLERANCE_ON_A_SHARED_CPU : tolerances[kind].slow;
    speed->sag_tolerance = label->check == SHK_DEVICE_BURN && !is_shared ? tolerances[kind].sag : 0;
  }
}

/* A site's speeds are adjacent, since they come in one reply. */
static shk_speed_t *add(shk_fleet_t *fleet, shk_site_t *site, const shk_device_result_t *result,
                        const shk_device_figure_t *figure, uint64_t kind) {
  const size_t index = fleet->speed_count;
  shk_speed_t *speeds =
      shk_array_reserve(fleet->speeds, &fleet->speed_capacity, index + 1, sizeof *speeds);
  fleet->speeds = speeds != NULL ? speeds : fleet->speeds;
  shk_speed_label_t *labels =
      shk_array_reserve(fleet->labels, &fleet->label_capacity, index + 1, sizeof *labels);
  fleet->labels = labels != NULL ? labels : fleet->labels;
  if (speeds == NULL || labels == NULL) {
    shk_check_give_up(fleet->check, "out of memory");
    return NULL;
  }
  labels[index] =
      (shk_speed_label_t){.site = site,
                          .device = result->device,
                          .check = result->check,
                          .unit = strcmp(figure->unit, "GB/s") == 0 ? "GB/s" : "GFLOP/s"};
  shk_format(labels[index].metric, sizeof labels[index].metric, "%s", figure->metric);
  speeds[index] = (shk_speed_t){
      .kind = kind, .device = ((uint64_t)(site - fleet->sites) * SHK_MAX_DEVICES) + result->device};
  set_tolerances(fleet, &labels[index], figure, &speeds[index]);
  site->first_speed = site->speed_count++ == 0 ? index : site->first_speed;
  return &speeds[fleet->speed_count++];
}

bool shk_speeds_is_contended(const shk_device_info_t *info, const shk_device_figure_t *figure) {
  return figure->contention > CONTENDED_SHARE ||
         figure->contention * info->processors > CONTENDED_CORES;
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

void shk_speeds_take(shk_fleet_t *fleet, shk_site_t *site, const shk_device_result_t *result) {
  const shk_device_info_t *info = &site->offer.list.devices[result->device];
  for (uint32_t i = 0; i < result->figure_count && fleet->pass != SHK_PASS_LOAD; i++) {
    const shk_device_figure_t *figure = &result->figures[i];
    const uint64_t kind = kind_of(info, result->check, figure);
    shk_speed_t *speed = find(fleet, site, result->device, kind);
    if (speed == NULL && fleet->pass == SHK_PASS_FIRST && !figure->is_missing) {
      speed = add(fleet, site, result, figure, kind);
    }
    if (speed != NULL && !figure->is_missing) {
      merge(info, figure, fleet->pass == SHK_PASS_FIRST ? &speed->first : &speed->again);
    }
  }
}

/* All of a node's devices work again, so that power and heat are as they were. */
static bool rerun(void *context, shk_speed_t *speeds, size_t count) {
  shk_fleet_t *fleet = context;
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    fleet->sites[i].due = 0;
  }
  for (size_t i = 0; i < count; i++) {
    fleet->labels[i].site->due |= speeds[i].wanted ? 1U << (uint32_t)fleet->labels[i].check : 0;
  }
  shk_console_progress("devices: measuring the suspects again");
  return shk_fleet_work(fleet, SHK_STEP_DEVICE_RUN);
}

static shk_unit_t *unit_of(const shk_speed_label_t *label) {
  return &label->site->units[label->device];
}

static void charge(const shk_fleet_t *fleet, const shk_speed_t *speed,
                   const shk_speed_label_t *label) {
  shk_unit_t *unit = unit_of(label);
  const bool sags = speed->verdict == SHK_SPEED_SAGGING;
  unit->charged = true;
  unit->charge = (shk_charge_t){.outcome = SHK_DEVICE_MEASURED,
                                .fault = SHK_FAULT_SLOW,
                                .check = label->check,
                                .unit = label->unit,
                                .measured = speed->measured,
                                .expected = speed->expected,
                                .witness = fleet->labels[speed->witness].site->host};
  shk_format(unit->charge.message, sizeof unit->charge.message,
             "%s in %s %s: %.6g %s, %s %.6g; confirmed by reruns", sags ? "sags" : "slow",
             shk_device_check_name(label->check), label->metric, speed->measured, label->unit,
             sags ? "at the start" : "its peers", speed->expected);
}

static void conclude(const shk_fleet_t *fleet, shk_speed_verdict_t verdict) {
  uint64_t noted = UINT64_MAX;
  for (size_t i = 0; i < fleet->speed_count; i++) {
    const shk_speed_t *speed = &fleet->speeds[i];
    const shk_speed_label_t *label = &fleet->labels[i];
    if (speed->verdict != verdict || unit_of(label)->charged || label->site->is_twin) {
      continue;
    }
    if (verdict != SHK_SPEED_UNSURE) {
      charge(fleet, speed, label);
    } else if (speed->device != noted) {
      noted = speed->device;
      shk_result_note(&fleet->run->result,
                      "%s %s %u looked slow in %s (%.6g %s against %.6g), but reruns were too "
                      "noisy or contended to tell",
                      shk_site_name(fleet, label->site), shk_site_noun(label->site), label->device,
                      shk_device_check_name(label->check), speed->measured, label->unit,
                      speed->expected);
    }
  }
}

/* One short reading may catch a passing process, so it takes most of a node's. */
static void note_contention(const shk_fleet_t *fleet) {
  const shk_site_t *first = NULL;
  uint32_t sites = 0;
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    const shk_site_t *site = &fleet->sites[i];
    size_t contended = 0;
    for (size_t k = 0; k < site->speed_count; k++) {
      contended += fleet->speeds[site->first_speed + k].first.contended ? 1 : 0;
    }
    if (2 * contended > site->speed_count && !site->is_twin && sites++ == 0) {
      first = site;
    }
  }
  if (first != NULL) {
    shk_result_note(&fleet->run->result,
                    "other work took part of the CPUs of %s%s; the figures there "
                    "may be low, and are not held against them",
                    shk_site_name(fleet, first), sites > 1 ? " and of other nodes" : "");
  }
}

void shk_speeds_judge(shk_fleet_t *fleet) {
  for (size_t i = 0; i < fleet->speed_count; i++) {
    fleet->speeds[i].tolerance =
        unit_of(&fleet->labels[i])->charged ? 0 : fleet->speeds[i].tolerance;
  }
  if (shk_peers_judge(fleet->speeds, fleet->speed_count, rerun, fleet) != SHK_OK) {
    shk_check_give_up(fleet->check, "out of memory");
    return;
  }
  conclude(fleet, SHK_SPEED_SAGGING);
  conclude(fleet, SHK_SPEED_SLOW);
  conclude(fleet, SHK_SPEED_UNSURE);
  note_contention(fleet);
}
