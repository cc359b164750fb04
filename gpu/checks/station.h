/* One opened device, ready for checks. As with gpu/device.h, use it in a process that can be
 * killed. A failure is not returned but is the outcome of a result. */
#ifndef GPU_CHECKS_STATION_H
#define GPU_CHECKS_STATION_H

#include "gpu/checks/result.h"

SHK_BEGIN_DECLS

typedef struct shk_station shk_station_t;

/* How a check keeps in touch with whoever may have to kill it. */
typedef struct {
  /* What follows waits on that device. It has hung if no more progress comes in that time. */
  void (*progress)(void *context, uint32_t device, int64_t allowed_ns);
  /* Around each timed copy over links that the node's devices share. */
  void (*take_turn)(void *context);
  void (*end_turn)(void *context);
  void *context;
  /* Whether to end a measurement before its time. May be NULL. */
  bool (*has_enough)(void *context);
} shk_supervisor_t;

/* Leaves a busy GPU alone. On failure: NULL, with the outcome and reason in `result`. The request
 * and the supervisor must outlive the station. */
shk_station_t *shk_station_open(const shk_device_info_t *info, const shk_device_request_t *request,
                                const shk_supervisor_t *supervisor, shk_device_result_t *result);

/* `peers` are for p2p: the stations of the node by index, with NULL for those left out. If it is
 * a peer that hangs or is lost, the result is that peer's. */
void shk_station_run(shk_station_t *station, shk_device_check_t check,
                     shk_station_t *const peers[SHK_MAX_DEVICES], shk_device_result_t *result);

/* Tries the device alone, so that p2p does not blame its faults on its links. */
void shk_station_probe(shk_station_t *station, shk_device_result_t *result);

/* May block after a fatal outcome: exit instead. Accepts NULL. */
void shk_station_close(shk_station_t *station);

SHK_END_DECLS

#endif
