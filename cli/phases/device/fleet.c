#include "cli/phases/device/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "cli/run/roster.h"

const char *shk_site_name(const shk_fleet_t *fleet, const shk_site_t *site) {
  const shk_host_t *host = &fleet->run->result.hosts[site->host];
  return host->node != NULL ? host->node : host->label;
}

bool shk_site_has_gpus(const shk_site_t *site) {
  return site->offer.list.count > 0 && site->offer.list.devices[0].kind == SHK_DEVICE_CUDA;
}

const char *shk_site_noun(const shk_site_t *site) {
  return site->offer.list.count == 0 || shk_site_has_gpus(site) ? "GPU" : "CPU";
}

uint32_t shk_site_fit_devices(const shk_site_t *site) {
  uint32_t fit = 0;
  for (uint32_t i = 0; i < site->offer.list.count; i++) {
    fit |= site->units[i].left_out || site->units[i].charged ? 0 : 1U << i;
  }
  return fit;
}

/* Of the ranks of a single node, the one that has a drill to play acts for it. */
static void choose_sites(shk_fleet_t *fleet) {
  const shk_run_t *run = fleet->run;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    const uint32_t rank = run->roster.rank_of_host[host];
    if (!shk_crew_has(&run->crew, rank)) {
      continue;
    }
    if (!run->roster.single_node || fleet->site_count == 0) {
      fleet->site_count++;
    } else if (rank != run->settings->drill.rank) {
      continue;
    }
    fleet->sites[fleet->site_count - 1].host = host;
    fleet->sites[fleet->site_count - 1].rank = rank;
  }
}

static void on_listed(void *context, uint32_t rank, const shk_reply_t *reply) {
  shk_fleet_t *fleet = context;
  shk_site_t *site = fleet->site_of_rank[rank];
  if (reply == NULL) {
    return;
  }
  if (reply->status == SHK_OK &&
      shk_body_decode(&reply->body, shk_device_offer_codec, &site->offer)) {
    site->units = calloc((size_t)site->offer.list.count + 1, sizeof *site->units);
  }
  site->answered = site->units != NULL;
  if (!site->answered) {
    site->offer.list.count = 0;
    shk_check_give_up(fleet->check, "%s: cannot list the devices: %s", shk_site_name(fleet, site),
                      reply->error.text);
  }
}

static void list_devices(shk_fleet_t *fleet) {
  const shk_settings_t *settings = fleet->run->settings;
  shk_device_list_step_t step = {.takes_gpus = strcmp(settings->devices.backend, "cpu") != 0,
                                 .takes_cpus = strcmp(settings->devices.backend, "cuda") != 0,
                                 .numa = settings->where.numa,
                                 .timeout_ns = settings->timeout_ns};
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    fleet->site_of_rank[fleet->sites[i].rank] = &fleet->sites[i];
    shk_crew_order(&fleet->run->crew, fleet->sites[i].rank, SHK_STEP_DEVICE_LIST,
                   shk_device_list_step_codec, &step, settings->timeout_ns);
  }
  shk_crew_gather(&fleet->run->crew, on_listed, fleet);
}

static void add_twin(shk_fleet_t *fleet) {
  const shk_site_t *site = &fleet->sites[0];
  if (fleet->site_count == 1 && site->offer.list.count == 1 &&
      shk_plan_drill(fleet, site) == SHK_DRILL_SLOW) {
    shk_site_t *twin = &fleet->sites[1];
    *twin = *site;
    twin->is_twin = true;
    twin->units = calloc(1, sizeof *twin->units);
    fleet->site_count += twin->units != NULL ? 1 : 0;
  }
}

/* In `check`, CPUs that several nodes share are tested once; when quick, once for a machine. */
static void find_stand_ins(shk_fleet_t *fleet, const uint64_t *keys) {
  const shk_run_t *run = fleet->run;
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    shk_site_t *site = &fleet->sites[i];
    if (site->turn == 0 || site->is_twin || shk_site_has_gpus(site)) {
      continue;
    }
    for (uint32_t k = 0; k < i && site->stand_in == NULL; k++) {
      const shk_site_t *earlier = &fleet->sites[k];
      const bool same_cpus =
          run->crew.members[earlier->rank].cpu_set == run->crew.members[site->rank].cpu_set;
      if (keys[k] == keys[i] && (same_cpus || run->settings->level == SHK_LEVEL_QUICK)) {
        site->stand_in = earlier;
      }
    }
  }
}

