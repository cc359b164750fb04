/* Nodes that offer fewer GPUs than they have, or than their peers do. */
#include <stdlib.h>
#include <string.h>

#include "cli/phases/device/fleet.h"

/* The inventory says more of the same cause. */
static bool is_known(const shk_fleet_t *fleet, const shk_site_t *site) {
  const shk_result_t *result = &fleet->run->result;
  return fleet->run->stock != NULL && result->hosts[site->host].blame == SHK_HOST_FAULTY;
}

static uint32_t usable_gpus(const shk_site_t *site) {
  return shk_site_has_gpus(site) ? site->offer.list.count : 0;
}

/* What most of the nodes have that should have any; 0 if that is none, or they disagree. */
static uint32_t usual_gpus(const shk_fleet_t *fleet) {
  uint64_t *counts = calloc((size_t)fleet->site_count + 1, sizeof *counts);
  if (counts == NULL) {
    return 0;
  }
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    const shk_site_t *site = &fleet->sites[i];
    const bool is_for_cpus = site->offer.list.count > 0 && !shk_site_has_gpus(site);
    counts[i] = site->answered && !is_for_cpus ? usable_gpus(site) + 1 : 0;
  }
  const uint64_t usual = shk_majority(counts, fleet->site_count);
  free(counts);
  return usual == 0 ? 0 : (uint32_t)usual - 1;
}

/* Half as many GPUs as most nodes, or fewer, is a design if the model differs or another node has
 * the same. */
static bool is_of_another_kind(const shk_fleet_t *fleet, const shk_site_t *site, uint32_t usual) {
  const uint32_t usable = usable_gpus(site);
  if (usable > usual / 2) {
    return false;
  }
  bool has_peer = false;
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    const shk_site_t *other = &fleet->sites[i];
    if (other->host != site->host &&
        strcmp(other->offer.list.devices[0].name, site->offer.list.devices[0].name) == 0) {
      if (usable_gpus(other) == usable) {
        return true;
      }
      has_peer = has_peer || usable_gpus(other) == usual;
    }
  }
  return !has_peer;
}

static void blame(shk_fleet_t *fleet, const shk_site_t *site, uint32_t due) {
  shk_charge_t charge = {.fault = SHK_FAULT_MISMATCH,
                         .check = SHK_DEVICE_MEMTEST,
                         .unit = "GPUs",
                         .measured = usable_gpus(site),
                         .expected = due,
                         .witness = site->host};
  shk_format(charge.message, sizeof charge.message, "has %u usable GPU%s, and should have %u%s%s",
             usable_gpus(site), shk_plural(usable_gpus(site)), due,
             site->offer.trouble.text[0] != '\0' ? ": " : "", site->offer.trouble.text);
  shk_findings_add(fleet, site, 0, -1, &charge);
}

/* What `check` leaves to the inventory, of a node whose devices do work. */
static void judge_alone(shk_fleet_t *fleet, const shk_site_t *site, uint32_t usual) {
  const shk_settings_t *settings = fleet->run->settings;
  const char *name = shk_site_name(fleet, site);
  const uint32_t usable = usable_gpus(site);
  const bool falls_short = usable + site->offer.other_accelerators < settings->expect.gpus;
  if (falls_short && site->offer.is_masked) {
    shk_check_give_up(fleet->check,
                      "%s: %u GPUs were expected, and it shows %u through a visibility mask", name,
                      settings->expect.gpus, usable);
  } else if (falls_short) {
    blame(fleet, site, settings->expect.gpus);
  } else if (usable < usual) {
    shk_result_note(&fleet->run->result, "%s: shows %u GPU%s, and most nodes %u", name, usable,
                    shk_plural(usable), usual);
  }
}

static void judge(shk_fleet_t *fleet, const shk_site_t *site, uint32_t usual) {
  const shk_device_offer_t *offer = &site->offer;
  const char *name = shk_site_name(fleet, site);
  const uint32_t usable = usable_gpus(site);
  const uint32_t expected = fleet->run->settings->expect.gpus;
  const bool has_none = offer->list.count == 0;
  const bool offers_all = usable > 0 && !offer->is_masked;
  const bool has_mig = offer->list.devices[0].is_mig_instance;
  /* In `check`, the inventory knows better which nodes are of one kind. */
  const bool is_short = offers_all && !has_mig && fleet->run->stock == NULL && usable < usual &&
                        !is_of_another_kind(fleet, site, usual);
  if (has_mig && offers_all && usable < SHK_MAX(expected, offer->gpus_on_bus)) {
    shk_check_give_up(fleet->check,
                      "%s: with MIG on, CUDA lists only %u instance%s; choose others with "
                      "CUDA_VISIBLE_DEVICES",
                      name, usable, shk_plural(usable));
  } else if (offers_all && usable < expected) {
    blame(fleet, site, expected);
  } else if (usable < usual && (has_none || is_short)) {
    blame(fleet, site, usual);
  } else if (offer->gpus_on_bus > usable && (has_none || offers_all)) {
    shk_check_give_up(fleet->check,
                      "%s: %u of the %u GPUs on its PCI bus cannot be used (--device cpu tests "
                      "without them): %s",
                      name, offer->gpus_on_bus - usable, offer->gpus_on_bus,
                      has_none ? offer->trouble.text : "the CUDA driver does not list them");
  } else if (has_none) {
    shk_check_give_up(fleet->check, "%s: %s", name, offer->trouble.text);
  } else if (fleet->run->stock == NULL &&
             strcmp(fleet->run->settings->devices.backend, "cpu") != 0) {
    judge_alone(fleet, site, usual);
  }
}

void shk_census_judge_sites(shk_fleet_t *fleet) {
  const uint32_t usual = usual_gpus(fleet);
  uint64_t undriven = 0;
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    const shk_site_t *site = &fleet->sites[i];
    undriven += site->is_twin ? 0 : site->offer.other_accelerators;
    if (site->answered && !site->is_twin && !is_known(fleet, site)) {
      judge(fleet, site, usual);
    }
  }
  if (undriven > 0) {
    shk_result_note(
        &fleet->run->result,
        "accelerators that are not GPUs were not stressed: there is no back end for them");
  }
}
