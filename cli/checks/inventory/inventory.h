/* What each node has, and where it differs from its peers. */
#ifndef CLI_CHECKS_INVENTORY_INVENTORY_H
#define CLI_CHECKS_INVENTORY_INVENTORY_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* For `inventory`: shows what the nodes have. A node that it has read counts as tested. */
extern const shk_phase_t shk_inventory_phase;

/* For use before phases that load the nodes; only those make a node count as tested. Its `finish`
 * adds the parts' identities, and the error counters that rose, to the findings of all phases. */
extern const shk_phase_t shk_inventory_around_load_phase;

SHK_END_DECLS

#endif
