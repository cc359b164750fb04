#include "gpu/node/vendors.h"

static const shk_vendor_info_t vendors[SHK_VENDOR_COUNT] = {
    [SHK_VENDOR_NVIDIA] = {"NVIDIA",
                           0x10de,
                           {.variable = "CUDA_VISIBLE_DEVICES",
                            .container = "NVIDIA_VISIBLE_DEVICES"},
                           .makes_gpus = true},
    [SHK_VENDOR_AMD] = {"AMD",
                        0x1002,
                        {.variable = "HIP_VISIBLE_DEVICES",
                         .alias = "CUDA_VISIBLE_DEVICES",
                         .runtime = "ROCR_VISIBLE_DEVICES"},
                        .makes_gpus = true,
                        .has_render_nodes = true},
    [SHK_VENDOR_INTEL] = {"Intel",
                          0x8086,
                          {.variable = "ZE_AFFINITY_MASK"},
                          .has_render_nodes = true},
    [SHK_VENDOR_GAUDI] = {"Gaudi", 0x1da3,
                          .variables = {.variable = "HABANA_VISIBLE_MODULES",
                                        .container = "HABANA_VISIBLE_DEVICES",
                                        .keeps_names = true}},
    [SHK_VENDOR_NEURON] = {"Neuron", 0x1d0f, .variables = {.variable = "NEURON_RT_VISIBLE_CORES"}},
    [SHK_VENDOR_OTHER] = {.name = ""},
};

const shk_vendor_info_t *shk_vendor_info(shk_vendor_t vendor) {
  return &vendors[vendor];
}

shk_vendor_t shk_vendor_find(uint64_t pci_id) {
  int vendor = 0;
  while (vendor < SHK_VENDOR_OTHER && vendors[vendor].pci_id != pci_id) {
    vendor++;
  }
  return (shk_vendor_t)vendor;
}
