#include "transport/nic_summary.h"

#include <string.h>

#include "core/base/text.h"
#include "transport/rdma/rails.h"

/* "mlx4_0" names the rail mlx4_0:2, and "mlx5_0:1" names mlx5_0. */
static bool is_name_of(const char *name, const char *rail) {
  const size_t length = SHK_MIN(strlen(name), strlen(rail));
  return strncmp(name, rail, length) == 0 &&
         (name[length] == '\0' ? rail[length] == '\0' || rail[length] == ':'
                               : strcmp(name + length, ":1") == 0);
}

static uint32_t count_working_rdma_ports(const shk_transport_config_t *config) {
  shk_rdma_rails_t rails;
  (void)shk_rdma_choose_among(config, SHK_RDMA_ALL_KINDS, &rails, NULL);
  uint32_t count = 0;
  for (uint32_t i = 0; i < rails.count; i++) {
    count += shk_rail_is_healthy(&rails.rails[i].rail) ? 1 : 0;
  }
  return rails.is_fabric ? count : SHK_UNKNOWN_NIC_COUNT;
}

/* A library that chooses its own NICs goes round a port that is down, and would pass. */
static void find_avoided_port(const shk_transport_config_t *config, shk_transport_info_t *info) {
  shk_rdma_rails_t rails;
  (void)shk_rdma_choose_among(config, SHK_RDMA_ALL_KINDS, &rails, NULL);
  /* Working ports are listed first. With none, the fabric may never have been cabled. */
  for (uint32_t i = 0; i < rails.count && rails.is_fabric && !rails.rails[0].rail.is_down; i++) {
    const shk_rail_t *port = &rails.rails[i].rail;
    if (!shk_rail_is_healthy(port) && !port->is_spare) {
      shk_format(info->unused_hardware, sizeof info->unused_hardware,
                 "port %s is %s, and was not tested; give --expect rails=N to have it judged",
                 port->name, port->state);
    }
  }
}

void shk_summarise_nics(const shk_transport_config_t *config, const shk_transport_traits_t *traits,
                        shk_transport_info_t *info) {
  char name[SHK_RAIL_NAME_SIZE];
  for (const char *rest = config->rails; shk_rail_list_next(&rest, name);) {
    bool is_found = false;
    for (uint32_t i = 0; i < info->rail_count; i++) {
      is_found = is_found || is_name_of(name, info->rails[i].name);
    }
    if (!is_found) {
      shk_rail_list_add(info->absent_rails, sizeof info->absent_rails, name);
    }
  }
  for (uint32_t i = 0; i < info->rail_count; i++) {
    info->working_nics += shk_rail_is_healthy(&info->rails[i]) ? 1 : 0;
  }
  (void)shk_sysfs_read(config->root, "sys/class/dmi/id/product_name", info->model,
                       sizeof info->model);
  const bool lists_no_nics =
      traits->chooses_own_nics || (config->single_host && config->rails[0] == '\0');
  if (lists_no_nics && config->expected_rails > 0) {
    info->working_nics = count_working_rdma_ports(config);
  } else if (traits->chooses_own_nics && !config->single_host) {
    find_avoided_port(config, info);
  }
}
