/* From charges to findings, one for each cause. */
#include <string.h>

#include "cli/phases/device/fleet.h"
#include "cli/phases/inventory/stock.h"
#include "cli/run/retest.h"

static const char *const carried[] = {"numa",     "duration", "precision", "shape",
                                      "products", "preset",   "size",      "memory-share",
                                      "bodies",   "timeout",  NULL};

static void write_retest(const shk_fleet_t *fleet, const shk_site_t *site, bool names_one,
                         const shk_charge_t *charge, shk_text_t *command) {
  const bool fell_back = charge->outcome == SHK_DEVICE_NOT_RUN && site->offer.list.count > 0 &&
                         !shk_site_has_gpus(site);
  shk_text_add(command, "shakedown device %s --device %s", shk_device_check_name(charge->check),
               fell_back ? "auto" : shk_device_kind_name(site->offer.list.devices[0].kind));
  shk_retest_carry(fleet->run->settings, carried, command);
  if (charge->fault == SHK_FAULT_CORRUPT) {
    shk_text_add(command, " --seed %ju", (uintmax_t)fleet->run->seed);
  } else if (charge->outcome == SHK_DEVICE_NOT_RUN) {
    shk_text_add(command, " --expect gpus=%.0f", charge->expected);
  }
  const uint32_t hosts[] = {site->host, charge->witness};
  const bool has_peers = site->host == charge->witness || (names_one && site->offer.list.count > 1);
  shk_retest_add_place(fleet->run, hosts, has_peers ? 1 : 2, command);
}

static json_t *text_if_any(const char *text) {
  return text[0] == '\0' ? NULL : shk_json_text(text);
}

static json_t *identity_of(const shk_site_t *site, uint32_t device) {
  const shk_device_info_t *info = &site->offer.list.devices[device];
  /* clang-format off */
  return json_pack("{s:I, s:o, s:o*, s:o*, s:o*, s:o*, s:O*}",
      "device", (json_int_t)device,
      "model", shk_json_text(info->name),
      "pci_address", text_if_any(info->bus_id),
      "serial", text_if_any(site->units[device].serial),
      "uuid", text_if_any(info->uuid),
      "numa_node", info->numa_node >= 0 ? json_integer(info->numa_node) : NULL,
      "health", site->units[device].health);
  /* clang-format on */
}

static json_t *evidence_of(const shk_site_t *site, uint32_t devices, int32_t named,
                           const shk_charge_t *charge) {
  json_t *evidence = json_pack("{s:s, s:s, s:o*}", "backend",
                               shk_device_kind_name(site->offer.list.devices[0].kind), "check",
                               shk_device_check_name(charge->check), "driver",
                               text_if_any(site->offer.list.version));
  json_t *others = json_array();
  for (uint32_t device = 0; device < site->offer.list.count; device++) {
    if ((int32_t)device == named) {
      (void)json_object_update_new(evidence, identity_of(site, device));
    } else if ((devices >> device & 1U) != 0) {
      (void)json_array_append_new(others, identity_of(site, device));
    }
  }
  if (json_array_size(others) > 0) {
    (void)json_object_set(evidence, "devices", others);
  }
  json_decref(others);
  return evidence;
}

json_t *shk_findings_describe(const shk_fleet_t *fleet, const shk_site_t *site, uint32_t device,
                              shk_device_check_t check, shk_text_t *retest) {
  shk_text_add(retest, "shakedown device %s --device %s", shk_device_check_name(check),
               shk_device_kind_name(site->offer.list.devices[0].kind));
  shk_retest_carry(fleet->run->settings, carried, retest);
  return evidence_of(site, 1U << device, (int32_t)device, &(shk_charge_t){.check = check});
}

void shk_findings_add(shk_fleet_t *fleet, const shk_site_t *site, uint32_t devices, int32_t device,
                      const shk_charge_t *charge) {
  shk_text_t retest = {0};
  write_retest(fleet, site, device >= 0, charge, &retest);
  shk_finding_t finding = {.kind = devices != 0 ? SHK_KIND_DEVICE : SHK_KIND_NODE,
                           .fault = charge->fault,
                           .has_device = device >= 0,
                           .device = (uint32_t)SHK_MAX(device, 0),
                           .measured = charge->measured,
                           .expected = charge->expected,
                           .retest = retest.data,
                           .evidence = evidence_of(site, devices, device, charge)};
  shk_format(finding.unit, sizeof finding.unit, "%s", charge->unit != NULL ? charge->unit : "");
  shk_format(finding.message, sizeof finding.message, "%s", charge->message);
  if (fleet->pass == SHK_PASS_LOAD) {
    shk_format_append(finding.message, sizeof finding.message, "; with the fabric under load");
  }
  shk_stock_blame(fleet->run, shk_stock_node_of(fleet->run, site->host), &finding);
  shk_text_free(&retest);
}

static bool most_gpus_work(const shk_fleet_t *fleet) {
  int64_t lead = 0;
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    const shk_site_t *site = &fleet->sites[i];
    for (uint32_t device = 0; device < site->offer.list.count && shk_site_has_gpus(site);
         device++) {
      const shk_unit_t *unit = &site->units[device];
      const bool failed = unit->charged && (unit->charge.outcome == SHK_DEVICE_UNUSABLE ||
                                            unit->charge.outcome == SHK_DEVICE_CRASHED);
      lead += failed ? -1 : (int64_t)unit->measured;
    }
  }
  return lead >= 0;
}

/* A missing library, or a crash, is a GPU's fault only if its peers get by. A CPU that fails to
 * finish is more likely short of memory or time than broken. */
static bool is_own_fault(const shk_site_t *site, const shk_charge_t *charge, bool peers_work) {
  if (!shk_site_has_gpus(site)) {
    return charge->outcome == SHK_DEVICE_WRONG || charge->outcome == SHK_DEVICE_MEASURED;
  }
  return peers_work ||
         (charge->outcome != SHK_DEVICE_UNUSABLE && charge->outcome != SHK_DEVICE_CRASHED);
}

static bool has_one_cause(const shk_site_t *site) {
  for (uint32_t device = 0; device < site->offer.list.count; device++) {
    const shk_unit_t *unit = &site->units[device];
    if (!unit->charged || unit->charge.outcome != site->units[0].charge.outcome) {
      return false;
    }
  }
  return site->offer.list.count > 1;
}

static void report_site(shk_fleet_t *fleet, const shk_site_t *site, bool peers_work) {
  const uint32_t count = site->offer.list.count;
  if (has_one_cause(site) && is_own_fault(site, &site->units[0].charge, peers_work)) {
    shk_charge_t charge = site->units[0].charge;
    shk_format(charge.message, sizeof charge.message, "all %u %ss, such as the first: %s", count,
               shk_site_noun(site), site->units[0].charge.message);
    shk_findings_add(fleet, site, UINT32_MAX, -1, &charge);
    return;
  }
  for (uint32_t device = 0; device < count; device++) {
    const shk_unit_t *unit = &site->units[device];
    if (unit->charged && is_own_fault(site, &unit->charge, peers_work)) {
      shk_findings_add(fleet, site, 1U << device, (int32_t)device, &unit->charge);
    } else if (unit->charged) {
      shk_check_give_up(fleet->check, "%s %s %u %s", shk_site_name(fleet, site),
                        shk_site_noun(site), device, unit->charge.message);
    }
  }
}

void shk_findings_from_charges(shk_fleet_t *fleet) {
  const bool peers_work = most_gpus_work(fleet);
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    if (!fleet->sites[i].is_twin) {
      report_site(fleet, &fleet->sites[i], peers_work);
    }
  }
}
