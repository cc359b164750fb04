/* An inventory in a few lines, without what differs between like nodes: names, identities,
 * counters, passing states and virtual devices. */
#ifndef GPU_NODE_OUTLINE_H
#define GPU_NODE_OUTLINE_H

#include "core/model/value.h"
#include "gpu/node/inventory.h"

SHK_BEGIN_DECLS

/* {"accelerator": ["8 x NVIDIA H100, 80 GiB, PCIe x16"], ...}, with a list for each kind of part
 * that the node has.  */
shk_value_t shk_inventory_outline(shk_pool_t *pool, const shk_inventory_t *inventory);

SHK_END_DECLS

#endif
