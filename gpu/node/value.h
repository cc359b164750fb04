/* An inventory as result.json has it: {"partial": false, "parts": [{"kind": ..., "name": ..., FACT:
 * ...}]}. Facts that are not known are left out. */
#ifndef GPU_NODE_VALUE_H
#define GPU_NODE_VALUE_H

#include "core/model/value.h"
#include "gpu/node/inventory.h"

SHK_BEGIN_DECLS

shk_value_t shk_inventory_value(shk_pool_t *pool, const shk_inventory_t *inventory);

SHK_END_DECLS

#endif
