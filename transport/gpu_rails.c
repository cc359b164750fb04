#include "transport/gpu_rails.h"

#include <string.h>

#include "core/base/text.h"

_Static_assert((int)SHK_MAX_DEVICES <= (int)SHK_MAX_RAILS, "each GPU can have a rail");

/* A GPU whose nearest NIC is unknown may take one that is down, so that the other GPUs keep the
 * NICs that they have on healthy nodes. */
static uint32_t choose_nic(const shk_device_info_t *gpu, const shk_inventory_t *inventory,
                           const shk_transport_info_t *info, const uint32_t *users) {
  const shk_part_t *part = shk_inventory_find(inventory, SHK_PART_ACCELERATOR, gpu->bus_id);
  const char *nearest = part == NULL ? "" : shk_part_text(part, SHK_FACT_NEAREST_NIC);
  uint32_t least_used = 0;
  for (uint32_t nic = 0; nic < info->rail_count; nic++) {
    const shk_rail_t *rail = &info->rails[nic];
    if (rail->is_spare) {
      continue;
    }
    if (nearest[0] != '\0' && strcmp(rail->pci, nearest) == 0) {
      return nic;
    }
    const bool is_earlier =
        users[nic] == users[least_used] && strverscmp(rail->name, info->rails[least_used].name) < 0;
    least_used = users[nic] < users[least_used] || is_earlier ? nic : least_used;
  }
  return least_used;
}

/* The server of MPS always looks like another job. */
static bool is_busy(const shk_transport_config_t *config, const shk_device_info_t *gpu) {
  return !gpu->is_behind_mps && gpu->bus_id[0] != '\0' &&
         strstr(config->busy_gpus, gpu->bus_id) != NULL;
}

static uint32_t own_gpu(const shk_transport_config_t *config, const shk_device_list_t *gpus) {
  uint32_t idle[SHK_MAX_DEVICES] = {0};
  uint32_t count = 0;
  for (uint32_t i = 0; i < gpus->count; i++) {
    if (!is_busy(config, &gpus->devices[i])) {
      idle[count++] = i;
    }
  }
  return count == 0 ? config->local_rank : idle[config->local_rank % count];
}

static uint32_t count_nics(const shk_transport_info_t *info) {
  uint32_t count = 0;
  for (uint32_t nic = 0; nic < info->rail_count; nic++) {
    count += info->rails[nic].is_spare ? 0 : 1;
  }
  return count;
}

void shk_gpu_rails_lay(const shk_transport_config_t *config, const shk_device_list_t *gpus,
                       const shk_inventory_t *inventory, shk_transport_info_t *info,
                       uint32_t nics[SHK_MAX_RAILS]) {
  shk_rail_t rails[SHK_MAX_RAILS] = {0};
  uint32_t users[SHK_MAX_RAILS] = {0};
  uint32_t count = config->single_host ? SHK_MIN(gpus->count, 1U) : gpus->count;
  /* On each rail, a node's ranks have different GPUs, unless that would change the rail's NIC. */
  const uint32_t shift = count_nics(info) == 1 ? config->local_rank : 0;
  const uint32_t first = config->single_host ? own_gpu(config, gpus) : shift;
  for (uint32_t i = 0; i < count; i++) {
    const shk_device_info_t *gpu = &gpus->devices[(first + i) % gpus->count];
    nics[i] = choose_nic(gpu, inventory, info, users);
    const shk_rail_t *nic = &info->rails[nics[i]];
    shk_rail_t *rail = &rails[i];
    *rail = *nic;
    rail->gpu = gpu->index;
    rail->is_busy = is_busy(config, gpu);
    rail->turn = users[nics[i]]++;
    (void)shk_copy_text(rail->nic, sizeof rail->nic, nic->name);
    if (!config->single_host) {
      shk_format(rail->name, sizeof rail->name, "%.56s/gpu%u", nic->name, i);
    }
    /* If the NIC's PCI address is unknown, the rank is pinned near the GPU instead. */
    if (rail->pci[0] == '\0') {
      (void)shk_copy_text(rail->pci, sizeof rail->pci, gpu->bus_id);
    }
  }
  for (uint32_t nic = 0; nic < info->rail_count && count < SHK_MAX_RAILS; nic++) {
    if (info->rails[nic].is_down && users[nic] == 0) {
      nics[count] = nic;
      rails[count++] = info->rails[nic];
    }
  }
  memcpy(info->rails, rails, sizeof rails);
  info->rail_count = count;
  if (info->memory != SHK_PATH_DIRECT) {
    info->memory = SHK_PATH_STAGED;
    shk_format_append(info->protocol, sizeof info->protocol, ", staged");
  }
}
