#include "transport/rdma/rails.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "transport/rdma/rules.h"

_Static_assert((int)SHK_RDMA_NAME_SIZE <= (int)SHK_RAIL_NAME_SIZE, "a device's name fits");

static const char *const reasons[] = {
    [SHK_ROLE_SPARE] = "spare",
    [SHK_ROLE_MANAGEMENT] = "management or bonded",
    [SHK_ROLE_STORAGE] = "storage",
    [SHK_ROLE_OTHER_KIND] = "another kind of network",
    [SHK_ROLE_NVSWITCH] = "NVSwitch management",
    [SHK_ROLE_SAME_PORT] = "further virtual functions",
    [SHK_ROLE_HIDDEN] = "no file in /dev/infiniband",
    [SHK_ROLE_NOT_NAMED] = "not named",
};

/* As in "mlx5_1, mlx5_7 (storage); mlx5_2 (spare)", for the roles from `first` to `last`. */
static void list_roles(const shk_rdma_scan_t *scan, shk_port_role_t first, shk_port_role_t last,
                       char *text, size_t size) {
  for (int role = (int)first; role <= (int)last; role++) {
    const char *separator = text[0] == '\0' ? "" : "; ";
    bool any = false;
    for (size_t i = 0; i < scan->count; i++) {
      if ((int)scan->ports[i].role == role) {
        shk_format_append(text, size, "%s%s", any ? ", " : separator, scan->ports[i].name);
        any = true;
      }
    }
    if (any) {
      shk_format_append(text, size, " (%s)", reasons[role]);
    }
  }
}

static shk_status_t explain_absence(const shk_transport_config_t *config,
                                    const shk_rdma_scan_t *scan, shk_error_t *error) {
  char ports[SHK_ERROR_SIZE] = "";
  list_roles(scan, SHK_ROLE_SPARE, SHK_ROLE_NOT_NAMED, ports, sizeof ports);
  const char *has = ports[0] != '\0' ? ports : "no RDMA device";
  return config->rails[0] != '\0'
             ? SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                        "--rails: there is no RDMA port %s; this node has %s", config->rails, has)
             : SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                        "no InfiniBand or RoCE port can be used; this node has %s", has);
}

static shk_rdma_rail_t rail_of(const shk_scanned_port_t *scanned) {
  const shk_rdma_port_t *port = &scanned->port;
  shk_rdma_rail_t out = {.port = port->number, .gid_index = scanned->gid_index};
  shk_rail_t *rail = &out.rail;
  (void)shk_copy_text(out.device, sizeof out.device, port->device);
  (void)shk_copy_text(rail->name, sizeof rail->name, scanned->name);
  (void)shk_copy_text(rail->subnet, sizeof rail->subnet, scanned->subnet);
  (void)shk_copy_text(rail->address, sizeof rail->address, scanned->address);
  /* Each pod has other virtual functions of the same physical ones. */
  (void)shk_copy_text(rail->pci, sizeof rail->pci, port->physical_pci);
  /* The rate of a software device is made up. */
  rail->rated_bits_per_second = port->pci[0] != '\0' ? port->rate_mbps * 1000000 : 0;
  rail->is_down = !port->is_active || scanned->lacks_address;
  rail->lacks_driver = scanned->lacks_driver;
  rail->is_spare = scanned->role == SHK_ROLE_SPARE;
  if (!port->is_active) {
    shk_format(rail->state, sizeof rail->state, "%s",
               port->state[0] != '\0' ? port->state : "in an unknown state");
    if (port->phys_state[0] != '\0') {
      shk_format_append(rail->state, sizeof rail->state, " (%s)", port->phys_state);
    }
  } else if (rail->is_down) {
    shk_format(rail->state, sizeof rail->state, "without an IP address");
  } else if (scanned->down_leg[0] != '\0') {
    shk_format(rail->state, sizeof rail->state, "degraded (%s is down)", scanned->down_leg);
  }
  return out;
}

/* Working ports come first, so that rail 0 can be opened if any can. */
static int compare_rails(const void *left, const void *right) {
  const shk_rail_t *a = &((const shk_rdma_rail_t *)left)->rail;
  const shk_rail_t *b = &((const shk_rdma_rail_t *)right)->rail;
  const int later = (a->is_down + a->is_spare) - (b->is_down + b->is_spare);
  return later != 0 ? later : strverscmp(a->name, b->name);
}

static shk_status_t add_rails(const shk_transport_config_t *config, const shk_rdma_scan_t *scan,
                              shk_port_role_t role, shk_rdma_rails_t *out, shk_error_t *error) {
  for (size_t i = 0; i < scan->count; i++) {
    const shk_scanned_port_t *port = &scan->ports[i];
    if (port->role != role) {
      continue;
    }
    if (out->count == SHK_MAX_RAILS) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d RDMA ports; choose some with --rails",
                      SHK_MAX_RAILS);
    }
    out->kind = out->count == 0 ? port->port.kind : out->kind;
    out->rails[out->count] = rail_of(port);
    if (!out->rails[out->count++].rail.is_down && !port->has_asked_gid) {
      return SHK_FAIL(error, SHK_ERR_INVALID,
                      "--gid-index or NCCL_IB_GID_INDEX: %s has no GID %d; its best is %u",
                      port->name, config->rdma.gid_index, port->gid_index);
    }
  }
  return SHK_OK;
}

