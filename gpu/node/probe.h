/* Takes this node's inventory. It needs no privilege and puts no load on anything. `root` is the
 * folder that holds proc, sys and dev: "" for the real ones. What cannot be read stays unknown. */
#ifndef GPU_NODE_PROBE_H
#define GPU_NODE_PROBE_H

#include "gpu/node/inventory.h"

SHK_BEGIN_DECLS

/* Fills an empty inventory from files alone. It describes the whole machine, whatever share of its
 * CPUs, memory and GPUs this process was given, or else marks the node as confined. */
void shk_inventory_probe(const char *root, shk_inventory_t *inventory);

/* Then adds what gpu/telemetry knows. This can hang on a broken GPU: call it in a child process, as
 * shk_runner_inspect() does. */
void shk_inventory_probe_telemetry(const char *root, shk_inventory_t *inventory);

/* Records that it failed or hung. */
void shk_inventory_set_telemetry_failure(shk_inventory_t *inventory, const char *reason);

SHK_END_DECLS

#endif
