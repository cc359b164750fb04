/* Makes a rail for each of a node's GPUs from the node's NICs. */
#ifndef TRANSPORT_GPU_RAILS_H
#define TRANSPORT_GPU_RAILS_H

#include "gpu/device.h"
#include "transport/transport.h"

SHK_BEGIN_DECLS

/* Replaces the rails of `info`, which are NICs, and gives each new rail's index among those. A GPU
 * takes the nearest of them, even one that is down, so that it has the same as on healthy nodes. A
 * NIC that is left over takes its nearest GPU. Unless the memory path is direct already, it becomes
 * staged. On a single host, ranks skip busy GPUs if there are others. */
void shk_gpu_rails_lay(const shk_transport_config_t *config, const shk_device_list_t *gpus,
                       shk_transport_info_t *info, uint32_t nics[SHK_MAX_RAILS]);

SHK_END_DECLS

#endif
