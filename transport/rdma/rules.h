/* The rules that give each RDMA port its role. Pure: they do no I/O. */
#ifndef TRANSPORT_RDMA_RULES_H
#define TRANSPORT_RDMA_RULES_H

#include "transport/rdma/scan.h"

SHK_BEGIN_DECLS

/* Sets the role of each port, among those whose kind has its bit in `kinds`. Returns whether the
 * rails are a fabric, and not merely the best of a node that has none, such as its management NIC.
 */
bool shk_rdma_assign_roles(const shk_transport_config_t *config, uint32_t kinds,
                           shk_rdma_scan_t *scan);

SHK_END_DECLS

#endif
