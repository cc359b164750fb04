/* The result's "switches", which say for each rail which switch each node is attached to; and an
 * order of the hosts that keeps a switch's nodes together. */
#ifndef CORE_REPORT_MAPS_HOST_ORDER_H
#define CORE_REPORT_MAPS_HOST_ORDER_H

#include "core/config/nameset.h"
#include "core/config/topology.h"
#include "core/model/result.h"

SHK_BEGIN_DECLS

/* Adds a row for each of the rail's lowest switches, in place of any that the rail had. */
shk_status_t shk_result_record_switches(shk_result_t *result, const shk_topology_t *topology,
                                        const char *rail, shk_error_t *error);

typedef struct {
  uint32_t *hosts;     /* the host at each position */
  uint32_t *positions; /* the position of each host */
  shk_nameset_t switches;
  /* for each switch, the position after its last host; hosts without a switch come last */
  uint32_t *ends;
} shk_host_order_t;

/* False for lack of memory. Free its `switches` either way; the rest is in the pool. */
bool shk_host_order_make(shk_pool_t *pool, const shk_result_t *result, const char *rail,
                         shk_host_order_t *host_order);

SHK_END_DECLS

#endif
