/* Questions about one node of the device phase. */
#include "cli/checks/device/phase.h"

const char *shk_device_node_name(const shk_device_run_t *phase, const shk_device_node_t *node) {
  const shk_host_t *host = &phase->run->result.hosts[node->host];
  return host->node != NULL ? host->node : host->label;
}

bool shk_device_node_has_gpus(const shk_device_node_t *node) {
  return node->listed.list.count > 0 && shk_device_is_gpu(&node->listed.list.devices[0]);
}

const char *shk_device_node_noun(const shk_device_node_t *node) {
  return node->listed.list.count == 0 || shk_device_node_has_gpus(node) ? "GPU" : "CPU";
}

uint32_t shk_device_node_usable(const shk_device_node_t *node) {
  uint32_t usable = 0;
  for (uint32_t i = 0; i < node->listed.list.count; i++) {
    usable |= node->devices[i].left_out || node->devices[i].has_fault ? 0 : 1U << i;
  }
  return usable;
}
