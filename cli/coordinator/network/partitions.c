/* Which InfiniBand partition the ranks use. Their tables differ: the subnet manager's host is often
 * the only full member of the default partition. */
#include "cli/coordinator/network/network.h"

void shk_network_count_partitions(shk_network_t *network, const shk_transport_info_t *info) {
  for (uint32_t i = 0; i < info->partition_count; i++) {
    for (size_t row = 0; row < SHK_COUNT_OF(network->partitions); row++) {
      if (network->partitions[row].ranks == 0 ||
          network->partitions[row].key == info->partitions[i]) {
        network->partitions[row].key = info->partitions[i];
        network->partitions[row].ranks++;
        break;
      }
    }
  }
}

uint32_t shk_network_partition(const shk_network_t *network) {
  size_t best = 0;
  for (size_t row = 1; row < SHK_COUNT_OF(network->partitions); row++) {
    best = network->partitions[row].ranks > network->partitions[best].ranks ? row : best;
  }
  return network->partitions[best].key;
}
