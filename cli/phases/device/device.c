#include "cli/phases/device/device.h"

#include "cli/console.h"
#include "cli/phases/device/fleet.h"
#include "cli/phases/pingpong/pingpong.h"
#include "cli/settings/setters.h"
#include "core/base/clock.h"

static void set_due(shk_fleet_t *fleet) {
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    fleet->sites[i].due = shk_plan_checks(fleet, &fleet->sites[i]);
  }
}

static void mark_measured(const shk_fleet_t *fleet) {
  shk_result_t *result = &fleet->run->result;
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    const shk_site_t *site = &fleet->sites[i];
    const shk_site_t *tester = site->stand_in != NULL ? site->stand_in : site;
    bool measured = false;
    for (uint32_t device = 0; device < tester->offer.list.count; device++) {
      measured = measured || tester->units[device].measured;
    }
    const bool for_all = fleet->run->roster.single_node;
    const uint32_t end = for_all ? result->host_count : site->host + 1;
    for (uint32_t host = for_all ? 0 : site->host; host < end; host++) {
      result->hosts[host].measured = result->hosts[host].measured || measured;
    }
  }
}

static void summarise(const shk_fleet_t *fleet) {
  char *summary = fleet->check->summary;
  const size_t size = sizeof fleet->check->summary;
  uint32_t counts[SHK_DEVICE_KIND_COUNT] = {0};
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    const shk_site_t *site = &fleet->sites[i];
    for (uint32_t device = 0; device < site->offer.list.count && !site->is_twin; device++) {
      const shk_unit_t *unit = &site->units[device];
      counts[site->offer.list.devices[device].kind] += unit->measured || unit->charged ? 1 : 0;
    }
  }
  for (uint32_t check = 0; check < SHK_DEVICE_CHECK_COUNT; check++) {
    if ((fleet->ran >> check & 1U) != 0) {
      shk_format_append(summary, size, "%s%s", summary[0] == '\0' ? "" : ", ",
                        shk_device_check_name((shk_device_check_t)check));
    }
  }
  const char *joint = "on";
  for (int kind = 0; kind < SHK_DEVICE_KIND_COUNT; kind++) {
    if (counts[kind] > 0) {
      shk_format_append(summary, size, " %s %u %s%s", joint, counts[kind],
                        kind == SHK_DEVICE_CUDA ? "GPU" : "CPU", shk_plural(counts[kind]));
      joint = "and";
    }
  }
}

/* A check that ran nowhere is listed as skipped, unless it was asked for by name. */
static void account_for_skips(const shk_fleet_t *fleet) {
  uint32_t named = 0;
  (void)shk_settings_device_checks(fleet->run->settings, &named, NULL);
  for (uint32_t check = 0; check < SHK_DEVICE_CHECK_COUNT; check++) {
    const char *name = shk_device_check_name((shk_device_check_t)check);
    const char *reason = fleet->skips[check].text;
    if ((fleet->ran >> check & 1U) != 0 || reason[0] == '\0') {
      continue;
    }
    if ((named >> check & 1U) != 0) {
      shk_check_give_up(fleet->check, "%s cannot run: %s", name, reason);
    } else if (fleet->ran != 0) {
      shk_check_t skipped = {0};
      shk_format(skipped.name, sizeof skipped.name, "%s", name);
      shk_check_skip(&skipped, "%s", reason);
      shk_result_add_check(&fleet->run->result, &skipped);
    } else if (fleet->check->status == SHK_CHECK_PASS) {
      shk_check_skip(fleet->check, "%s", reason);
    }
  }
  if (fleet->ran == 0 && fleet->check->status == SHK_CHECK_PASS) {
    shk_check_skip(fleet->check, "no device was tested");
  }
}

static bool begin(shk_fleet_t *fleet) {
  return shk_fleet_open(fleet) && shk_crew_stop_reason(&fleet->run->crew) == NULL;
}

static void end(shk_fleet_t *fleet) {
  const char *reason = shk_crew_stop_reason(&fleet->run->crew);
  if (reason != NULL) {
    fleet->check->status = SHK_CHECK_PASS; /* this reason explains any other */
    shk_check_give_up(fleet->check, "%s during the device checks", reason);
  }
  shk_record_finish(fleet);
  shk_fleet_close(fleet);
}

static void run_devices(shk_run_t *run, shk_check_t *check) {
  shk_fleet_t fleet = {.run = run, .check = check, .pass = SHK_PASS_FIRST};
  shk_console_stage("testing the devices");
  if (begin(&fleet)) {
    shk_census_judge_sites(&fleet);
    set_due(&fleet);
    (void)shk_fleet_work(&fleet, SHK_STEP_DEVICE_RUN);
    fleet.pass = SHK_PASS_RERUN;
    shk_speeds_judge(&fleet);
    shk_links_judge(&fleet);
    shk_findings_from_charges(&fleet);
    shk_past_judge_devices(&fleet);
    mark_measured(&fleet);
    summarise(&fleet);
    account_for_skips(&fleet);
  }
  if (run->settings->command == SHK_COMMAND_DEVICE) {
    shk_table_write(&fleet, &run->result.tables);
  }
  end(&fleet);
}

/* A node that is known to be faulty would only be found so again. */
static void spare_the_faulty(const shk_fleet_t *fleet) {
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    shk_site_t *site = &fleet->sites[i];
    site->due = fleet->run->result.hosts[site->host].blame == SHK_HOST_FAULTY ? 0 : site->due;
  }
}

static void run_load(shk_run_t *run, shk_check_t *check) {
  if (run->result.host_count < 2) {
    shk_check_skip(check, "there is only one rank, and the fabric takes two");
    return;
  }
  shk_fleet_t fleet = {.run = run, .check = check, .pass = SHK_PASS_LOAD};
  if (begin(&fleet)) {
    set_due(&fleet);
    spare_the_faulty(&fleet);
    (void)shk_fleet_work(&fleet, SHK_STEP_DEVICE_START);
    shk_pingpong_under_load(run, check, shk_clock_ns() + shk_plan_load_ns(&fleet));
    (void)shk_fleet_work(&fleet, SHK_STEP_DEVICE_COLLECT);
    shk_findings_from_charges(&fleet);
    shk_format_append(check->summary, sizeof check->summary, "%s",
                      fleet.ran != 0 && check->summary[0] != '\0' ? ", beside a burn" : "");
    if (fleet.ran == 0 && check->status == SHK_CHECK_PASS) {
      shk_check_skip(check, "no device was free and fit to burn");
    }
  }
  end(&fleet);
}

static bool is_burn_in(const shk_settings_t *settings) {
  return settings->level == SHK_LEVEL_LONG;
}

const shk_phase_t shk_device_phase = {.name = "devices", .run = run_devices};
const shk_phase_t shk_load_phase = {.name = "load", .run = run_load, .applies = is_burn_in};
