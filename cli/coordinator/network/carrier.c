/* What carries the data, in words and in the result. */
#include <string.h>

#include "cli/coordinator/network/parts.h"

static const struct {
  const char *memory;
  const char *phrase;
} paths[SHK_PATH_COUNT] = {
    [SHK_PATH_HOST] = {"host", "host memory"},
    [SHK_PATH_DIRECT] = {"device", "device memory"},
    [SHK_PATH_STAGED] = {"device", "device memory, staged through the host"},
};

static void describe_library(const shk_transport_info_t *info, char *text, size_t size) {
  const char *library = shk_transport_find(info->backend)->library;
  if (library == NULL) {
    shk_format(text, size, "%s %s", info->provider, info->version);
  } else {
    shk_format(text, size, "%s %s, %s", library, info->version, info->provider);
  }
}

void shk_network_describe(const shk_transport_info_t *info, char *text, size_t size) {
  describe_library(info, text, size);
  if (info->memory != SHK_PATH_HOST) {
    shk_format_append(text, size, " with %s", paths[info->memory].phrase);
  }
}

void shk_network_record(shk_run_t *run) {
  const shk_network_t *network = run->network;
  const shk_transport_info_t *info = &network->info;
  char *carrier = run->result.carrier;
  json_t *rails = json_array();
  describe_library(info, carrier, sizeof run->result.carrier);
  for (uint32_t i = 0; i < network->rail_count; i++) {
    const char *name = shk_network_rail(network, i)->name;
    if (strcmp(shk_rail_nic(shk_network_rail(network, i)), info->backend) != 0 &&
        strcmp(name, info->provider) != 0) {
      shk_format_append(carrier, sizeof run->result.carrier, "%s%s", i == 0 ? " on " : ", ", name);
    }
    (void)json_array_append_new(rails, shk_json_text(name));
  }
  shk_format_append(carrier, sizeof run->result.carrier, "; %s", paths[info->memory].phrase);
  shk_result_set_section(
      &run->result, "transport",
      json_pack("{s:o, s:o, s:o, s:o, s:o, s:s, s:b}", "backend", shk_json_text(info->backend),
                "provider", shk_json_text(info->provider), "version", shk_json_text(info->version),
                "library", shk_json_text(info->library), "rails", rails, "memory",
                paths[info->memory].memory, "staged", info->memory == SHK_PATH_STAGED));
}