/* What the node would be tested on, if it could open it. */
static void find_hidden_fabric(const shk_transport_config_t *config, uint32_t kinds,
                               shk_rdma_scan_t *scan, shk_rdma_rails_t *out) {
  for (size_t i = 0; i < scan->count; i++) {
    scan->ports[i].is_hidden = false;
  }
  if (!shk_rdma_assign_roles(config, kinds, scan)) {
    return;
  }
  for (size_t i = 0; i < scan->count; i++) {
    if (scan->ports[i].role == SHK_ROLE_RAIL) {
      shk_rail_list_add(out->hidden, sizeof out->hidden, scan->ports[i].name);
    }
  }
}

static bool has_only_management_rails(const shk_rdma_scan_t *scan) {
  for (size_t i = 0; i < scan->count; i++) {
    const shk_scanned_port_t *port = &scan->ports[i];
    if (port->role == SHK_ROLE_RAIL && !(port->carries_control && port->has_default_route)) {
      return false;
    }
  }
  return true;
}

static shk_status_t choose(const shk_transport_config_t *config, uint32_t kinds,
                           shk_rdma_scan_t *scan, shk_rdma_rails_t *out, shk_error_t *error) {
  out->is_fabric = shk_rdma_assign_roles(config, kinds, scan);
  out->is_optional = out->is_fabric && !scan->expects_rdma && has_only_management_rails(scan);
  list_roles(scan, SHK_ROLE_SPARE, SHK_ROLE_NVSWITCH, out->left_out, sizeof out->left_out);
  /* Beside a fabric, a card without a driver is a fault only if other nodes use theirs. */
  for (size_t i = 0; i < scan->count && out->is_fabric; i++) {
    scan->ports[i].role = scan->ports[i].lacks_driver ? SHK_ROLE_SPARE : scan->ports[i].role;
  }
  shk_status_t status = add_rails(config, scan, SHK_ROLE_RAIL, out, error);
  if (status == SHK_OK && out->count == 0) {
    status = explain_absence(config, scan, error);
  }
  if (status == SHK_OK) {
    /* Spare ports are listed only as far as there is room. */
    (void)add_rails(config, scan, SHK_ROLE_SPARE, out, NULL);
  }
  qsort(out->rails, out->count, sizeof *out->rails, compare_rails);
  for (size_t i = 0; i < scan->count && !scan->ports[i].lacks_driver; i++) {
    shk_rail_list_add(out->devices, sizeof out->devices, scan->ports[i].port.device);
  }
  if (!out->is_fabric) {
    find_hidden_fabric(config, kinds, scan, out);
  }
  return status;
}

shk_status_t shk_rdma_choose_among(const shk_transport_config_t *config, uint32_t kinds,
                                   shk_rdma_rails_t *out, shk_error_t *error) {
  memset(out, 0, sizeof *out);
  out->has_verbs = shk_sysfs_exists(config->root, "sys/class/infiniband_verbs");
  shk_rdma_scan_t scan;
  shk_status_t status = shk_rdma_scan(config, &scan, error);
  if (status == SHK_OK) {
    status = choose(config, kinds, &scan, out, error);
  }
  shk_rdma_scan_free(&scan);
  return status;
}

shk_status_t shk_rdma_choose_rails(const shk_transport_config_t *config, shk_rdma_rails_t *out,
                                   shk_error_t *error) {
  return shk_rdma_choose_among(config, SHK_RDMA_VERBS_KINDS, out, error);
}

bool shk_rdma_is_preferred(const shk_transport_config_t *config) {
  if (config->single_host && config->rails[0] == '\0') {
    return false;
  }
  /* A wrong GID index is for the transport to report, and no reason to test something else. */
  shk_rdma_rails_t rails;
  (void)shk_rdma_choose_among(config, SHK_RDMA_ALL_KINDS, &rails, NULL);
  return rails.is_fabric && rails.has_verbs &&
         (SHK_RDMA_VERBS_KINDS & (1U << (uint32_t)rails.kind)) != 0;
}

void shk_rdma_describe(const shk_rdma_rails_t *rails, uint32_t first, shk_transport_info_t *info) {
  for (uint32_t i = first; i < rails->count && info->rail_count < SHK_MAX_RAILS; i++) {
    info->rails[info->rail_count++] = rails->rails[i].rail;
  }
  info->rdma_is_optional = rails->is_optional;
  (void)shk_copy_text(info->left_out, sizeof info->left_out, rails->left_out);
}
