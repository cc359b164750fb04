/* What a check is given, and the checks. Each adds figures to the station's result. What it
 * allocates on the station's device is released for it. */
#ifndef GPU_CHECKS_CHECK_H
#define GPU_CHECKS_CHECK_H

#include "gpu/checks/station.h"
#include "gpu/checks/watch.h"
#include "gpu/inventory/affinity.h"

SHK_BEGIN_DECLS

struct shk_station {
  shk_device_info_t info;
  shk_device_t *device;
  const shk_device_request_t *request;
  const shk_supervisor_t *supervisor;
  shk_affinity_t *affinity;
  shk_watch_t watch;

  /* The comparisons of one round. */
  shk_tally_t *tally;     /* on the device */
  shk_tally_t *mirror;    /* pinned, for copying that to and fro */
  shk_tally_t host_tally; /* of those that the host makes */
  uint64_t due;           /* how many both were asked to make */

  /* The running check. */
  shk_device_result_t *result;
  shk_station_t *const *peers;
  shk_station_t *awaited; /* this one, or the peer that it last waited on */
  double stretch;         /* of the timeout, for a problem that is larger than the default */
  uint64_t rounds;        /* since opening, so that no two rounds have the same data */
};

typedef shk_status_t shk_check_fn(shk_station_t *station, shk_error_t *error);

#define SHK_CHECK_DECLARATION(constant, name, function) shk_check_fn function;
SHK_DEVICE_CHECKS(SHK_CHECK_DECLARATION)

/* The same copy as p2p's, within the device. */
shk_check_fn shk_probe_p2p;

/* Says why the check does not apply. Returns SHK_OK. */
shk_status_t shk_station_skip(shk_station_t *station, const char *reason);

/* Reports progress, and that `awaited` is to blame if no more comes. */
void shk_station_await(shk_station_t *station, shk_station_t *awaited, bool is_setting_up);

shk_status_t shk_station_allocate(shk_station_t *station, shk_device_memory_t kind, uint64_t bytes,
                                  void **out, shk_error_t *error);

/* How much memory burn and memtest should take now. A multiple of SHK_VECTOR_BYTES. */
shk_status_t shk_station_spare_bytes(shk_station_t *station, uint64_t *bytes, shk_error_t *error);

/* The size of a copy. A multiple of SHK_VECTOR_BYTES. */
uint64_t shk_station_transfer_bytes(const shk_station_t *station);

/* Lists the NUMA nodes that a GPU is driven from in turn, and returns their number. */
enum { SHK_MAX_VISITED_NODES = 16 };
uint32_t shk_station_numa_nodes(const shk_station_t *station, int32_t ids[SHK_MAX_VISITED_NODES]);

/* Moves the thread that drives a GPU to a NUMA node; with -1, near the GPU. */
shk_status_t shk_station_move(shk_station_t *station, int32_t numa_node, shk_error_t *error);

SHK_END_DECLS

#endif
