/* Findings that rest on the counters of a rail's ports. */
#ifndef CLI_COORDINATOR_NETWORK_PORT_FAULTS_H
#define CLI_COORDINATOR_NETWORK_PORT_FAULTS_H

#include "cli/coordinator/network/network.h"

SHK_BEGIN_DECLS

/* Whether so many ports, out of those that were read, are put down to a cause that they share, such
 * as a switch that restarted. */
bool shk_port_faults_are_shared(uint32_t ports, uint32_t read);

/* Whether a finding already accounts for a fault of the host's port on that rail. */
bool shk_port_fault_is_known(const shk_run_t *run, uint32_t rail, uint32_t host);

/* Adds the finding, with its rail, its retest and the name of its switch. */
void shk_port_fault_add(shk_run_t *run, uint32_t rail, shk_finding_t finding);

SHK_END_DECLS

#endif
