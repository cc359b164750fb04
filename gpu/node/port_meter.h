/* The counters of one NIC, read around each pair test: what happened to its link, and how much it
 * carried for others. A counter that the kernel or the driver lacks is left out. */
#ifndef GPU_NODE_PORT_METER_H
#define GPU_NODE_PORT_METER_H

#include "gpu/node/inventory.h"
#include "gpu/node/sysfs.h"

SHK_BEGIN_DECLS

enum { SHK_PORT_ERROR_COUNTERS = 6 };

typedef enum {
  SHK_COUNTS_LINK_LOSSES,
  SHK_COUNTS_LINE_ERRORS, /* of the port's own cable */
  SHK_COUNTS_BAD_PACKETS, /* which a cut-through switch also passes on from another cable */
} shk_port_counts_t;

typedef struct {
  shk_fact_t fact;
  bool of_rdma_port; /* and not of a network interface */
  shk_port_counts_t counts;
  uint32_t fewest;      /* a smaller rise is no evidence */
  bool grows_with_time; /* also on a healthy link, by its bit error rate */
} shk_port_counter_t;

const shk_port_counter_t *shk_port_counter(size_t index);

typedef struct {
  uint64_t errors[SHK_PORT_ERROR_COUNTERS]; /* as they stand, or SHK_UNKNOWN */
  uint64_t other_bytes;                     /* in the direction that had more */
  int64_t window_ns;                        /* in which they were counted */
} shk_port_report_t;

void shk_port_report_codec(shk_wire_t *wire, void *message);

/* Each array has what was sent, and then what was received. */
typedef struct {
  uint64_t bytes[2];
  uint64_t packets[2];
} shk_port_traffic_t;

typedef struct {
  char rdma_port[SHK_PATH_SIZE]; /* folders in sysfs, or "" */
  char interface[SHK_PATH_SIZE];
  const struct shk_traffic_files *rdma_files; /* NULL if the RDMA port counts no bytes */
  int64_t read_ns;
  shk_port_traffic_t rdma_traffic;
  shk_port_traffic_t interface_traffic;
  uint64_t retransmissions;
  uint64_t uncounted[2]; /* our bytes that are still queued, or that the driver will count later */
} shk_port_meter_t;

/* `nic` is a rail's: "eth1", "mlx5_2" or "mlx4_0:2". `root` is the folder that holds sys. */
void shk_port_meter_open(shk_port_meter_t *meter, const char *root, const char *nic);

/* Equal for the processes of one machine that use the same NIC; 0 if it has no counters. */
uint64_t shk_port_meter_identity(const shk_port_meter_t *meter);

/* Fills in only the errors. */
shk_port_report_t shk_port_meter_read_errors(const shk_port_meter_t *meter);

/* Call these before and after our own traffic, whose packets are our messages. The second may watch
 * the idle port for some tens of milliseconds. */
void shk_port_meter_start(shk_port_meter_t *meter);
shk_port_report_t shk_port_meter_stop(shk_port_meter_t *meter, const shk_port_traffic_t *own);

SHK_END_DECLS

#endif
