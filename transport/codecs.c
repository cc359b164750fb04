#include "core/base/limits.h"
#include "transport/transport.h"

void shk_transport_config_codec(shk_wire_t *wire, void *message) {
  shk_transport_config_t *config = message;
  shk_wire_text(wire, config->backend, sizeof config->backend);
  shk_wire_text(wire, config->provider, sizeof config->provider);
  shk_wire_text(wire, config->rails, sizeof config->rails);
  shk_wire_text(wire, config->management_address, sizeof config->management_address);
  shk_wire_bool(wire, &config->single_host);
  shk_wire_bool(wire, &config->spins);
  shk_wire_bounded(wire, &config->rank, SHK_MAX_RANKS - 1);
  shk_wire_bounded(wire, &config->ranks, SHK_MAX_RANKS);
  shk_wire_bool(wire, &config->device_memory);
  shk_wire_bounded(wire, &config->local_rank, SHK_MAX_RANKS - 1);
  shk_wire_bounded(wire, &config->local_ranks, SHK_MAX_RANKS);
  shk_wire_duration(wire, &config->timeout_ns);
}

void shk_transport_info_codec(shk_wire_t *wire, void *message) {
  shk_transport_info_t *info = message;
  shk_wire_text(wire, info->backend, sizeof info->backend);
  shk_wire_text(wire, info->provider, sizeof info->provider);
  shk_wire_text(wire, info->version, sizeof info->version);
  shk_wire_text(wire, info->library, sizeof info->library);
  shk_wire_text(wire, info->protocol, sizeof info->protocol);
  shk_wire_text(wire, info->unused_hardware, sizeof info->unused_hardware);
  SHK_WIRE_ENUM(wire, info->memory, SHK_PATH_COUNT);
  shk_wire_bounded(wire, &info->rail_count, SHK_MAX_RAILS);
  for (uint32_t i = 0; i < info->rail_count; i++) {
    shk_rail_t *rail = &info->rails[i];
    shk_wire_text(wire, rail->name, sizeof rail->name);
    shk_wire_text(wire, rail->subnet, sizeof rail->subnet);
    shk_wire_text(wire, rail->pci, sizeof rail->pci);
    shk_wire_u64(wire, &rail->rated_bits_per_second);
    shk_wire_text(wire, rail->nic, sizeof rail->nic);
    shk_wire_bounded(wire, &rail->gpu, SHK_MAX_RAILS - 1);
    shk_wire_bounded(wire, &rail->turn, SHK_MAX_RAILS - 1);
    shk_wire_bool(wire, &rail->is_busy);
  }
}

void shk_address_codec(shk_wire_t *wire, void *message) {
  shk_address_t *address = message;
  shk_wire_bounded(wire, &address->length, SHK_ADDRESS_SIZE);
  shk_wire_bytes(wire, address->bytes, address->length);
}
