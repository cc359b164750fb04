/* usage: offender OFFENCE
 * Posts one receive through the strict libfabric, breaking the rule that is named, or
 * "none". It proves that the rules are enforced. */
#include <stdlib.h>
#include <string.h>

#include "transport/fabric/endpoint.h"

enum { LENGTH = 4096 };

static bool is(const char *offence, const char *name) {
  return strcmp(offence, name) == 0;
}

static bool offend(const shk_port_t *port, shk_buffer_t *buffer, const char *offence) {
  static shk_piece_t piece;
  piece = (shk_piece_t){
      .receiving = true,
      .tag = is(offence, "wide-tag") ? UINT64_C(1) << 48U : 1,
      .data = (char *)buffer->data + (is(offence, "past-region") ? 1 : 0),
      .length = is(offence, "long-message") ? port->piece_bytes + 1 : LENGTH,
      .registration = is(offence, "no-descriptor") ? NULL : buffer->registration,
  };
  shk_post_t posted = SHK_POST_NO_ROOM;
  shk_completions_t done = {0};
  bool ok = shk_fabric_port_post(port->state, &piece, &posted, NULL) == SHK_OK;
  if (is(offence, "shared-context")) {
    piece.tag++;
    ok = shk_fabric_port_post(port->state, &piece, &posted, NULL) == SHK_OK;
  }
  if (is(offence, "touched-context")) {
    piece.scratch[7] = NULL;
  }
  ok = ok && shk_fabric_port_poll(port->state, is(offence, "sleep") ? 1 : 0, &done, NULL) == SHK_OK;
  return shk_fabric_port_close(port->state, is(offence, "bound-region") ? NULL : buffer, true) &&
         ok;
}

int main(int argc, char **argv) {
  static char data[LENGTH];
  static shk_libfabric_t library;
  shk_buffer_t buffer = {.data = data, .size = sizeof data};
  struct fi_info *entries = NULL;
  shk_port_t port = {0};
  if (argc != 2 || shk_libfabric_load(&library, NULL) != SHK_OK ||
      shk_libfabric_query(&library, NULL, &entries, NULL) != SHK_OK || entries == NULL) {
    return EXIT_FAILURE;
  }
  const bool ok = shk_fabric_port_open(&library, entries, true, &port, NULL) == SHK_OK &&
                  shk_fabric_port_register(port.state, &buffer, NULL) == SHK_OK &&
                  offend(&port, &buffer, argv[1]);
  library.fi_freeinfo(entries);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
