#include "transport/rail.h"

void shk_rail_codec(shk_wire_t *wire, void *message) {
  shk_rail_t *rail = message;
  shk_wire_text(wire, rail->name, sizeof rail->name);
  shk_wire_text(wire, rail->subnet, sizeof rail->subnet);
  shk_wire_text(wire, rail->pci, sizeof rail->pci);
  shk_wire_u64(wire, &rail->rated_bits_per_second);
  shk_wire_text(wire, rail->nic, sizeof rail->nic);
  shk_wire_bounded(wire, &rail->gpu, SHK_MAX_RAILS - 1);
  shk_wire_bounded(wire, &rail->turn, SHK_MAX_RAILS - 1);
  shk_wire_bool(wire, &rail->is_busy);
}
