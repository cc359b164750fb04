/* What each node has, and where it differs from its peers. */
#ifndef CLI_CHECKS_INVENTORY_INVENTORY_H
#define CLI_CHECKS_INVENTORY_INVENTORY_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* By itself: it shows what the nodes have, and a node that it has read counts as tested. */
extern const shk_phase_t shk_inventory_phase;

/* Before phases that put load on the nodes, which alone make them count as tested. Its finish adds
 * identities, and the error counters that rose, to the findings of all phases. */
extern const shk_phase_t shk_inventory_watch_phase;

SHK_END_DECLS

#endif
