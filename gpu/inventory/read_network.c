#include <string.h>

#include "core/base/text.h"
#include "gpu/inventory/readers.h"
#include "gpu/inventory/sysfs.h"

/* A host of containers has hundreds, which must not crowd out the hardware. */
enum { MAX_SECONDARY_PARTS = 48 };

typedef struct {
  shk_inventory_t *inventory;
  uint32_t secondary_count;
  const char *device_name; /* while a device's ports are visited */
  const char *device_path;
} walk_t;

/* `primary_on` is the kind of NIC on which this part is hardware in its own right. */
static shk_part_t *add_part(walk_t *walk, shk_part_kind_t kind, const char *name,
                            const char *device_path, shk_part_kind_t primary_on) {
  char address[SHK_PART_NAME_SIZE] = "";
  (void)shk_sysfs_read_link(device_path, "device", address, sizeof address);
  const bool secondary = shk_inventory_find(walk->inventory, primary_on, address) == NULL;
  walk->secondary_count += secondary;
  if (secondary && walk->secondary_count > MAX_SECONDARY_PARTS) {
    return NULL;
  }
  shk_part_t *part = shk_inventory_add(walk->inventory, kind, name);
  if (part != NULL) {
    shk_part_set_number(part, SHK_FACT_SECONDARY, secondary);
    shk_part_set_text(part, SHK_FACT_PCI_ADDRESS, strchr(address, ':') != NULL ? address : "");
  }
  return part;
}

static void read_counters(const char *path, shk_part_t *part) {
  for (int fact = SHK_FIRST_COUNTER; fact < SHK_FACT_COUNT; fact++) {
    const shk_fact_info_t *info = shk_fact_info((shk_fact_t)fact);
    if (info->folder != NULL) {
      char name[SHK_PATH_SIZE];
      shk_format(name, sizeof name, "%s/%s", info->folder, info->name);
      shk_part_read(part, (shk_fact_t)fact, path, name);
    }
  }
}

/* The state reads "4: ACTIVE". A port that is down still shows a rate, which means nothing. */
static void read_port_state(const char *path, shk_part_t *port) {
  char text[SHK_FACT_TEXT_SIZE] = "";
  if (!shk_sysfs_read(path, "state", text, sizeof text) || text[0] == '\0') {
    return;
  }
  const char *state = text + strspn(text, "0123456789: ");
  shk_part_set_text(port, SHK_FACT_STATE, state);
  uint64_t rate = 0;
  if (strncmp(state, "ACTIVE", strlen("ACTIVE")) == 0) {
    rate = SHK_UNKNOWN;
    (void)shk_sysfs_read(path, "rate", text, sizeof text);
    (void)shk_sysfs_parse_rate(text, &rate);
  }
  shk_part_set_number(port, SHK_FACT_RATE_MBPS, rate);
}

/* On InfiniBand the port's GUID is the lower half of its first GID. */
static void read_guid(const walk_t *walk, const char *path, shk_part_t *port) {
  char gid[SHK_FACT_TEXT_SIZE] = "";
  const size_t half = strlen("fe80:0000:0000:0000:");
  if (strcmp(shk_part_text(port, SHK_FACT_LINK_LAYER), "InfiniBand") == 0 &&
      shk_sysfs_read(path, "gids/0", gid, sizeof gid) && strlen(gid) > half) {
    shk_part_set_text(port, SHK_FACT_UNIQUE_ID, gid + half);
  } else {
    shk_part_read(port, SHK_FACT_UNIQUE_ID, walk->device_path, "node_guid");
  }
}

static void add_port(void *context, const char *path, const char *number) {
  walk_t *walk = context;
  char name[SHK_PART_NAME_SIZE];
  shk_format(name, sizeof name, "%s:%s", walk->device_name, number);
  shk_part_t *port = add_part(walk, SHK_PART_PORT, name, walk->device_path, SHK_PART_RDMA_NIC);
  if (port == NULL) {
    return;
  }
  shk_part_read(port, SHK_FACT_MODEL, walk->device_path, "board_id");
  shk_part_read(port, SHK_FACT_FIRMWARE, walk->device_path, "fw_ver");
  shk_part_read(port, SHK_FACT_LINK_LAYER, path, "link_layer");
  read_port_state(path, port);
  read_guid(walk, path, port);
  read_counters(path, port);
}

static void add_ports(void *context, const char *path, const char *name) {
  walk_t *walk = context;
  walk->device_name = name;
  walk->device_path = path;
  shk_sysfs_each(path, "ports", add_port, walk);
  walk->device_name = walk->device_path = NULL; /* they were only lent */
}

static void add_interface(void *context, const char *path, const char *name) {
  char state[SHK_FACT_TEXT_SIZE] = "";
  (void)shk_sysfs_read(path, "operstate", state, sizeof state);
  const bool up = strcmp(state, "up") == 0;
  if (!up && !shk_sysfs_exists(path, "device")) {
    return;
  }
  shk_part_t *interface = add_part(context, SHK_PART_INTERFACE, name, path, SHK_PART_OTHER_NIC);
  if (interface == NULL) {
    return;
  }
  shk_part_set_text(interface, SHK_FACT_STATE, state);
  shk_part_read(interface, SHK_FACT_UNIQUE_ID, path, "address");
  if (up) {
    shk_part_read(interface, SHK_FACT_RATE_MBPS, path, "speed");
    shk_part_read(interface, SHK_FACT_MTU, path, "mtu");
  } else if (strcmp(state, "unknown") != 0) {
    shk_part_set_number(interface, SHK_FACT_RATE_MBPS, 0);
  }
  read_counters(path, interface);
}

void shk_probe_network(const char *root, shk_inventory_t *inventory) {
  walk_t walk = {.inventory = inventory};
  shk_sysfs_each(root, "sys/class/infiniband", add_ports, &walk);
  shk_sysfs_each(root, "sys/class/net", add_interface, &walk);
}