static bool number_turns(shk_fleet_t *fleet, const uint64_t *keys, uint32_t *numbers) {
  const uint32_t count = fleet->site_count;
  if (shk_number_sharers(keys, count, numbers, numbers + count, NULL) != SHK_OK) {
    return false;
  }
  for (uint32_t i = 0; i < count; i++) {
    fleet->sites[i].turn = numbers[i];
    fleet->sites[i].turns = numbers[count + i];
  }
  return true;
}

static bool share_out(shk_fleet_t *fleet) {
  uint64_t *keys = calloc((size_t)fleet->site_count + 1, sizeof *keys);
  uint32_t *numbers = calloc((2 * (size_t)fleet->site_count) + 1, sizeof *numbers);
  bool shared_out = keys != NULL && numbers != NULL;
  for (uint32_t i = 0; i < fleet->site_count && shared_out; i++) {
    const shk_site_t *site = &fleet->sites[i];
    const uint64_t machine = fleet->run->crew.members[site->rank].machine;
    keys[i] =
        site->offer.list.count > 0 ? shk_digest_text(machine, site->offer.list.devices->uuid) : i;
  }
  shared_out = shared_out && number_turns(fleet, keys, numbers);
  if (shared_out && fleet->run->settings->command == SHK_COMMAND_CHECK) {
    find_stand_ins(fleet, keys);
    for (uint32_t i = 0; i < fleet->site_count; i++) {
      keys[i] = fleet->sites[i].stand_in == NULL ? keys[i] : i;
    }
    shared_out = number_turns(fleet, keys, numbers);
  }
  free(keys);
  free(numbers);
  return shared_out;
}

bool shk_fleet_open(shk_fleet_t *fleet) {
  fleet->sites = calloc((size_t)fleet->run->result.host_count + 1, sizeof *fleet->sites);
  fleet->site_of_rank = (shk_site_t **)calloc(fleet->run->crew.size, sizeof(shk_site_t *));
  if (fleet->sites != NULL && fleet->site_of_rank != NULL) {
    choose_sites(fleet);
    list_devices(fleet);
    add_twin(fleet);
    if (share_out(fleet)) {
      return true;
    }
  }
  shk_check_give_up(fleet->check, "out of memory");
  return false;
}

void shk_fleet_close(shk_fleet_t *fleet) {
  for (uint32_t i = 0; i < fleet->site_count; i++) {
    shk_site_t *site = &fleet->sites[i];
    for (uint32_t device = 0; device < site->offer.list.count; device++) {
      json_decref(site->units[device].health);
    }
    free(site->units);
    free(site->matrix.hops);
  }
  free(fleet->sites);
  free((void *)fleet->site_of_rank);
  free(fleet->speeds);
  free(fleet->labels);
}

static void order(shk_fleet_t *fleet, shk_site_t *site, shk_step_kind_t kind) {
  shk_device_run_step_t step = {.request = shk_plan_request(fleet, site),
                                .list = site->offer.list,
                                .numa = fleet->run->settings->where.numa};
  const shk_drill_fault_t drill = shk_plan_drill(fleet, site);
  if (drill == SHK_DRILL_HANG || drill == SHK_DRILL_EXIT) {
    kind = drill == SHK_DRILL_HANG ? SHK_STEP_HANG : SHK_STEP_EXIT;
  }
  fleet->site_of_rank[site->rank] = site;
  shk_crew_order(&fleet->run->crew, site->rank, kind, shk_device_run_step_codec, &step,
                 fleet->run->settings->timeout_ns);
}

bool shk_fleet_work(shk_fleet_t *fleet, shk_step_kind_t step) {
  shk_crew_t *crew = &fleet->run->crew;
  for (uint32_t turn = 0, turns = 1; turn < turns && shk_crew_stop_reason(crew) == NULL; turn++) {
    for (uint32_t i = 0; i < fleet->site_count; i++) {
      shk_site_t *site = &fleet->sites[i];
      turns = SHK_MAX(turns, site->turns);
      if (site->turn == turn && site->due != 0 && shk_site_fit_devices(site) != 0) {
        order(fleet, site, step);
      }
    }
    shk_crew_gather(crew, shk_intake_reply, fleet);
  }
  return shk_crew_stop_reason(crew) == NULL;
}
