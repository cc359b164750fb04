/* Makes a rail for each of a node's GPUs from the node's NICs. Pure: it does no I/O. */
#ifndef TRANSPORT_GPU_RAILS_H
#define TRANSPORT_GPU_RAILS_H

#include "gpu/device.h"
#include "gpu/node/inventory.h"
#include "transport/transport.h"

SHK_BEGIN_DECLS

/* Replaces the rails of `info`, which are NICs, and gives each new rail's index among those. A GPU
 * takes its nearest NIC or, if that is unknown or not among them, the one with the fewest GPUs so
 * far. NICs that are down stay in the list. Unless the memory path is direct already, it becomes
 * staged. On a single host, ranks skip busy GPUs if there are others. */
void shk_gpu_rails_lay(const shk_transport_config_t *config, const shk_device_list_t *gpus,
                       const shk_inventory_t *inventory, shk_transport_info_t *info,
                       uint32_t nics[SHK_MAX_RAILS]);

SHK_END_DECLS

#endif
