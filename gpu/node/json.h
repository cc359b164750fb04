/* An inventory as JSON: {"partial": false, "parts": [{"kind": ..., "name": ..., FACT: ...}]}.
 * Facts that are not known are left out. */
#ifndef GPU_NODE_JSON_H
#define GPU_NODE_JSON_H

#include <jansson.h>

#include "gpu/node/inventory.h"

SHK_BEGIN_DECLS

/* A new reference, or NULL when memory runs out. */
json_t *shk_inventory_to_json(const shk_inventory_t *inventory);

SHK_END_DECLS

#endif
