#include "transport/rail.h"

#include <string.h>

#include "core/base/text.h"

void shk_rail_codec(shk_wire_t *wire, void *message) {
  shk_rail_t *rail = message;
  shk_wire_text(wire, rail->name, sizeof rail->name);
  shk_wire_text(wire, rail->subnet, sizeof rail->subnet);
  shk_wire_text(wire, rail->address, sizeof rail->address);
  shk_wire_text(wire, rail->pci, sizeof rail->pci);
  shk_wire_u64(wire, &rail->rated_bits_per_second);
  shk_wire_text(wire, rail->nic, sizeof rail->nic);
  shk_wire_bounded(wire, &rail->gpu, SHK_MAX_RAILS - 1);
  shk_wire_bounded(wire, &rail->turn, SHK_MAX_RAILS - 1);
  shk_wire_bool(wire, &rail->is_extra);
  shk_wire_bool(wire, &rail->is_busy);
  shk_wire_bool(wire, &rail->is_down);
  shk_wire_bool(wire, &rail->is_spare);
  shk_wire_bool(wire, &rail->lacks_driver);
  shk_wire_text(wire, rail->state, sizeof rail->state);
}

bool shk_rail_list_next(const char **rest, char name[SHK_RAIL_NAME_SIZE]) {
  const char *start = *rest + strspn(*rest, ", ");
  const size_t length = strcspn(start, ", ");
  shk_format(name, SHK_RAIL_NAME_SIZE, "%.*s", (int)length, start);
  *rest = start + length;
  return length > 0;
}

bool shk_rail_list_has(const char *list, const char *name) {
  char listed[SHK_RAIL_NAME_SIZE];
  while (shk_rail_list_next(&list, listed)) {
    if (strcmp(listed, name) == 0) {
      return true;
    }
  }
  return false;
}

bool shk_rail_list_has_port(const char *list, const char *device, uint32_t port) {
  char name[2 * SHK_RAIL_NAME_SIZE];
  shk_format(name, sizeof name, "%s:%u", device, port);
  return shk_rail_list_has(list, name);
}

void shk_rail_list_add(char *list, size_t size, const char *name) {
  if (!shk_rail_list_has(list, name)) {
    shk_format_append(list, size, "%s%s", list[0] != '\0' ? ", " : "", name);
  }
}
