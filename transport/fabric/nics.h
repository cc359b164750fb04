/* What the kernel knows about NICs, and libfabric does not pass on. */
#ifndef TRANSPORT_FABRIC_NICS_H
#define TRANSPORT_FABRIC_NICS_H

#include "transport/fabric/selection.h"

SHK_BEGIN_DECLS

/* Fills in the PCI position and the rated speed of the named rail, where they are missing.
 * `sysfs` is "/sys" outside tests. */
void shk_nics_describe_hardware(const char *sysfs, shk_rail_t *rail);

/* Sets the scope, the subnet and `management` from the NIC's address, which may be NULL. */
void shk_nics_describe_address(const struct ifaddrs *interfaces, const struct sockaddr *address,
                               const char *management_address, shk_candidate_t *candidate);

SHK_END_DECLS

#endif
