/* Describes the transport, for messages and for the result. */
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
  char *text = run->result.transport_text;
  shk_texts_t rails = {0};
  describe_library(info, text, sizeof run->result.transport_text);
  for (uint32_t i = 0; i < network->rail_count; i++) {
    const char *name = shk_network_rail(network, i)->name;
    if (strcmp(shk_rail_nic(shk_network_rail(network, i)), info->backend) != 0 &&
        strcmp(name, info->provider) != 0) {
      shk_format_append(text, sizeof run->result.transport_text, "%s%s", i == 0 ? " on " : ", ",
                        name);
    }
    SHK_APPEND(&run->result.pool, &rails, name);
  }
  shk_format_append(text, sizeof run->result.transport_text, "; %s", paths[info->memory].phrase);
  shk_transport_row_t row = {.backend = info->backend,
                             .provider = info->provider,
                             .version = info->version,
                             .library = info->library,
                             .rails = rails,
                             .memory = paths[info->memory].memory,
                             .staged = info->memory == SHK_PATH_STAGED,
                             .sent_by_cpus = !shk_transport_find(info->backend)->needs_gpu};
  shk_result_set_metadata(&run->result, (shk_metadata_t){.transport = &row});
}
