/* From a node's results to figures, and to charges that need no comparison. */
#include "cli/phases/device/fleet.h"

/* The outcomes that are held against a device. A graver one replaces a milder. */
static const struct {
  int gravity;
  shk_fault_t fault;
  const char *words;
} offences[SHK_DEVICE_OUTCOME_COUNT] = {
    [SHK_DEVICE_UNUSABLE] = {1, SHK_FAULT_MISMATCH, "could not run"},
    [SHK_DEVICE_UNHEALTHY] = {2, SHK_FAULT_HARDWARE, "unhealthy in"},
    [SHK_DEVICE_CRASHED] = {3, SHK_FAULT_HARDWARE, "crashed in"},
    [SHK_DEVICE_HUNG] = {4, SHK_FAULT_HARDWARE, "hung in"},
    [SHK_DEVICE_LOST] = {5, SHK_FAULT_HARDWARE, "was lost in"},
    [SHK_DEVICE_WRONG] = {6, SHK_FAULT_CORRUPT, "wrong results in"},
};

/* Whether that is a GPU's fault or a link's takes the whole matrix to say. */
static bool is_for_the_matrix(const shk_device_result_t *result) {
  return result->outcome == SHK_DEVICE_WRONG && result->figure_count > 0 &&
         result->figures[0].peer >= 0;
}

static void keep_health(shk_unit_t *unit, const shk_device_result_t *result) {
  json_decref(unit->health);
  unit->health = shk_record_health(&result->health);
}

static void charge(shk_site_t *site, const shk_device_result_t *result) {
  shk_unit_t *unit = &site->units[result->device];
  const int so_far = unit->charged ? offences[unit->charge.outcome].gravity : 0;
  if (offences[result->outcome].gravity <= so_far || is_for_the_matrix(result)) {
    return;
  }
  unit->charged = true;
  unit->charge = (shk_charge_t){.outcome = result->outcome,
                                .fault = offences[result->outcome].fault,
                                .check = result->check,
                                .witness = site->host};
  shk_format(unit->charge.message, sizeof unit->charge.message, "%s %s: %s",
             offences[result->outcome].words, shk_device_check_name(result->check), result->reason);
  keep_health(unit, result);
}

static void leave_busy(shk_fleet_t *fleet, shk_site_t *site, const shk_device_result_t *result) {
  shk_unit_t *unit = &site->units[result->device];
  if (!unit->left_out) {
    shk_result_note(&fleet->run->result, "%s GPU %u: skipped%s, busy: %s",
                    shk_site_name(fleet, site), result->device, unit->measured ? " in part" : "",
                    result->reason);
  }
  unit->left_out = true;
}

static void take(shk_fleet_t *fleet, shk_site_t *site, const shk_device_result_t *result) {
  shk_unit_t *unit = &site->units[result->device];
  if (result->serial[0] != '\0') {
    shk_format(unit->serial, sizeof unit->serial, "%s", result->serial);
  }
  if (result->outcome == SHK_DEVICE_BUSY || result->outcome == SHK_DEVICE_SKIPPED) {
    shk_error_set(&fleet->skips[result->check], "%s", result->reason);
  } else if (result->outcome != SHK_DEVICE_NOT_RUN) {
    fleet->ran |= 1U << (uint32_t)result->check;
  }
  if (result->outcome == SHK_DEVICE_BUSY) {
    leave_busy(fleet, site, result);
  }
  charge(site, result);
  if (result->outcome == SHK_DEVICE_MEASURED || is_for_the_matrix(result)) {
    unit->measured = true;
    shk_speeds_take(fleet, site, result);
    shk_links_take(fleet, site, result);
  }
  if (!unit->charged && result->health.readings > 0) {
    keep_health(unit, result);
  }
  if (fleet->pass != SHK_PASS_RERUN && !site->is_twin) {
    shk_record_result(fleet, site, result);
  }
}

void shk_intake_reply(void *context, uint32_t rank, const shk_reply_t *reply) {
  shk_fleet_t *fleet = context;
  shk_site_t *site = fleet->site_of_rank[rank];
  if (reply == NULL) {
    return;
  }
  shk_device_results_t results = {0};
  if (reply->body.size > 0 && !shk_body_decode(&reply->body, shk_device_results_codec, &results)) {
    shk_check_give_up(fleet->check, "%s: its results cannot be read", shk_site_name(fleet, site));
    results.count = 0;
  }
  if (reply->status != SHK_OK && reply->status != SHK_ERR_CANCELLED) {
    shk_check_give_up(fleet->check, "%s: %s", shk_site_name(fleet, site), reply->error.text);
  }
  for (size_t i = 0; i < results.count; i++) {
    if (results.results[i].device < site->offer.list.count) {
      take(fleet, site, &results.results[i]);
    }
  }
  shk_device_results_free(&results);
}
