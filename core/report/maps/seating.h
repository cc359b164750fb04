/* The result's "switches": which switch each node hangs on, for each rail; and the order of hosts
 * that keeps a switch's nodes together. */
#ifndef CORE_REPORT_MAPS_SEATING_H
#define CORE_REPORT_MAPS_SEATING_H

#include "core/config/nameset.h"
#include "core/config/topology.h"
#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Adds a row for each of the rail's lowest switches, in place of any that the rail had. `nic` is
 * what the topology calls the rail. */
shk_status_t shk_seating_record(shk_result_t *result, const shk_topology_t *topology,
                                const char *rail, const char *nic, shk_error_t *error);

typedef struct {
  uint32_t *hosts;  /* the host at each place */
  uint32_t *places; /* the place of each host */
  shk_nameset_t switches;
  uint32_t *ends; /* for each switch, the place after its last host; those without one come last */
} shk_seating_t;

/* Free the seating even after a failure. */
shk_status_t shk_seating_make(const shk_result_t *result, const char *rail, shk_seating_t *seating,
                              shk_error_t *error);
void shk_seating_free(shk_seating_t *seating);

SHK_END_DECLS

#endif
