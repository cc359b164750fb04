/* Reads from sysfs what the choice of rails needs to know about each RDMA port. */
#ifndef TRANSPORT_RDMA_SCAN_H
#define TRANSPORT_RDMA_SCAN_H

#include "gpu/node/rdma_ports.h"
#include "transport/transport.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_ROLE_RAIL, /* which may be down */
  SHK_ROLE_SPARE,
  SHK_ROLE_MANAGEMENT,
  SHK_ROLE_STORAGE,
  SHK_ROLE_OTHER_KIND,
  SHK_ROLE_NVSWITCH,
  SHK_ROLE_SAME_PORT,
  SHK_ROLE_HIDDEN,
  SHK_ROLE_NOT_NAMED,
} shk_port_role_t;

typedef struct {
  shk_rdma_port_t port;
  char name[SHK_RAIL_NAME_SIZE];      /* "mlx5_0", or "mlx4_0:2" if the device has several ports */
  char interface[SHK_RAIL_NAME_SIZE]; /* on Ethernet */
  char bond[SHK_RAIL_NAME_SIZE];      /* that the interface is part of */
  char down_leg[16];                  /* an interface of that bond that has no link */
  char subnet[SHK_RAIL_NAME_SIZE];
  char address[SHK_RAIL_ADDRESS_SIZE]; /* the best GID */
  uint32_t gid_index;                  /* the best */
  bool has_asked_gid;                  /* or none was asked for */
  bool lacks_address;   /* it is on Ethernet, and has no IP address beyond its link */
  bool was_in_use;      /* it has an address, or has had a link since the node started */
  bool is_vm_ethernet;  /* a cloud VM's own, which carries no RDMA */
  bool carries_control; /* the control connection */
  bool has_default_route;
  bool is_hidden;        /* its file in /dev/infiniband is absent, as in a container */
  bool lacks_driver;     /* an InfiniBand card with no RDMA device; it is hidden too */
  bool is_near_gpu;      /* it shares a PCIe switch with one */
  bool manages_nvswitch; /* it leads only to the node's own NVSwitches */

  /* The rules set these. */
  shk_port_role_t role;
  shk_port_role_t next_role;
  bool is_named; /* by its number, and not only by its device */
} shk_scanned_port_t;

typedef struct {
  shk_scanned_port_t *ports; /* those that lack a driver come last */
  size_t count;
  size_t capacity;
  char default_route[SHK_RAIL_NAME_SIZE]; /* its interface, or "" */
  bool has_plain_nic;                     /* one that is up, on a card without RDMA */
  bool expects_rdma;                      /* the node has GPUs, or the user gave RoCE settings */
} shk_rdma_scan_t;

/* Fails only for want of memory. Free it even then. */
shk_status_t shk_rdma_scan(const shk_transport_config_t *config, shk_rdma_scan_t *out,
                           shk_error_t *error);
void shk_rdma_scan_free(shk_rdma_scan_t *scan);

/* Whether they are ports of one device, or functions of one PCI device. */
bool shk_rdma_share_card(const shk_rdma_port_t *a, const shk_rdma_port_t *b);

SHK_END_DECLS

#endif
