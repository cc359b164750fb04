#include "transport/gpu_rails.h"

#include <string.h>

#include "core/base/text.h"
#include "gpu/node/pci.h"

_Static_assert((int)SHK_MAX_DEVICES <= (int)SHK_MAX_RAILS, "each GPU can have a rail");

/* Higher is better: the nearer, and then the one with fewer users so far. */
static uint64_t score(const char *root, const shk_device_info_t *gpu, const shk_rail_t *nic,
                      uint32_t users) {
  return ((uint64_t)shk_pci_nearness(root, gpu->bus_id, nic->pci) << 32U) + UINT32_MAX - users;
}

/* Ties go by name, since the order of the list depends on which ports are down. */
static uint32_t choose_nic(const char *root, const shk_device_info_t *gpu,
                           const shk_transport_info_t *info, const uint32_t *users) {
  uint32_t best = 0;
  uint64_t best_score = 0;
  for (uint32_t nic = 0; nic < info->rail_count; nic++) {
    const shk_rail_t *rail = &info->rails[nic];
    const uint64_t own = score(root, gpu, rail, users[nic]);
    const bool is_earlier = own == best_score && strverscmp(rail->name, info->rails[best].name) < 0;
    if (!rail->is_spare && (own > best_score || is_earlier)) {
      best = nic;
      best_score = own;
    }
  }
  return best;
}

static uint32_t choose_gpu(const char *root, const shk_rail_t *nic,
                           const shk_device_info_t *const *gpus, uint32_t count,
                           const uint32_t *users) {
  uint32_t best = 0;
  for (uint32_t i = 1; i < count; i++) {
    best =
        score(root, gpus[i], nic, users[i]) > score(root, gpus[best], nic, users[best]) ? i : best;
  }
  return best;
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

static shk_rail_t join(const shk_transport_config_t *config, const shk_rail_t *nic,
                       const shk_device_info_t *gpu, uint32_t place) {
  shk_rail_t rail = *nic;
  rail.gpu = gpu->index;
  rail.is_busy = is_busy(config, gpu);
  (void)shk_copy_text(rail.nic, sizeof rail.nic, nic->name);
  if (!config->single_host) {
    shk_format(rail.name, sizeof rail.name, "%.56s/gpu%u", nic->name, place);
  }
  /* If the NIC's PCI address is unknown, the rank is pinned near the GPU instead. */
  if (rail.pci[0] == '\0') {
    (void)shk_copy_text(rail.pci, sizeof rail.pci, gpu->bus_id);
  }
  return rail;
}

void shk_gpu_rails_lay(const shk_transport_config_t *config, const shk_device_list_t *gpus,
                       shk_transport_info_t *info, uint32_t nics[SHK_MAX_RAILS]) {
  shk_rail_t rails[SHK_MAX_RAILS] = {0};
  uint32_t users[SHK_MAX_RAILS] = {0};
  const shk_device_info_t *used[SHK_MAX_DEVICES] = {0};
  const uint32_t gpu_count = config->single_host ? SHK_MIN(gpus->count, 1U) : gpus->count;
  /* On each rail, a node's ranks have different GPUs, unless that would change the rail's NIC. */
  const uint32_t shift = count_nics(info) == 1 ? config->local_rank : 0;
  const uint32_t first = config->single_host ? own_gpu(config, gpus) : shift;
  for (uint32_t i = 0; i < gpu_count; i++) {
    used[i] = &gpus->devices[(first + i) % gpus->count];
    nics[i] = choose_nic(config->root, used[i], info, users);
    rails[i] = join(config, &info->rails[nics[i]], used[i], i);
    rails[i].turn = users[nics[i]]++;
  }
  uint32_t count = gpu_count;
  uint32_t extras[SHK_MAX_DEVICES] = {0};
  for (uint32_t i = 0; i < info->rail_count && count > 0 && count < SHK_MAX_RAILS; i++) {
    const shk_rail_t *nic = &info->rails[i];
    if (users[i] == 0) {
      const uint32_t gpu = choose_gpu(config->root, nic, used, gpu_count, extras);
      extras[gpu]++;
      nics[count] = i;
      rails[count] = join(config, nic, used[gpu], gpu);
      rails[count++].is_extra = !config->single_host;
    }
  }
  memcpy(info->rails, rails, sizeof rails);
  info->rail_count = count;
  if (info->memory != SHK_PATH_DIRECT) {
    info->memory = SHK_PATH_STAGED;
    shk_format_append(info->protocol, sizeof info->protocol, ", staged");
  }
}
