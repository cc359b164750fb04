#include "transport/nic_summary.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/environment.h"
#include "core/base/text.h"
#include "transport/nccl_conf.h"
#include "transport/rdma/rails.h"

/* "mlx4_0" names the rail mlx4_0:2, and "mlx5_0:1" names mlx5_0. */
static bool is_name_of(const char *name, const char *rail) {
  const size_t length = SHK_MIN(strlen(name), strlen(rail));
  return strncmp(name, rail, length) == 0 &&
         (name[length] == '\0' ? rail[length] == '\0' || rail[length] == ':'
                               : strcmp(name + length, ":1") == 0);
}

/* NCCL_IB_HCA takes the starts of devices' names, or whole ones after '='; UCX_NET_DEVICES takes
 * whole ones. In both, '^' inverts the list and a port may follow a colon. */
static bool is_selected(const char *list, bool is_exact, const shk_rdma_rail_t *rail) {
  const bool is_inverted = list[0] == '^';
  list += is_inverted ? 1 : 0;
  is_exact = is_exact || list[0] == '=';
  list += list[0] == '=' ? 1 : 0;
  bool is_listed = list[0] == '\0' || strcmp(list, "all") == 0;
  char name[SHK_RAIL_NAME_SIZE];
  while (!is_listed && shk_rail_list_next(&list, name)) {
    const size_t length = strcspn(name, ":");
    is_listed = strncmp(name, rail->device, length) == 0 &&
                (!is_exact || rail->device[length] == '\0') &&
                (name[length] == '\0' || strtoul(name + length + 1, NULL, 10) == rail->port);
  }
  return is_listed != is_inverted;
}

/* A port that is down and not in the list is called spare. */
static void list_ports(const shk_transport_config_t *config, const char *list, bool is_exact,
                       shk_transport_info_t *info) {
  shk_rdma_rails_t rails;
  (void)shk_rdma_choose_among(config, SHK_RDMA_ALL_KINDS, &rails, NULL);
  info->port_count = rails.is_fabric ? rails.count : 0;
  info->working_nics = rails.is_fabric ? 0 : SHK_UNKNOWN_NIC_COUNT;
  for (uint32_t i = 0; i < info->port_count; i++) {
    shk_rail_t *port = &info->ports[i];
    *port = rails.rails[i].rail;
    port->is_spare |= port->is_down && !is_selected(list, is_exact, &rails.rails[i]);
    info->working_nics += shk_rail_is_healthy(port) ? 1 : 0;
  }
}

void shk_transport_list_ports(const shk_transport_config_t *config, shk_transport_info_t *info) {
  list_ports(config, "", false, info);
}

/* A library that chooses its own NICs goes round a port that is down, and would pass. */
static void list_ports_of_library(const shk_transport_config_t *config,
                                  const shk_transport_traits_t *traits,
                                  shk_transport_info_t *info) {
  char list[SHK_NCCL_SETTING_SIZE] = "";
  const char *of_ucx = shk_env_get(shk_env_process(), "UCX_NET_DEVICES");
  if (traits->needs_gpu) {
    (void)shk_nccl_setting(config->root, "NCCL_IB_HCA", list);
  } else if (of_ucx != NULL) {
    (void)shk_copy_text(list, sizeof list, of_ucx);
  }
  list_ports(config, list, !traits->needs_gpu, info);
}

/* Clouds give all their sizes one product name, such as Azure's "Virtual Machine". */
static void read_model(const char *root, shk_transport_info_t *info) {
  char product[sizeof info->model] = "";
  char cpus[16] = "";
  (void)shk_sysfs_read(root, "sys/devices/system/cpu/present", cpus, sizeof cpus);
  if (shk_sysfs_read(root, "sys/class/dmi/id/product_name", product, sizeof product)) {
    shk_format(info->model, sizeof info->model, "%s %s", cpus, product);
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
  struct stat about;
  info->network_namespace = stat("/proc/self/ns/net", &about) == 0 ? about.st_ino : 0;
  read_model(config->root, info);
  if (traits->chooses_own_nics) {
    list_ports_of_library(config, traits, info);
  } else if (config->single_host && config->rails[0] == '\0' && config->expected_rails > 0) {
    shk_transport_list_ports(config, info);
  }
  /* Ranks of one host need no port. */
  info->port_count = config->single_host ? 0 : info->port_count;
}
